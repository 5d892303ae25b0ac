/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_PROC_TIMELINE_H
#define _PD_PROC_TIMELINE_H

#include <linux/proc_fs.h>

#include "monitor/snapshot.h"

bool pd_timeline_file_add(struct proc_dir_entry *dir, struct pd_monitor *mon);

#endif
