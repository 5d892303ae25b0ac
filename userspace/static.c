// SPDX-License-Identifier: GPL-2.0
/* Linked into the static CLI alone, to cut its ties to shared libraries. */
#include <nftables/libnftables.h>
#include <pcap/pcap.h>

#ifdef __GLIBC__
#include <nss.h>

/*
 * A filter may name ports, protocols and hosts. Keep to the lookups that glibc
 * has built in, since it would load the others from a libc of another version.
 */
static void __attribute__((constructor)) use_builtin_lookups(void)
{
	__nss_configure_lookup("ethers", "files");
	__nss_configure_lookup("hosts", "files dns");
	__nss_configure_lookup("networks", "files");
	__nss_configure_lookup("protocols", "files");
	__nss_configure_lookup("services", "files");
}
#endif

/*
 * These take the place of libpcap's capture from D-Bus, which would bring in
 * libdbus and libsystemd. They say that there is no such device.
 */
int dbus_findalldevs(void *devices, char *error);
pcap_t *dbus_create(const char *device, char *error, int *is_ours);

int dbus_findalldevs(void *devices, char *error)
{
	return 0;
}

pcap_t *dbus_create(const char *device, char *error, int *is_ours)
{
	*is_ours = 0;
	return NULL;
}

/* libnftables has no static form, so rules go without their text. */
struct nft_ctx *nft_ctx_new(uint32_t flags)
{
	return NULL;
}
