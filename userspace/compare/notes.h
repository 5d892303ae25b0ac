/* SPDX-License-Identifier: GPL-2.0 */
/* What the report must say of the captures themselves. */
#ifndef _PD_NOTES_H
#define _PD_NOTES_H

#include "run.h"

void notes_add(const struct run *run, const struct pd_loss_log *losses,
	       struct report *report);

#endif
