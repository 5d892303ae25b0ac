/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_VERSION_H
#define _PD_VERSION_H

/* The Makefile reads this line, for the CLI, DKMS and the packages. */
#define PKTDIFF_VERSION "1.1.0"

#endif
