#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# metrics, judged by promtool and served by node_exporter; and completion.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"

scrape()
{
	curl -sf --noproxy '*' -o served http://127.0.0.1:9100/metrics
}

served()
{
	local odd='o"d\d' before

	router
	ip link add "$odd" type veth
	rule forward lost "iif eth0 $EVERY_10TH" drop
	start eth0 eth1
	start_as odd "$odd" lo
	send udp client server "${SERVER[4]}"
	poll stat_is m A.unmatched = "$(counter lost)"

	mkdir textfiles
	echo old >textfiles/pktdiff.prom
	exec {before}<textfiles/pktdiff.prom
	umask 022
	"$PKTDIFF" metrics --output textfiles/pktdiff.prom
	check "what an earlier reader sees" "$(cat <&"$before")" = old
	check files "$(stat -c '%n %a' textfiles/*)" = \
		"textfiles/pktdiff.prom 644"
	promtool check metrics <textfiles/pktdiff.prom

	prometheus-node-exporter --web.listen-address=127.0.0.1:9100 \
		--collector.disable-defaults --collector.textfile \
		--collector.textfile.directory=textfiles &
	poll scrape
	grep -xF 'node_textfile_scrape_error 0' served
	grep -xF "pktdiff_missing_total{from=\"A\",monitor=\"m\",to=\"B\"} $(counter lost)" served
	grep -xF "pktdiff_causes_total{cause=\"NETFILTER_DROP\",monitor=\"m\"} $(counter lost)" served
	grep -F 'pktdiff_seen_total{monitor="odd",name="o\"d\\d"' served
	grep -o 'pktdiff_[a-z_]*' "$TOP/docs/alerts.yml" >alerted
	while read -r name; do
		grep -q "^$name{" served
	done <alerted
}

unwritable()
{
	refused 'cannot write nowhere/m.prom' metrics --output nowhere/m.prom
	mkdir small
	mount -t tmpfs -o size=4k tmpfs small
	echo old >small/m.prom
	refused space metrics --output small/m.prom
	check "what is left" "$(cat small/*)" = old
}

completion()
{
	mirror
	start eth0 eth1
	# shellcheck disable=SC2016 # for the inner shell
	bash -c '. /usr/share/bash-completion/bash_completion
		. "$TOP/userspace/cli/pktdiff.bash"
		COMP_WORDS=("$0" show "") COMP_CWORD=2 COMP_LINE="$0 show "
		COMP_POINT=${#COMP_LINE}
		_pktdiff "$0"
		echo "${COMPREPLY[*]}"' "$PKTDIFF" >offered
	check monitors "$(<offered)" = m
}

t "promtool accepts the metrics and node_exporter serves them" served
t "a file that cannot be written is left as it was" unwritable
t "bash completes the names of monitors" completion
run_tests "$@"
