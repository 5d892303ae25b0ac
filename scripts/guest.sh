#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

usage()
{
	cat <<-END
	Usage: guest.sh [OPTION...] COMMAND...

	Run COMMAND as root in a throwaway guest that has the module loaded and no
	network. It sees this machine's files; what it writes is discarded.

	  -k KERNEL    as in docs/contributing.md ($kernel)
	  -o DIR       a folder whose writes do reach this machine
	  -t SECONDS   time limit (600)
	  -c CPUS      (2)
	  -m MIB       memory (2048; for debug and arm64 3072)
	  --numa       share the CPUs and the memory between two nodes
	  --icount     one CPU, on which a nanosecond is one instruction
	  --parallel   emulate the CPUs at once, not in turns; start and stop
	               monitors only while there is no traffic
	  --tty        attach the terminal, with no time limit
	  --no-load    leave modprobe to COMMAND
	  --no-module  do not offer the module from build/ at all

	The exit status is COMMAND's; or 124 for a time-out; or 125 if the kernel
	crashed, warned, leaked or would not unload the module.
	END
}

COMPLAINT='WARNING:|BUG:|Oops|Kernel panic|UBSAN:|INFO: task .* blocked'
COMPLAINT+='|detected stall|unregister_netdevice: waiting|invoked oom-killer'
COMPLAINT+='|^guest: '

kernel=$(offered_kernels)
kernel=${kernel##* } output='' limit=600 cpus=2 memory='' icount='' tty=''
module=load threads=single numa=''

parse_options()
{
	while [ $# -gt 0 ]; do
		case $1 in
		-k) kernel=${2:?}; shift ;;
		-o) output=$(realpath -m "${2:?}"); shift ;;
		-t) limit=${2:?}; shift ;;
		-c) cpus=${2:?}; shift ;;
		-m) memory=${2:?}; shift ;;
		--icount) icount=1 ;;
		--numa) numa=1 ;;
		--parallel) threads=multi ;;
		--tty) tty=1 limit=0 ;;
		--no-load) module=offer ;;
		--no-module) module=none ;;
		-h | --help) usage; exit ;;
		--) shift; break ;;
		-*) die "unknown option $1; try --help" ;;
		*) break ;;
		esac
		shift
	done
	[ $# -gt 0 ] || die "no command given; try --help"
	# KASAN takes a good part for itself, and so do large pages.
	[[ $kernel != @(debug|arm64) ]] || : "${memory:=3072}"
	: "${memory:=2048}"
	command=("$@")
}

# What stage two reads to learn its job.
write_job()
{
	local name

	declare -p command output tty module modules programs console TOP
	printf 'directory=%q\n' "$(pwd -P)"
	printf 'export PKTDIFF_GUEST=%q TERM=%q\n' "$kernel" "${TERM:-dumb}"
	for name in "${!PKTDIFF_@}"; do
		declare -p "$name"
	done
}

# Busybox, and the drivers that it takes to reach this machine's files.
make_initramfs()
{
	local root=$work/initramfs count=10 file

	mkdir -p "$root"/{bin,drivers}
	cp "$system/bin/busybox" "$root/bin"
	[ -z "$system" ] || touch "$root/foreign"
	cp "$TOP/scripts/guest/init.sh" "$root/init"
	write_job >"$root/job"
	modprobe -C /dev/null -d "$cache/root" -S "$release" -aD \
		virtio_pci virtio_console 9pnet_virtio 9p overlay |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r file; do
			count=$((count + 1))
			case $file in
			*.zst) zstd -dc "$file" ;;
			*.gz) gzip -dc "$file" ;;
			*) xz -dcf "$file" ;;
			esac >"$root/drivers/$count.ko"
		done
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"
}

# /dev/kvm can exist on a processor that cannot use it.
have_kvm()
{
	[ "$(uname -m)" = x86_64 ] && [ "$kernel" != arm64 ] && [ -w /dev/kvm ] &&
		grep -qwE 'vmx|svm' /proc/cpuinfo
}

add_processor()
{
	# Emulated, the string instructions that these two invite go byte by byte.
	local cpu=max,-erms,-fsrm

	# It has 16 KiB pages, and lacks the features that are slow to emulate.
	[ "$kernel" != arm64 ] || cpu=neoverse-n1
	if [ -n "$icount" ]; then
		# A string instruction would count once for any length.
		qemu+=(-smp 1 -accel "tcg,thread=single" -cpu "$cpu"
			-icount "shift=0,sleep=off")
		return
	fi
	[ -z "$slow_clock" ] || qemu+=(-icount "shift=0,sleep=on")
	# With a thread a CPU, QEMU 7.2 can run stale code while the kernel patches
	# a static key, as it does to add a hook, and the guest dies of an int3.
	have_kvm && qemu+=(-accel kvm)
	qemu+=(-smp "$cpus${numa:+,sockets=2}" -accel "tcg,thread=$threads" -cpu "$cpu")
}

add_nodes()
{
	local node half=$((cpus / 2))

	for node in 0 1; do
		qemu+=(-object "memory-backend-ram,id=m$node,size=$((memory / 2))M"
			-numa "node,memdev=m$node,cpus=$((node * half))-$((node * half + half - 1))")
	done
}

# add_share TAG PATH [OPTIONS]
add_share()
{
	local options="mount_tag=$1,security_model=none,multidevs=remap${3:-}"

	qemu+=(-virtfs "local,path=${2//,/,,},$options")
}

# Ports 1 and 2 carry the command's output, and port 3 its exit status.
add_ports()
{
	local port

	qemu+=(-device virtio-serial-pci)
	for port in 1 2 3; do
		qemu+=(-chardev "file,id=port$port,path=$work/port$port"
			-device "virtserialport,chardev=port$port,nr=$port")
	done
	if [ -n "$tty" ]; then
		qemu+=(-chardev "stdio,id=tty,signal=off,logfile=$work/console"
			-serial chardev:tty)
	else
		qemu+=(-serial "file:$work/console")
	fi
}

kernel_options()
{
	echo "console=$console" loglevel=5 panic=-1 oops=panic
	# Speed. QEMU translates a library anew for each address that it is at.
	echo mitigations=off cryptomgr.notests norandmaps no5lvl pty.legacy_count=0
	# A busy host is not a stuck guest.
	echo no_timer_check rcupdate.rcu_cpu_stall_timeout=120 watchdog_thresh=60
	echo tsc=reliable clocksource=tsc

	# The guest's TSC is the host's, whose rate is half its BogoMIPS. Measured
	# by the guest on a busy host, it can make the clock run 25 times too fast.
	[ -n "$icount$slow_clock" ] || awk '$1 == "bogomips" {
		printf "tsc_early_khz=%d\n", $3 * 500; exit }' /proc/cpuinfo
}

# When it counts instructions, QEMU 7.2 can miss that all CPUs have gone idle, and
# then runs no timer until something else wakes it.
keep_awake()
{
	while sleep 5 && pkill -IO -P "$machine"; do :; done
}

boot()
{
	local qemu status=0 slow_clock=

	# Emulated, the debug kernel would spend most of its time on what timers
	# start. Its clock follows its instructions, and so not the host's load.
	[ "$kernel/$threads" != debug/single ] || have_kvm || slow_clock=1
	qemu=("${emulator[@]}" -m "$memory" -nodefaults -nic none
		-display none -no-reboot -kernel "$cache/vmlinuz"
		-initrd "$work/initrd" -append "$(kernel_options | xargs)")
	add_processor
	[ -z "$numa" ] || add_nodes
	add_ports
	add_share host / ,readonly=on
	[ -z "$system" ] || add_share system "$system" ,readonly=on
	[ -z "$output" ] || add_share output "$output"

	mkfifo "$work"/port{1,2}
	cat "$work/port1" &
	cat "$work/port2" >&2 &
	# Held open so that the readers end even if QEMU never starts.
	exec 7>"$work/port1" 8>"$work/port2"
	timeout --foreground -k 5 "$limit" "${qemu[@]}" <&0 &
	machine=$!
	[ -z "$slow_clock" ] || keep_awake &
	wait $machine || status=$?
	machine=
	exec 7>&- 8>&-
	wait
	return $status
}

# nf_tables walks RCU lists under its own mutex, and does not tell lockdep so.
excuse_nftables()
{
	local place='net/netfilter/(nf_tables|nft_)[a-z_]*\.c:[0-9]+ RCU-list'

	sed -i -zE "s,WARNING: (suspicious RCU usage([^\n]*\n){3}[^\n]*$place),\1,g" \
		"$work/console"
}

# give_up STATUS REASON
give_up()
{
	local log=$BUILD/console-$kernel${PKTDIFF_GUEST_NUMBER:+-$PKTDIFF_GUEST_NUMBER}.log

	mkdir -p "$BUILD"
	tr -d '\r' <"$work/console" >"$log"
	grep -aE -m 1 -B 3 -A 70 "$COMPLAINT" "$log" >&2 || tail -n 30 "$log" >&2
	say "$2; the console's log is $log"
	exit "$1"
}

clean_up()
{
	[ -z "$machine" ] || kill "$machine"
	rm -rf "$work"
}

parse_options "$@"
"$TOP/scripts/kernel.sh" "$kernel"
cache=$PKTDIFF_CACHE/$kernel
release=$(<"$cache/release")
modules=$BUILD/module/$kernel/root/lib/modules/$release
if [ $module = none ]; then
	modules=$cache/modules
elif [ ! -e "$modules/extra/pktdiff.ko" ]; then
	die "the module is not built for $kernel; run make module-$kernel"
fi
[ -z "$output" ] || mkdir -p "$output"
if [ "$kernel" = arm64 ]; then
	emulator=(qemu-system-aarch64 -machine virt) console=ttyAMA0
	system=$cache/system programs=$BUILD/arm64
else
	emulator=(qemu-system-x86_64 -machine q35) console=ttyS0
	system='' programs=$BUILD
fi

machine=
work=$(mktemp -d)
trap clean_up EXIT
touch "$work/console"
make_initramfs

status=0
boot || status=$?
excuse_nftables
case $status in
0) ;;
124 | 137) give_up 124 "the guest ran past its $limit s" ;;
*) give_up 125 "QEMU failed" ;;
esac
if grep -aqE "$COMPLAINT" "$work/console"; then
	give_up 125 "the $kernel kernel complained"
elif [ ! -s "$work/port3" ]; then
	give_up 125 "the guest stopped before the command ended"
fi
exit "$(<"$work/port3")"
