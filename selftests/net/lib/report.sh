# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # cases.sh sets via
# Running pktdiff, and judging what it says.
#
# A JSON document becomes the array "report", with keys such as these:
#
#	sources.0.seen  causes.unknown  values by their paths, but no histogram
#	flows.length    causes.length   the size of every array and object
#	A.seen          AB.missing      sources and pairs, by their labels
#	FLOW.unmatched                  flows, by their text
#	notes                           all of them, joined
#	status                          the exit status

declare -A report

# shellcheck disable=SC2016 # for jq
FLATTEN='
def flat($key):
	if type == "object" or type == "array" then
		"\($key).length\t\(length)",
		(keys_unsorted[] as $k | select($k != "histogram") |
			.[$k] | flat("\($key).\($k)"))
	else
		"\($key)\t\(tostring | split("\n") | join(" "))"
	end;
(try (fromjson |
	(keys_unsorted[] as $k | .[$k] | flat($k)),
	(.sources[]? | objects | flat(.label)),
	(.pairs[]? | flat(.from + .to)),
	(.flows[]? | flat(.flow)),
	"notes\t\(.notes // [] | join(" "))"
) catch "invalid\t\(tojson)"), "end"'

# One jq serves all the cases, since it takes long to start.
start_json_reader()
{
	mkfifo "$PD_WORK"/json.{in,out}
	jq --unbuffered -Rr "$FLATTEN" <"$PD_WORK/json.in" \
		>"$PD_WORK/json.out" &
	exec {PD_JSON_IN}>"$PD_WORK/json.in" {PD_JSON_OUT}<"$PD_WORK/json.out"
	export PD_JSON_IN PD_JSON_OUT
}

# load FILE: fill report from JSON.
load()
{
	local text key value

	IFS= read -rd '' text <"$1" || true
	# Splitting joins the lines far faster than a substitution would.
	mapfile -t text <<<"$text"
	echo "${text[*]}" >&"$PD_JSON_IN"
	report=()
	while IFS=$'\t' read -ru "$PD_JSON_OUT" key value; do
		[ "$key" = end ] && break
		report[$key]=$value
	done
	[ ! -v 'report[invalid]' ] || fail "bad JSON: ${report[invalid]}"
	check_sums
}

# The module makes pending the remainder, so this tests only that the counters
# come through whole. stop() and procfs_test.sh hold the module to the sum.
check_sums()
{
	local label verdict sum

	for label in {A..H}; do
		[ "${report[$label.seen]:-null}" != null ] || break
		sum=0
		for verdict in matched unmatched unverified local pending \
			ignored skipped overflow; do
			sum=$((sum + report[$label.$verdict]))
		done
		check "$label's verdicts" $sum = "${report[$label.seen]}"
	done
}

# run ARG...: pktdiff, whatever its status. Sets status; fills "out" and "err".
run()
{
	last_run=$* status=0
	"${via[@]}" "$PKTDIFF" "$@" >out 2>err || status=$?
}

show_last_run()
{
	[ -n "${last_run:-}" ] || return 0
	echo "pktdiff $last_run: status $status"
	cat err
	jq -c 'del(.. | .histogram?)' out 2>/dev/null | head -c 5000 ||
		head -c 5000 out
}

# json COMMAND ARG...: run it with --json, which must not be an error, and load.
json()
{
	run "$1" --json "${@:2}"
	[[ $status = [013] ]] || fail "pktdiff $1 failed"
	load out
	report[status]=$status
}

# refused REGEX ARG...: pktdiff must exit with 2 and one line that matches.
refused()
{
	local lines

	run "${@:2}"
	mapfile -t lines <err
	check "exit status" "$status" = 2
	check "lines of error" ${#lines[@]} = 1
	check "the error" "${lines[0]}" '~' "$1"
}

# start_as NAME SOURCE... [OPTION...]: a monitor, small unless OPTIONs differ.
start_as()
{
	"${via[@]}" "$PKTDIFF" start "$1" "${SMALL[@]}" "${@:2}" >/dev/null
}

# start SOURCE... [OPTION...]: the monitor called m.
start()
{
	start_as m "$@"
}

# start_each "NAME [OPTION...]"... -- ARG...: monitors that share a lead-in.
start_each()
{
	local monitors=() pids=() monitor words pid

	while [ "$1" != -- ]; do
		monitors+=("$1")
		shift
	done
	for monitor in "${monitors[@]}"; do
		read -ra words <<<"$monitor"
		start_as "${words[0]}" "${@:2}" "${words[@]:1}" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
}

# stop [NAME [OPTION...]]: and load its final report. By then each packet that
# the taps counted must have had exactly one verdict.
# shellcheck disable=SC2120 # they are optional
stop()
{
	json stop "${1:-m}" --exit-code "${@:2}"
	expect_all pending = 0
}

# expect KEY OPERATOR VALUE...: a key that the report lacks reads "absent".
expect()
{
	while [ $# -gt 0 ]; do
		check "$1" "${report[$1]-absent}" "$2" "$3"
		shift 3
	done
}

# expect_all COUNTER OPERATOR VALUE...: on every source.
expect_all()
{
	local labels=({A..H}) label

	expect sources.length -ge 2
	while [ $# -gt 0 ]; do
		for label in "${labels[@]::${report[sources.length]}}"; do
			expect "$label.$1" "$2" "$3"
		done
		shift 3
	done
}

# expect_exact A-B B-A: two sources differ by just so much, with no blind spot.
expect_exact()
{
	expect AB.missing = "$1" A.unmatched = "$1"
	expect BA.missing = "$2" B.unmatched = "$2"
	expect_all unverified = 0 pending = 0 skipped = 0 overflow = 0
	expect status = $(($1 + $2 > 0))
}

# expect_flow FLOW LABEL UNMATCHED
expect_flow()
{
	expect "$1.seen_on" = "$2" "$1.unmatched" = "$3"
}

# causes_with KEY VALUE...: set found to the cause_details that have them all, and
# total to their packets.
causes_with()
{
	local i at pairs=("$@")

	found=() total=0
	for ((i = 0; i < ${report[cause_details.length]}; i++)); do
		for ((at = 0; at < $#; at += 2)); do
			[ "${report[cause_details.$i.${pairs[at]}]:-}" = \
				"${pairs[at + 1]}" ] || continue 2
		done
		found+=("cause_details.$i")
		total=$((total + ${report[cause_details.$i.count]}))
	done
}

# expect_kind KIND COUNT [INTERFACE [ADVICE]]: the last is a regular expression.
expect_kind()
{
	local found total

	causes_with kind "$1" ${3:+interface "$3"}
	check "$1 ${3:-}" "$total" = "$2"
	[ -z "${4:-}" ] || expect "${found[0]}.advice" '~' "$4"
}

# expect_jq FILTER: for what the keys cannot say. It must be true of "out".
expect_jq()
{
	jq -e "$1" out >/dev/null || fail "not true: $1"
}

# stat_is NAME KEY OPERATOR VALUE: by /proc, for poll. Fills the array "stats".
declare -A stats
stat_is()
{
	local key value lines line

	mapfile -t lines <"/proc/net/pktdiff/$1/stats"
	for line in "${lines[@]}"; do
		key=${line% *} value=${line##* }
		stats[$key]=$value
	done
	holds "${stats[$2]}" "$3" "$4"
}

no_monitors()
{
	! compgen -G '/proc/net/pktdiff/*'
}

has_no_worker()
{
	! pgrep -x "pktdiff/$1/0"
}
