# SPDX-License-Identifier: GPL-2.0
obj-m := pktdiff.o
ccflags-y := -I$(src)/kmod

# Distributions backport, so look for features and not at the version.
# pd_probe NAME, HEADERS[, PATTERN]: PD_HAVE_NAME if they have PATTERN, or NAME.
pd_declares = $(shell cd $(srctree)/include && grep -qsw '$(1)' $(2) && echo y)
pd_probe = $(if $(call pd_declares,$(or $(3),$(1)),$(2)),-DPD_HAVE_$(1))

# "make clean" reads this file too, without the kernel's configuration.
ifdef CONFIG_MODULES
ifeq ($(call pd_declares,DEFINE_DROP_REASON,net/dropreason*.h),)
$(error pktdiff needs Linux 6.1 or later, and this is $(KERNELRELEASE))
endif
pd_lacking := $(strip $(foreach option, \
	GLOB INET NETFILTER_INGRESS NETFILTER_EGRESS PROC_FS TRACEPOINTS, \
	$(if $(CONFIG_$(option)),,CONFIG_$(option))))
ifneq ($(pd_lacking),)
$(error pktdiff needs $(pd_lacking), which Linux $(KERNELRELEASE) was built without)
endif

# Only kmod/compat tests these.
ccflags-y += $(call pd_probe,SKB_GSO_TCP_FIXEDID_INNER,linux/skbuff.h) \
	$(call pd_probe,dev_fill_forward_path_release,linux/netdevice.h) \
	$(call pd_probe,drop_reasons_by_subsys,net/dropreason.h) \
	$(call pd_probe,forward_path_ctx,linux/netdevice.h,dev_fill_forward_path.struct) \
	$(call pd_probe,forward_path_ether_type,linux/netdevice.h,ether_type;) \
	$(call pd_probe,ftrace_regs_get_argument,linux/ftrace*.h) \
	$(call pd_probe,netdev_lock_ops,net/netdev_lock.h) \
	$(call pd_probe,netif_get_port_parent_id,linux/netdevice.h) \
	$(call pd_probe,nft_lookup_by_pointer,net/netfilter/nf_tables.h,bool.*\*lookup) \
	$(call pd_probe,numa_drop_read,linux/netdevice.h) \
	$(call pd_probe,system_dfl_wq,linux/workqueue.h) \
	$(call pd_probe,tcf_get_qdisc_drop_reason,net/sch_generic.h)
endif

# The folders of core/ are portable: the CLI is built from them too.
pktdiff-y := $(patsubst $(src)/%.c,%.o,$(sort $(wildcard \
	$(src)/kmod/main.c $(src)/kmod/*/*.c $(src)/kmod/core/*/*.c)))
