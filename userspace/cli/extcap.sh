#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Wireshark's extcap: each running monitor is an interface, pktdiff-NAME, that
# streams its unmatched packets with the cause and the rule as a comment.
set -eu

action='' name='' fifo='' filter='' sudo=()
while (($#)); do
	[[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
	case $1 in
	--extcap-interfaces | --extcap-dlts | --extcap-config | --capture)
		action=$1
		;;
	--extcap-interface) name=${2#pktdiff-} && shift ;;
	--extcap-capture-filter) filter=$2 && shift ;;
	--fifo) fifo=$2 && shift ;;
	--sudo) sudo=(sudo -n) ;;
	esac
	shift
done

case $action in
--extcap-interfaces)
	echo 'extcap {version=1}'
	# Anyone may read these, and asking netlink would load the module.
	for stats in /proc/net/pktdiff/*/stats; do
		grep -qsx 'state 1' "$stats" || continue
		name=$(basename "${stats%/stats}")
		echo "interface {value=pktdiff-$name}{display=Lost packets: $name}"
	done
	;;
--extcap-dlts)
	echo 'dlt {number=1}{name=EN10MB}{display=Ethernet}'
	;;
--extcap-config)
	echo 'arg {number=0}{call=--sudo}{display=Run pktdiff with sudo}{type=boolflag}'
	;;
--capture)
	# Wireshark waits for the pipe to be opened, even for an error.
	exec >"$fifo"
	if [ -n "$filter" ]; then
		echo 'pktdiff: a capture filter cannot be applied here;' \
			'give --filter to pktdiff start' >&2
		exit 2
	fi
	# Wireshark takes anything on standard error for a failure.
	exec "${sudo[@]}" pktdiff events --write - --quiet -- "$name"
	;;
*)
	# With a filter alone, Wireshark asks what is wrong with it.
	[ -z "$filter" ] || echo 'Give --filter to pktdiff start'
	;;
esac
