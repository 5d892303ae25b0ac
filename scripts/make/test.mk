# SPDX-License-Identifier: GPL-2.0
# Tests, fuzzers and benchmarks, all found by their names.

# pick PATTERNS: the files that match, narrowed to the names in T if it is set.
pick = $(sort $(foreach file,$(wildcard $(1)), $(if $(T), \
	$(if $(strip $(foreach name,$(T),$(findstring $(name),$(file)))), \
	$(file)),$(file))))

# programs VARIANT, PATTERNS: scripts as they are, C files as what they become.
programs = $(patsubst %.c,build/$(1)/%,$(call pick,$(2)))

PORTABLE_TESTS := $(patsubst %,selftests/unit/%_*test.c, \
	packet match sketch ring)
kselftests_in = $(patsubst selftests/%.c,build/selftests/%, \
	$(call pick,$(foreach dir,$(1), \
	selftests/$(dir)/*_test.sh selftests/$(dir)/*_test.c)))

unit_TESTS := $(call programs,asan,selftests/unit/*_test.c)
i686_TESTS := $(call programs,i686,$(PORTABLE_TESTS))
s390x_TESTS := $(call programs,s390x,$(PORTABLE_TESTS))
tsan_TESTS := $(call programs,tsan, \
	selftests/unit/ring_*test.c selftests/unit/*_threads_test.c)
corpus_TESTS := $(call programs,fuzz,selftests/fuzz/*_fuzz.c)
cli_TESTS := $(call pick,selftests/cli/*_test.sh selftests/cli/*_test.py)
quick_TESTS := $(filter $(cli_TESTS),$(patsubst %,selftests/cli/%_test.py, \
	capture_clock capture_paths capture_time filter query report))
here_TESTS := $(call kselftests_in,net)
$(foreach suite,$(ALL_KERNELS),$(eval $(suite)_TESTS := $(here_TESTS)))

# A plain "make check" has time for most of them, on one kernel only.
MAIN_KERNEL := $(lastword $(OFFERED_KERNELS))
OLDER_KERNELS := $(filter-out $(MAIN_KERNEL),$(OFFERED_KERNELS))
ifeq ($(MAKELEVEL)$(T)$(SUITES),0)
export BRIEF := $(filter check,$(MAKECMDGOALS))
endif
$(foreach suite,$(if $(BRIEF),$(OLDER_KERNELS)),$(eval $(suite)_TESTS := \
	$(filter %/demo_test.sh %/netlink_input_test,$(here_TESTS))))
$(if $(BRIEF),$(eval $(MAIN_KERNEL)_TESTS := $(filter-out \
	%/offload_matrix_test.sh %/shortcut_test.sh %/topology_test.sh, \
	$(here_TESTS))))

newest_TESTS := $(call kselftests_in,newest) $(here_TESTS)
newest-rt_TESTS := $(call kselftests_in,newest) $(filter \
	%/driver_test.sh %/nfqueue_test.sh %/shortcut_test.sh,$(here_TESTS))
debug_TESTS := $(call kselftests_in,stress) $(here_TESTS)
numa_TESTS := $(filter %/cpus_test.sh,$(debug_TESTS))
kbuild_TESTS := $(call pick,selftests/kbuild/*_test.sh)
install_TESTS := $(call pick,selftests/install/*_test.sh)

HOST_SUITES := unit i686 s390x tsan corpus
cli_NEEDS := build/asan/pktdiff build/pktdiff-static cli
quick_NEEDS := cli
here_NEEDS := cli kselftests
numa_NEEDS := $(call for_guest,$(MAIN_KERNEL),cli kselftests)
install_NEEDS := kernel-source
$(foreach suite,$(HOST_SUITES),$(eval $(suite)_NEEDS := $($(suite)_TESTS)))
$(foreach suite,$(ALL_KERNELS), \
	$(eval $(suite)_NEEDS := $(call for_guest,$(suite),cli kselftests)))

# The longest go first, so that the others fill the gaps.
check: SUITES ?= $(MAIN_KERNEL) $(OLDER_KERNELS) cli $(HOST_SUITES)
check-quick: SUITES ?= quick
check-debug: SUITES ?= debug rt numa
check-kernels: SUITES ?= arm64 newest $(OLDER_KERNELS) newest-rt kbuild
check-install: SUITES ?= install
UNKNOWN = $(filter-out $(ALL_KERNELS) $(HOST_SUITES) cli quick here install \
	kbuild numa,$(SUITES))
CHOSEN = $(foreach suite,$(SUITES),$(if $($(suite)_TESTS),$(suite)))

# The long suites are shared among guests, debug+1 and so on. Those of the debug
# suite but the first start when the other suites leave a job free.
GUESTS ?= $(if $(filter 1 2 3,$(JOBS)),$(JOBS),4)
SHARED = $(filter debug $(if $(BRIEF),$(MAIN_KERNEL)),$(CHOSEN))
FURTHER = $(foreach suite,$(SHARED),$(addprefix $(suite)+,$(shell seq 2 $(GUESTS))))
RUNS = $(SHARED:=+1) $(filter-out debug+%,$(FURTHER)) \
	$(filter-out $(SHARED),$(CHOSEN)) $(filter debug+%,$(FURTHER))
export PKTDIFF_LONG := $(LONG)

.PHONY: check check-debug check-install check-kernels test-setup install-setup \
	kernels-setup fuzz bench

test-setup:
	@scripts/setup.sh $(filter-out lint packaging check-%, \
		$(notdir $(wildcard scripts/packages/*)))
	@scripts/kernel.sh source

install-setup: test-setup
	@scripts/setup.sh packaging check-install
	@scripts/kernel.sh $(firstword $(OFFERED_KERNELS))

kernels-setup: test-setup
	@scripts/setup.sh check-kernels

.PHONY: check-quick quick-setup
quick-setup:
	@scripts/setup.sh build quick

check-quick: quick-setup
check-install: install-setup
check-kernels: kernels-setup
check check-debug: test-setup

# A guest is idle a third of the time, so a plain "make check" runs a job more.
check check-quick check-debug check-install check-kernels:
	$(if $(UNKNOWN),$(error No suite is called $(UNKNOWN)))
	$(if $(CHOSEN),,$(error No test matches T="$(T)" SUITES="$(SUITES)"))
	@$(MAKE) $(PARALLEL) $(sort $(foreach s,$(CHOSEN),$($(s)_NEEDS)))
	@rm -rf $(CHOSEN:%=build/results/%)
	@$(MAKE) $(if $(and $(BRIEF),$(PARALLEL)),-j$$(($(JOBS) + 1)),$(PARALLEL)) \
		$(RUNS:%=run-%)
	@awk -f selftests/tally.awk $(CHOSEN:%=build/results/%/*.tap)

run-%: suite = $(firstword $(subst +, ,$*))
run-%:
	@PKTDIFF_GUEST_NUMBER=$(word 2,$(subst +, ,$*)) \
		selftests/run.sh $(suite) $($(suite)_TESTS)

FUZZERS := $(call programs,fuzz,selftests/fuzz/$(FUZZ)*_fuzz.c)

fuzz: test-setup
	$(if $(FUZZERS),,$(error No fuzzer matches FUZZ="$(FUZZ)"))
	@$(MAKE) $(PARALLEL) $(FUZZERS)
	@scripts/fuzz.sh $(or $(SECONDS),60) $(FUZZERS)

BENCHES := $(call programs,release, \
	$(addprefix selftests/bench/$(BENCH)*_bench.,c py sh))

bench: test-setup
	$(if $(BENCHES),,$(error No benchmark matches BENCH="$(BENCH)"))
	@$(MAKE) $(PARALLEL) $(filter build/%,$(BENCHES)) \
		$(if $(filter-out build/%,$(BENCHES)),cli) \
		$(if $(filter %.sh,$(BENCHES)),kselftests module)
	@scripts/bench.sh $(BENCHES)
