# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Running cases, and what any case needs: checks, polling and other namespaces.

descriptions=() commands=() via=() undo=()

# t DESCRIPTION FUNCTION [ARG...]: add a case.
t()
{
	descriptions+=("$1")
	shift
	commands+=("${*@Q}")
}

fail()
{
	echo "$*" >&2
	exit 1
}

# holds GOT OPERATOR WANTED: test(1)'s operators, or ~ and !~ for a regex.
holds()
{
	case $2 in
	'~') [[ $1 =~ $3 ]] ;;
	'!~') ! [[ $1 =~ $3 ]] ;;
	*) test "$1" "$2" "$3" ;;
	esac
}

# check WHAT GOT OPERATOR WANTED
check()
{
	holds "$2" "$3" "$4" || fail "$1: got '$2', wanted $3 '$4'"
}

# A sleep that starts no process, since those are dear under emulation.
pause()
{
	read -rt "$1" -u "$PD_SILENCE" || true
}

# poll COMMAND...: repeat it until it succeeds.
poll()
{
	local deadline=$((SECONDS + PATIENCE))

	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*"
		pause 0.05
	done
}

# not COMMAND...: unlike "!", this can fail a case.
not()
{
	! "$@"
}

# at NAMESPACE COMMAND...: a program, or one of the functions that use $via.
at()
{
	local via=(nsenter "--net=/run/netns/$1")

	shift
	if declare -F "$1" >/dev/null; then
		"$@"
	else
		"${via[@]}" "$@"
	fi
}

# defer COMMAND...: undo a change that outlives the case's namespaces.
defer()
{
	undo=("${*@Q}" "${undo[@]}")
}

end_case()
{
	local result=$? pid step

	trap - ERR
	set +e
	jobs -p >.jobs
	while read -r pid; do
		kill -9 "$pid"
		wait "$pid"
	done <.jobs 2>/dev/null
	for step in "${undo[@]}"; do
		eval "$step"
	done
	[ "$result" = 0 ] || show_last_run
	exit "$result"
}

run_case()
{
	set -eEu -o pipefail
	trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND: $?" >&2' ERR
	cd "$PD_WORK/$PD_CASE"
	trap end_case EXIT
	mount -n -t tmpfs tmpfs /run/netns
	eval "${commands[PD_CASE]}"
	exit 0
}

# Show the output of a case that failed, and of any the lines that start "# ".
judge_case()
{
	local log=$PD_WORK/log began=${EPOCHREALTIME/./} result=pass line

	PD_CASE=$1 unshare --mount --net "$SELF" >"$log" 2>&1 </dev/null ||
		result=fail
	while IFS= read -r line || [ -n "$line" ]; do
		if [[ $result = fail || ${V:-} = 1 || $line = '# '* ]]; then
			echo "# ${line#\# }"
		fi
	done <"$log"
	[ "${V:-}" != 1 ] ||
		echo "# $(((${EPOCHREALTIME/./} - began) / 1000)) ms"
	"ktap_test_$result" "${descriptions[$1]}"
}

run_tests()
{
	local chosen=() index

	[ -z "${PD_CASE:-}" ] || run_case

	. "${KSELFTEST_DIR:?}/kselftest/ktap_helpers.sh"
	ktap_print_header
	if [ $EUID != 0 ] || [ ! -d /sys/module/pktdiff ]; then
		ktap_skip_all "needs root, and the pktdiff module loaded"
		exit "$KSFT_SKIP"
	fi
	for index in "${!descriptions[@]}"; do
		[[ ${descriptions[index]} =~ ${1:-.} ]] && chosen+=("$index")
	done
	ktap_set_plan ${#chosen[@]}

	PD_WORK=$(mktemp -d) || exit "$KSFT_FAIL"
	trap 'rm -rf "$PD_WORK"' EXIT
	mkdir -p /run/netns "${chosen[@]/#/$PD_WORK/}"
	exec {PD_SILENCE}<> <(:)
	export PD_WORK PD_SILENCE
	start_json_reader

	for index in "${chosen[@]}"; do
		judge_case "$index"
	done
	ktap_finished
}
