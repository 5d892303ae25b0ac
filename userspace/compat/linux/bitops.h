/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _COMPAT_LINUX_BITOPS_H
#define _COMPAT_LINUX_BITOPS_H

#include <linux/types.h>

#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define GENMASK_ULL(h, l) (~0ULL << (l) & ~0ULL >> (63 - (h)))
#define BITS_PER_LONG (8 * __SIZEOF_LONG__)

static inline unsigned long __ffs(unsigned long x)
{
	return __builtin_ctzl(x);
}

static inline unsigned int __ffs64(u64 x)
{
	return __builtin_ctzll(x);
}

static inline int fls(unsigned int x)
{
	return x ? 32 - __builtin_clz(x) : 0;
}

static inline int fls64(u64 x)
{
	return x ? 64 - __builtin_clzll(x) : 0;
}

static inline void set_bit(unsigned long n, unsigned long *map)
{
	__atomic_fetch_or(&map[n / BITS_PER_LONG], BIT(n % BITS_PER_LONG),
			  __ATOMIC_RELAXED);
}

static inline bool test_bit(unsigned long n, const unsigned long *map)
{
	return __atomic_load_n(&map[n / BITS_PER_LONG], __ATOMIC_RELAXED) &
	       BIT(n % BITS_PER_LONG);
}

#endif
