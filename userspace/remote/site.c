// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "connection.h"
#include "export.h"
#include "interfaces.h"
#include "site.h"
#include "socket.h"

static int open_tap(struct site *site, struct live *live)
{
	if (site->backend != BACKEND_SOCKET && !export_probe(live))
		site->tap = export_open(live, &site->request);
	if (site->tap) {
		site->live = live;
		return 0;
	}
	if (site->backend == BACKEND_MODULE)
		return -1;
	export_excuse(site->fallback, sizeof(site->fallback));
	site->tap = socket_open(&site->request);
	return site->tap ? 0 : -1;
}

int site_open(struct site *site, struct live *live)
{
	struct source *source = &site->source;
	int netns, err;

	if (source_parse(source, site->label, netns_has_interface))
		return -1;
	if (!strcmp(source->ifnames[0], PD_MACHINE) &&
	    !netns_has_interface(source->netns, PD_MACHINE))
		return fail(
			"a whole machine cannot be compared with another; name its interfaces");
	if (interfaces_open(source, &netns))
		return -1;
	site->request.sources = source;
	site->request.count = 1;
	err = open_tap(site, live);

	/* A port of a bridge or a bond has no address of its own. */
	interfaces_addresses(netns, source, &site->addresses);
	if (!site->addresses.count)
		interfaces_addresses(netns, NULL, &site->addresses);
	site->host = connection_host(netns);
	site->connection = connection_find();
	if (netns >= 0)
		close(netns);
	return err;
}
