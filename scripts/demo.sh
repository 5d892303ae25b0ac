#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Make a guest into a router whose firewall loses packets, and let pktdiff find
# them ("demo") or hand over a prompt ("shell").
#
#     client              this guest               server
#   192.0.2.2 ---- eth0   (nftables)   eth1 ---- 198.51.100.2
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

SERVER=198.51.100.2

# attach NAMESPACE INTERFACE NETWORK
attach()
{
	ip netns add "$1"
	ip link add "$2" type veth peer name eth0 netns "$1"
	ip address add "$3.1/24" dev "$2"
	ip link set "$2" up

	# The firewall would count a GSO aggregate as one packet.
	ip -n "$1" -batch - <<-END
	link set eth0 gso_max_segs 1 up
	address add $3.2/24 dev eth0
	route add default via $3.1
	END
}

# listening SS_OPTION PORT
listening()
{
	local _

	for _ in {1..300}; do
		[ -z "$(ss -N server -Hln "$1" "sport = $2")" ] || return 0
		sleep 0.1
	done
	die "the server did not start"
}

make_network()
{
	attach client eth0 192.0.2
	attach server eth1 198.51.100
	echo 1 >/proc/sys/net/ipv4/ip_forward

	ip netns exec server socat -u TCP-LISTEN:5000,fork,reuseaddr /dev/null &
	ip netns exec server socat -u UDP-RECV:5001 /dev/null &
	listening -t 5000
	listening -u 5001
	ip netns exec client ping -qc 1 -w 30 $SERVER >/dev/null

	nft -f - <<-END
	table inet demo {
		counter lost {}
		chain lose {
			counter name lost drop
		}
		chain forward {
			type filter hook forward priority 0
			tcp dport 5000 ip length > 500 numgen inc mod 50 == 25 goto lose
			udp dport 5001 numgen inc mod 10 == 5 goto lose
			icmp type echo-reply numgen inc mod 5 == 2 goto lose
		}
	}
	END
}

# Run in the client. TCP waits for the server to close, so none is in flight.
send_traffic()
{
	head -c 400000 /dev/zero | socat -t 60 - TCP:$SERVER:5000
	socat -u -b 200 /dev/zero,readbytes=20000 UDP:$SERVER:5001,sourceport=4000
	ping -qc 20 -i 0.05 -W 1 $SERVER >/dev/null
}

run_demo()
{
	local status=0

	printf '\nSending TCP, UDP and ping through a lossy firewall.\n\n'
	printf '# pktdiff watch -- traffic\n'
	pktdiff watch -- traffic || status=$?
	[ $status = 1 ] || die "pktdiff should have found a loss"

	nft list counter inet demo lost | awk '$1 == "packets" {
		print "\nThe firewall itself counted " $2 " dropped packets." }'
}

run_shell()
{
	cat <<-END

	This throwaway guest routes between the namespaces "client", on eth0, and
	"server", on eth1. Its firewall loses some packets. Try:

	    pktdiff watch -- traffic
	    nft list ruleset
	    ip netns exec client ping $SERVER

	"exit" ends it.

	END
	PS1='router# ' exec bash --norc
}

if [ "${1:-}" = traffic ]; then
	send_traffic
	exit
fi
[ -n "${PKTDIFF_GUEST:-}" ] || die "this rewires the network; run make demo"

commands=$(mktemp -d)
PATH=$commands:$PATH
printf '#!/bin/bash\nexec ip netns exec client %q traffic\n' \
	"$TOP/scripts/demo.sh" >"$commands/traffic"
chmod +x "$commands/traffic"

make_network
"run_${1:-demo}"
