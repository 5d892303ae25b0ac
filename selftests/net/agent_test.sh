#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Agents: their hosts' drops, their failures and their end; watch with no module.
# shellcheck disable=SC2016 # for other shells

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=selftests/net/lib/screen.sh
. "${0%/*}/lib/screen.sh"
# shellcheck source=selftests/net/lib/hosts.sh
. "${0%/*}/lib/hosts.sh"

whose_fault()
{
	router
	at client rule output sender "udp dport 5001" drop
	rule forward network "udp dport 5002" drop
	at server rule input receiver "udp dport 5003" 'drop comment "no entry"'
	at client rule output other "udp dport 5004" drop
	at client json watch "${RSH[@]}" "${LEAN[@]}" --filter udp --list \
		--write lost.pcapng --by port --max-loss 20 -- bash -c '
		send() {
			for ((i = 0; i < $3; i++)); do
				echo $i >"/dev/udp/$1/$2"
			done 2>/dev/null
		}
		send $0 5001 10; send $0 5002 20; send $0 5003 30
		send 192.0.2.1 5004 5; send 192.0.2.1 5005 7' "${SERVER[4]}"
	expect lost = "$(counter network)" elsewhere = 7 status = 0 \
		packets.length = 20 groups.0.lost = 20 end_drops.length = 2 \
		end_drops.0.on = B end_drops.0.rule.comment = "no entry" \
		end_drops.0.count = "$(at server counter receiver)" \
		end_drops.1.on = A end_drops.1.rule.text '~' "dport 5001" \
		end_drops.1.count = "$(at client counter sender)"
	check written "$(tcpdump -Z root -qnr lost.pcapng udp port 5002 2>err |
		wc -l)" = 20
}

# The agent dies once the first loss is on the screen.
cut_off()
{
	router
	rule forward lost "iif eth0 $EVERY_10TH" drop
	open_term 100 30 nsenter --net=/run/netns/client \
		"$PKTDIFF" watch "${RSH[@]}" "${LEAN[@]}"
	poll shows 'q: stop'
	send udp client server "${SERVER[4]}"
	poll shows "$(counter lost) of 100 packets"
	ip netns pids server | xargs kill -9
	poll shows '10 of 100 packets.*B was cut off.*status 1'
	poll nothing_is_left
}

client_killed()
{
	router
	nsenter --net=/run/netns/client "$PKTDIFF" watch "${RSH[@]}" \
		"${LEAN[@]}" >/dev/null &
	poll pgrep ^pktdiff/drops >/dev/null
	not nothing_is_left
	kill -9 $!
	poll nothing_is_left
}

failures()
{
	local nobody="setpriv --reuid 65534 ./pktdiff"

	router
	cp "$PKTDIFF" pktdiff
	at client refused "cannot connect.*refused" watch "${SSH[@]}"
	at client refused "server: no interface named eth9" watch eth0 \
		ssh://server/eth9 "${RSH[@]:2}"
	at client refused "server: no permission.*sudo" watch "${RSH[@]::4}" \
		--remote-command "$nobody"
	poll nothing_is_left
}

# With CAP_NET_RAW alone, the module is out of reach.
local_fallback()
{
	router
	rule forward lost "iif eth0 $EVERY_10TH" drop
	{
		poll test -e ready
		traffic udp client server "${SERVER[4]}" + \
			ping client 192.0.2.1 count=5
		touch sent
	} >/dev/null &
	via=(setpriv --bounding-set -net_admin)
	refused CAP_NET_ADMIN watch eth0 eth1 --backend module
	json watch eth0 eth1 "${SMALL[@]}" -- \
		sh -c ': >ready; until [ -e sent ]; do sleep 0.1; done'
	via=()
	expect_exact "$(counter lost)" 0
	expect A.local = 10 notes '~' "Packet sockets.*The module would add"
}

t "the sender's, the network's and the receiver's drops" whose_fault
t "the screen, and a connection that is cut" cut_off
t "a client that is killed leaves nothing" client_killed
t "failures take one line" failures
t "a local watch falls back to packet sockets" local_fallback
run_tests "$@"
