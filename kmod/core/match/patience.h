/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Late is not lost. Under max_wait, a packet that is due for its verdict and has
 * no known fate is put back for another max_delay, as long as it may still come.
 */
#ifndef _PD_PATIENCE_H
#define _PD_PATIENCE_H

#include "state.h"

struct pd_shard;

/*
 * Put back the copies in @group, which have expired, if they may be late. @ended
 * says that no more will come. Needs the shard's lock.
 */
void pd_patience_renew(struct pd_set *set, struct pd_shard *shard,
		       struct pd_group *group, bool ended);

#endif
