// SPDX-License-Identifier: GPL-2.0
/* The causes of logged losses, of flows and of the totals. */
#include "core/account/loss_log.h"
#include "core/host.h"

#include "kselftest_harness.h"

static void lose(struct pd_loss_log *log, u32 reason, u64 location)
{
	struct pd_cause cause = { .reason = reason, .location = location };
	struct pd_loss loss = { .last = true };

	pd_loss_log_add(log, &loss, 1, &cause, NULL, NULL);
}

TEST(a_full_table_counts_the_rest_as_unknown_but_each_loss_keeps_its_cause)
{
	struct pd_loss_log *log = pd_loss_log_create(0, 0);
	const u32 causes = 2 * PD_CAUSES;

	for (u32 i = 0; i < 2 * causes; i++)
		lose(log, PD_CAUSE_KERNEL + i % causes / 2, 1000 + i % causes);
	for (u64 seq = 0; seq < 2 * causes; seq++) {
		struct pd_cause cause =
			pd_loss_cause(log, pd_loss_log_read(log, &seq));

		EXPECT_EQ(PD_CAUSE_KERNEL + seq % causes / 2, cause.reason);
		EXPECT_EQ(1000 + seq % causes, cause.location);
	}
	ASSERT_EQ(PD_CAUSES, log->causes.len);
	for (u32 i = 0; i < PD_CAUSES - 1; i++) {
		EXPECT_EQ(1000 + i, log->causes.entry[i].cause.location);
		EXPECT_EQ(2, log->causes.entry[i].count);
	}
	EXPECT_EQ(PD_CAUSE_UNKNOWN,
		  log->causes.entry[PD_CAUSES - 1].cause.reason);
	EXPECT_EQ(2 * (causes - PD_CAUSES + 1),
		  log->causes.entry[PD_CAUSES - 1].count);
	pd_free(log);
}

TEST(a_flow_is_mixed_by_reasons_and_not_by_locations)
{
	struct pd_loss_log *log = pd_loss_log_create(0, 0);
	const struct pd_loss_flow *flow = &log->flows[0];

	for (u32 i = 1; i <= 2 * PD_CAUSES; i++)
		lose(log, PD_CAUSE_KERNEL + 3, i);
	EXPECT_FALSE(flow->mixed);
	lose(log, PD_CAUSE_DUPLICATE, 0);
	EXPECT_TRUE(flow->mixed);
	EXPECT_EQ(PD_CAUSE_KERNEL + 3,
		  pd_cause_lookup(&log->causes, flow->cause).reason);
	pd_free(log);
}

TEST_HARNESS_MAIN
