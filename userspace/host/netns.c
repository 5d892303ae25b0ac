// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/netns.h"
#include "host/rtnl.h"

#define OWN "/proc/thread-self/ns/net"

/* A namespace, by a name in /run/netns or else by its first process. */
struct known {
	char name[NAME_MAX + 1];
	bool is_pid;
	u32 inode;
	s32 id;
};

struct census {
	struct known *all;
	size_t count;
};

static int open_by(const char *name, bool is_pid)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path),
		 is_pid ? "/proc/%s/ns/net" : "/run/netns/%s", name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

int netns_open(const char *netns)
{
	int fd = open_by(netns, false);

	if (fd >= 0 || netns[strspn(netns, "0123456789")])
		return fd;
	return open_by(netns, true);
}

static u32 inode_of(const char *path)
{
	struct stat st;

	return stat(path, &st) ? 0 : (u32)st.st_ino;
}

u32 netns_inode(void)
{
	return inode_of(OWN);
}

static const struct known *find(const struct census *census, u32 inode)
{
	for (size_t i = 0; i < census->count; i++)
		if (census->all[i].inode == inode)
			return &census->all[i];
	return NULL;
}

/* /proc lists processes in the order of their numbers. */
static void count_folder(struct census *census, bool is_pid)
{
	const char *folder = is_pid ? "/proc" : "/run/netns";
	DIR *dir = opendir(folder);
	const struct dirent *entry;

	while (dir && (entry = readdir(dir))) {
		struct known known = { .is_pid = is_pid };
		char path[PATH_MAX];

		if (is_pid ? !strchr("123456789", entry->d_name[0]) :
			     entry->d_type == DT_DIR)
			continue;
		snprintf(path, sizeof(path), "%s/%s%s", folder, entry->d_name,
			 is_pid ? "/ns/net" : "");
		known.inode = inode_of(path);
		snprintf(known.name, sizeof(known.name), "%s", entry->d_name);
		if (known.inode && !find(census, known.inode))
			*APPEND(census->all, census->count) = known;
	}
	if (dir)
		closedir(dir);
}

static struct census take_census(void)
{
	struct census census = {};

	count_folder(&census, false);
	count_folder(&census, true);
	return census;
}

int netns_open_inode(u32 inode)
{
	const struct known *known;
	struct census census;
	int fd;

	if (inode == netns_inode())
		return open(OWN, O_RDONLY | O_CLOEXEC);
	census = take_census();
	known = find(&census, inode);
	fd = known ? open_by(known->name, known->is_pid) : -1;
	free(census.all);
	return fd;
}

struct errand {
	int fd;
	void (*fn)(void *ctx);
	void *ctx;
};

static void *run_inside(void *arg)
{
	const struct errand *errand = arg;

	if (!setns(errand->fd, CLONE_NEWNET))
		errand->fn(errand->ctx);
	return NULL;
}

void netns_run(int fd, void (*fn)(void *ctx), void *ctx)
{
	struct errand errand = { fd, fn, ctx };
	pthread_t thread;
	struct stat st;

	/* A thread that enters the namespace never has to find its way back. */
	if (fd < 0 || (!fstat(fd, &st) && st.st_ino == netns_inode()))
		fn(ctx);
	else if (!pthread_create(&thread, NULL, run_inside, &errand))
		pthread_join(thread, NULL);
}

void process_name(const char *pid, char *name, size_t size)
{
	char path[PATH_MAX], comm[32];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%s/comm", pid);
	file = fopen(path, "re");
	name[0] = '\0';
	if (file && fgets(comm, sizeof(comm), file))
		snprintf(name, size, "%.*s[%.10s]", (int)strcspn(comm, "\n"),
			 comm, pid);
	if (file)
		fclose(file);
}

/* Ids are asked for once an interface's peer has been given one. */
static const struct known *find_id(struct census *census, s32 id)
{
	if (!census->all) {
		*census = take_census();
		for (size_t i = 0; i < census->count; i++)
			census->all[i].id = RTNL_NO_ID;
	}
	for (int fresh = 0; fresh < 2; fresh++) {
		for (size_t i = 0; i < census->count; i++) {
			struct known *known = &census->all[i];
			int fd = fresh && known->id == RTNL_NO_ID ?
					 open_by(known->name, known->is_pid) :
					 -1;

			if (fd >= 0) {
				known->id = rtnl_netns_id(fd);
				close(fd);
			}
			if (known->id == id)
				return known;
		}
	}
	return NULL;
}

/* One that leads to no container is listed too at first, so as to ask once. */
static void name_container(struct report *report, struct census *census,
			   const char *interface)
{
	struct report_container *container;
	const struct known *known;
	s32 id;

	for (size_t i = 0; i < report->num_containers; i++)
		if (!strcmp(report->containers[i].interface, interface))
			return;
	container = APPEND(report->containers, report->num_containers);
	snprintf(container->interface, PD_IFNAME_SIZE, "%s", interface);
	id = *interface ? rtnl_link(interface).peer_netns : RTNL_NO_ID;
	known = id == RTNL_NO_ID ? NULL : find_id(census, id);
	if (known && known->is_pid)
		process_name(known->name, container->name,
			     sizeof(container->name));
	else if (known)
		snprintf(container->name, sizeof(container->name), "%.63s",
			 known->name);
}

void netns_name_containers(struct report *report)
{
	struct census census = {};
	size_t kept = 0;

	for (size_t i = 0; i < report->num_causes; i++)
		name_container(report, &census, report->causes[i].interface);
	for (size_t i = 0; i < report->num_flows; i++) {
		name_container(report, &census, report->flows[i].interfaces.in);
		name_container(report, &census,
			       report->flows[i].interfaces.out);
	}
	for (size_t i = 0; i < report->num_detours; i++) {
		name_container(report, &census, report->detours[i].by.in);
		name_container(report, &census, report->detours[i].by.out);
	}
	for (size_t i = 0; i < report->num_containers; i++)
		if (report->containers[i].name[0])
			report->containers[kept++] = report->containers[i];
	report->num_containers = kept;
	free(census.all);
}
