#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run one suite, leaving a KTAP log a program in build/results/SUITE/ for
# tally.awk to judge. V=1 shows the logs as they grow; TIMEOUT is in seconds.
#
#   run.sh SUITE PROGRAM...
#
# Runs that differ in PKTDIFF_GUEST_NUMBER share a suite, whose folder must start
# empty: each takes the next program that no other has.
set -uo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../scripts/lib.sh"

suite=$1
shift
results=$BUILD/results/$suite
guest=guest${PKTDIFF_GUEST_NUMBER:-}

case $suite/${PKTDIFF_LONG:-} in
debug/1 | install/*) : "${TIMEOUT:=7200}" ;;
debug/*) : "${TIMEOUT:=2400}" ;;
rt/* | arm64/*) : "${TIMEOUT:=1500}" ;;
*) : "${TIMEOUT:=600}" ;;
esac

log_of()
{
	echo "$results/${1##*/}.tap"
}

# take PROGRAM: fails if another guest has it. mkdir is atomic, even over 9p.
take()
{
	[ -z "${PKTDIFF_GUEST_NUMBER:-}" ] ||
		mkdir "$results/${1##*/}.taken" 2>/dev/null
}

# record NAME COMMAND...
record()
{
	local log start=$SECONDS status follower

	log=$(log_of "$1")
	shift
	: >"$log"
	if [ "${V:-}" = 1 ]; then
		tail -n +1 -s 0.5 -f "$log" &
		follower=$!
	fi
	"$@" </dev/null >>"$log" 2>&1
	status=$?
	printf '\n# exit status %d after %d s\n' $status $((SECONDS - start)) \
		>>"$log"
	if [ "${V:-}" = 1 ]; then
		sleep 1
		kill "$follower"
	fi
	awk -v brief=1 -f "$TOP/selftests/tally.awk" "$log"
}

# as_test DESCRIPTION COMMAND...: KTAP for a command that has only a status.
as_test()
{
	echo 1..1
	"${@:2}" 2>&1 | sed 's/^/# /' || echo -n "not "
	echo "ok 1 $1"
}

# timeout leads a process group of its own, which Ctrl-C would not reach.
limited()
(
	timeout -k 10 "$TIMEOUT" "$@" &
	trap 'kill $!' INT TERM
	wait $!
)

replay()
{
	local name=${1##*/} inputs

	inputs=("$(corpus_of "$name")"/*)
	as_test "$name replays its corpus" limited "$1" "${inputs[@]}"
}

run_program()
{
	case $suite in
	i686) limited qemu-i386 "$1" ;;
	s390x) limited qemu-s390x "$1" ;;
	# TSan cannot cope with every layout that randomisation may choose.
	tsan) limited setarch -R "$1" ;;
	corpus) replay "$1" ;;
	cli) PKTDIFF=$BUILD/asan/pktdiff limited "$1" ;;
	unit | quick | install | kbuild) limited "$1" ;;
	*) modprobe pktdiff && limited "$1" ;;
	esac
}

# The guest is a test too, which a kernel warning or a leak fails. The logs
# are made first so that a program that a crash kept from running counts.
run_guest()
{
	local program complaints=$results/$guest.log start=$SECONDS left=
	local machine=(-k "$suite")

	[ "$suite" != numa ] || machine=(-c 16 --numa)
	for program; do
		: >>"$(log_of "$program")"
		[ -e "$results/${program##*/}.taken" ] || left=1
	done
	[ -n "$left" ] || return 0
	"$TOP/scripts/guest.sh" "${machine[@]}" -o "$results" \
		-t $((TIMEOUT * 4)) env V="${V:-}" TIMEOUT="$TIMEOUT" \
		selftests/run.sh "$suite" "$@" 2>"$complaints"
	record "$guest" verdict_of_guest $? "$complaints"
	echo "  $suite/$guest took $((SECONDS - start)) s"
}

verdict_of_guest()
{
	sed 's/^/# /' "$2"
	as_test "the kernel ran the suite without complaint" test "$1" = 0
}

mkdir -p "$results"
use_test_environment
case $suite/${PKTDIFF_GUEST:-host} in
unit/* | i686/* | s390x/* | tsan/* | corpus/* | cli/* | install/* | here/* | \
	quick/* | kbuild/* | numa/[0-9]* | "$suite/$suite")
	for program; do
		take "$program" && record "$program" run_program "$program"
	done
	;;
*) run_guest "$@" ;;
esac
exit 0
