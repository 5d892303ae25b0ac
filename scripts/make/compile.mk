# SPDX-License-Identifier: GPL-2.0
# Userspace code. Each variant has its own compiler, flags and build/VARIANT/.

PORTABLE_SRC := $(wildcard kmod/core/*/*.c)
MAIN_SRC := userspace/cli/main.c
PRODUCT_SRC := $(PORTABLE_SRC) \
	$(filter-out $(MAIN_SRC),$(wildcard userspace/*/*.c userspace/*/*/*.c))
HELPER_SRC := $(filter-out %_test.c, \
	$(wildcard selftests/unit/*.c selftests/baselines/*.c))
LIBC_ONLY_SRC := $(PORTABLE_SRC) userspace/util/host.c \
	userspace/util/table.c

CFLAGS ?= -O2 -g
WERROR ?= -Werror
PD_CPPFLAGS := -D_GNU_SOURCE= -D_FILE_OFFSET_BITS=64 \
	-DPKTDIFF_VERSION='"$(VERSION)"' -Ikmod -Iuserspace -Iuserspace/compat
TEST_FLAGS := -Iselftests -isystem $(KSELFTEST_DIR) -Wno-missing-prototypes

# The kernel's dialect, since the portable code is written for both.
PD_CFLAGS := -std=gnu11 -pthread -fno-strict-aliasing -Wall -Wextra -Wshadow \
	-Wmissing-prototypes -Wstrict-prototypes -Wvla -Wno-sign-compare \
	-Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
# Some distributions keep terminfo within ncurses.
TINFO = $(if $(filter /%,$(foreach kind,so a, \
	$(shell $(CC) -print-file-name=libtinfo.$(kind) 2>/dev/null))),-ltinfo)
LIBS = -Wl,--as-needed -lnftables -lnftnl -lmnl -lpcap -ljansson -lncursesw \
	$(TINFO) -lz -lzstd -llzma -llz4 -lbz2 -lm

SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all

release_CC = $(CC) $(CPPFLAGS) $(CFLAGS)
asan_CC = $(CC) $(SANITIZE)
tsan_CC = clang -O1 -g -fsanitize=thread
fuzz_CC = clang $(SANITIZE) -fsanitize=fuzzer-no-link
i686_CC = i686-linux-gnu-gcc -O2 -static
s390x_CC = s390x-linux-gnu-gcc -O2 -static

# variant NAME, SOURCES, LIBRARIES
# Programs link with archives, and so take only the objects that they use.
define variant
build/$(1)/%.o: %.c scripts/make/compile.mk kmod/version.h
	$$(call show,CC)
	@mkdir -p $$(@D)
	$$(Q)$$($(1)_CC) $$(PD_CPPFLAGS) $$(PD_CFLAGS) -MMD -MP -c -o $$@ $$<

build/$(1)/libpktdiff.a: $(2:%.c=build/$(1)/%.o)
build/$(1)/libtest.a: $(HELPER_SRC:%.c=build/$(1)/%.o)

build/$(1)/selftests/%.o: PD_CFLAGS += $$(TEST_FLAGS)
build/$(1)/selftests/%: build/$(1)/selftests/%.o build/$(1)/libtest.a \
		build/$(1)/libpktdiff.a
	$$(call show,LD)
	$$(Q)$$($(1)_CC) $$(LDFLAGS) -pthread -o $$@ $$^ $(3)
endef

$(eval $(call variant,release,$(PRODUCT_SRC),$$(LIBS)))
$(eval $(call variant,asan,$(PRODUCT_SRC),$$(LIBS)))
$(eval $(call variant,fuzz,$(PRODUCT_SRC),$$(LIBS) -fsanitize=fuzzer))
$(eval $(call variant,tsan,$(LIBC_ONLY_SRC),-lm))
$(eval $(call variant,i686,$(LIBC_ONLY_SRC),-lm))
$(eval $(call variant,s390x,$(LIBC_ONLY_SRC),-lm))

# The harness ends each test with _exit(), which would skip the leak check.
build/asan/selftests/%_test.o: PD_CPPFLAGS += -D_exit=exit

build/%.a:
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

build/pktdiff: build/release/$(MAIN_SRC:.c=.o) build/release/libpktdiff.a
	$(call show,LD)
	$(Q)$(release_CC) $(LDFLAGS) -pthread -o $@ $^ $(LIBS)

.PHONY: static
static:
	@scripts/setup.sh build
	@$(MAKE) $(PARALLEL) build/pktdiff-static

# Without a context from static.c's nft_ctx_new(), none of these is called.
NFT_UNUSED := ctx_buffer_error ctx_buffer_output ctx_free \
	ctx_get_output_buffer ctx_output_set_flags run_cmd_from_buffer

# glibc warns of every name lookup in a static program; static.c sees to those.
build/pktdiff-static: build/release/$(MAIN_SRC:.c=.o) \
		build/release/userspace/static.o build/release/libpktdiff.a
	$(call show,LD)
	$(Q)mnl=$$(CC='$(CC)' scripts/libmnl.sh) && \
		{ said=$$($(release_CC) $(LDFLAGS) -static -s -pthread -o $@ $^ \
		$(NFT_UNUSED:%=-Wl,--defsym=nft_%=abort) \
		$(filter-out -lnftables,$(LIBS:-lmnl="$$mnl")) 2>&1) || ! echo "$$said" >&2; }

build/asan/pktdiff: build/asan/$(MAIN_SRC:.c=.o) build/asan/libpktdiff.a
	$(call show,LD)
	$(Q)$(asan_CC) -pthread -o $@ $^ $(LIBS)

DEPENDENCIES := $(filter-out build/lint/%,$(wildcard \
	$(patsubst %,build/*/%/*/*.d,kmod/core userspace userspace/* selftests)))
$(DEPENDENCIES): ;
include $(DEPENDENCIES)
