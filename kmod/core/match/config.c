// SPDX-License-Identifier: GPL-2.0
#include "config.h"

static const struct option_range {
	const char *flag;
	size_t offset;
	u64 fallback, least, most;
} options[] = {
#define PD_ROW(member, NAME, flag, fallback, least, most) \
	{ flag, offsetof(struct pd_config, member), fallback, least, most },
	PD_OPTIONS(PD_ROW)
#undef PD_ROW
};

void pd_config_defaults(struct pd_config *config)
{
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		memcpy((u8 *)config + options[i].offset, &options[i].fallback,
		       sizeof(u64));
}

void pd_config_automatic(struct pd_config *config)
{
	pd_config_defaults(config);
	config->match = PD_MATCH_AUTO;
	config->max_wait = 60 * (u64)NSEC_PER_SEC;
}

const char *pd_config_check(const struct pd_config *config, char *buf,
			    size_t size)
{
	struct pd_sketch_params sketch;

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		const struct option_range *option = &options[i];
		u64 value;

		memcpy(&value, (const u8 *)config + option->offset,
		       sizeof(value));
		if (value >= option->least && value <= option->most)
			continue;
		snprintf(buf, size,
			 "%s %llu is out of range; give %llu to %llu",
			 option->flag, value, option->least, option->most);
		return buf;
	}
	if (config->match == PD_MATCH_FRAME &&
	    (config->decap || config->ignore_ipid || config->ignore_seq))
		return "--match frame compares every byte; leave out --decap and --ignore, or use --match packet";
	pd_config_sketch(config, &sketch);
	return pd_sketch_check(&sketch);
}

/* The only place that turns options into what makes two packets the same. */
void pd_config_rules(const struct pd_config *config, struct pd_rules *rules)
{
	rules->covers = (struct pd_covers){
		.addresses = config->match != PD_MATCH_NAT,
		.ipid = !config->ignore_ipid,
		.seq = !config->ignore_seq,
		.tunnels = !config->decap,
		.frame = config->match == PD_MATCH_FRAME,
		.loosely = config->match == PD_MATCH_AUTO,
	};
	rules->translated = rules->covers.loosely;
	rules->control = config->control || rules->covers.frame;
	rules->verify = config->verify;
	rules->depth = PD_DEPTH_ALL;
}

void pd_config_sketch(const struct pd_config *config,
		      struct pd_sketch_params *params)
{
	*params = (struct pd_sketch_params){
		.kind = config->sketch,
		.window = config->window,
		.error = config->error,
		.origin = config->origin,
	};
}
