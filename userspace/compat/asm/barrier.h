/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _COMPAT_ASM_BARRIER_H
#define _COMPAT_ASM_BARRIER_H

#define smp_load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define smp_store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define smp_store_mb(var, v) \
	((void)__atomic_exchange_n(&(var), v, __ATOMIC_SEQ_CST))

#endif
