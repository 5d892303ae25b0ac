# SPDX-License-Identifier: GPL-2.0
# Style and static checks. A stamp in build/lint/ spares a file that passed.

# Versions disagree on the layout. Debian 12 and 13 both package this one.
CLANG_FORMAT ?= clang-format-19

SOURCE_DIRS := kmod userspace selftests scripts .ci
LINTED := $(shell find $(or $(wildcard $(FILES)),$(wildcard $(SOURCE_DIRS))) \
	-type f ! -name '*.mod.c' ! -path '*/corpus/*')
LINTED_C := $(filter %.c %.h,$(LINTED))
LINTED_SH := $(filter %.sh %.bash .ci/run,$(LINTED))
LINTED_PY := $(filter %.py,$(LINTED))
CLI_SRC := $(filter kmod/core/%.c userspace/%.c,$(LINTED))
TIDIED := $(CLI_SRC) \
	$(filter-out selftests/driver/%,$(filter selftests/%.c,$(LINTED)))

STAMPS := $(LINTED_C:%=build/lint/%.style) $(TIDIED:%=build/lint/%.tidy) \
	$(CLI_SRC:%=build/lint/%.musl) \
	$(LINTED_SH:%=build/lint/%.shell) $(LINTED_PY:%=build/lint/%.python)
stamp = @mkdir -p $(@D) && touch $@

.PHONY: lint format lint-files lint-layout $(KERNELS:%=lint-module-%)

lint:
	@scripts/setup.sh build lint
	@scripts/kernel.sh source
	@$(MAKE) $(PARALLEL) -k -Otarget lint-files lint-layout \
		$(if $(filter kmod/%,$(LINTED_C)),$(KERNELS:%=lint-module-%))
	@echo "lint: clean"

lint-files: $(STAMPS)
	@:

lint-layout: $(patsubst %.c,build/release/%.o,$(PRODUCT_SRC) $(MAIN_SRC))
	$(Q)scripts/layout.sh $^

format:
	$(Q)$(if $(LINTED_C),$(CLANG_FORMAT) -i $(LINTED_C))

# Advice to use what only the kernel has, or about what compat/ must define.
NOT_KERNEL := PREFER_KERNEL_TYPES,PREFER_DEFINED_ATTRIBUTE_MACRO,NEW_TYPEDEFS
NOT_KERNEL := $(NOT_KERNEL),VOLATILE,STRCPY,STRNCPY,STRLCPY,SSCANF_TO_KSTRTO
NOT_KERNEL := $(NOT_KERNEL),PREFER_ETHER_ADDR_COPY,CONST_STRUCT,SPLIT_STRING
build/lint/userspace/% build/lint/selftests/%: \
	CHECKPATCH_FLAGS = --ignore $(NOT_KERNEL)
build/lint/userspace/compat/%: CHECKPATCH_FLAGS = --ignore \
	$(NOT_KERNEL),MEMORY_BARRIER,ARRAY_SIZE,INCLUDE_LINUX

build/lint/%.style: % .clang-format .checkpatch.conf
	$(Q)$(CLANG_FORMAT) --dry-run -Werror $<
	$(Q)$(KERNEL_SOURCE)/scripts/checkpatch.pl $(CHECKPATCH_FLAGS) -f $<
	$(stamp)

# A tenth of the analyser's usual steps for a function keeps CI within its time.
TIDY_FLAGS := $(addprefix --extra-arg=,-Xclang -analyzer-config -Xclang \
	max-nodes=22500)

# The analyser takes minutes over the harness's macros, and learns nothing.
build/lint/selftests/%.tidy: TIDY_FLAGS = '--checks=-clang-analyzer-*'

build/lint/%.tidy: % .clang-tidy
	@mkdir -p $(@D)
	$(Q)$(CC) $(PD_CPPFLAGS) $(TEST_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	$(Q)clang-tidy --quiet $(TIDY_FLAGS) $< -- $(PD_CPPFLAGS) \
		$(PD_CFLAGS) $(TEST_FLAGS) >$@.log 2>&1 || ! cat $@.log
	$(stamp)

# musl-gcc sees only musl's headers. Lend it the others, but none of glibc's.
BORROWED := asm asm-generic linux libmnl libnftnl nftables pcap jansson*.h \
	*curses*.h unctrl.h bzlib.h lz4*.h lzma lzma.h zconf*.h zlib*.h zstd*.h
build/lint/include:
	@mkdir -p $@
	$(Q)ln -sft $@ $(wildcard $(addprefix /usr/include/,$(BORROWED)) \
		/usr/include/$(shell $(CC) -dumpmachine)/asm)

build/lint/%.musl: % | build/lint/include
	@mkdir -p $(@D)
	$(Q)musl-gcc $(PD_CPPFLAGS) $(PD_CFLAGS) -idirafter build/lint/include \
		-fsyntax-only -MMD -MP -MT $@ -MF $@.d $<
	$(stamp)

build/lint/%.shell: % .shellcheckrc
	$(Q)shellcheck -f gcc $<
	$(stamp)

build/lint/%.python: %
	$(Q)/usr/bin/python3 -m flake8 --max-line-length 80 $<
	$(stamp)

$(KERNELS:%=lint-module-%): lint-module-%:
	+@scripts/module.sh --lint $*

LINT_DEPENDENCIES := $(wildcard $(STAMPS:=.d))
$(LINT_DEPENDENCIES): ;
include $(LINT_DEPENDENCIES)
