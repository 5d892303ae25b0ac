# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # cases.sh sets via
# Networks to test on, and traffic to send through them.
#
# The case itself runs in r1, so "eth0" is that namespace's. Links are veth
# pairs with fixed neighbours and no link-local addresses: once they are up,
# they carry only what the test sends and a few MLD reports.

# The hosts' addresses in every topology, by IP version.
CLIENT=([4]=192.0.2.2 [6]=2001:db8:c::2)
SERVER=([4]=198.51.100.2 [6]=2001:db8:5::2)

# flow PROTO 4|6 out|back [SPORT [DPORT]]: as reports print it.
flow()
{
	local from=${CLIENT[$2]} to=${SERVER[$2]}

	[ "$2" = 4 ] || from="[$from]" to="[$to]"
	if [ "$3" = out ]; then
		echo "$1 $from:${4:-4000} > $to:${5:-5001}"
	else
		echo "$1 $to:${4:-4000} > $from:${5:-5001}"
	fi
}

# batch NAMESPACE: run the ip commands on standard input there.
batch()
{
	if [ "$1" = r1 ]; then
		ip -batch -
	else
		ip -n "$1" -batch -
	fi
}

# set_sysctl net/PATH=VALUE...
set_sysctl()
{
	local setting

	if [ ${#via[@]} != 0 ]; then
		"${via[@]}" sysctl -qw "$@"
		return
	fi
	for setting; do
		echo "${setting#*=}" >"/proc/sys/${setting%%=*}"
	done
}

# It would be off for a real machine's other users too, and 7.3 has no switch.
may_turn_ftrace_off()
{
	[[ ${PKTDIFF_GUEST:-newest} != newest* ]]
}

# It is refused for a moment after the last monitor has stopped.
turn_ftrace_off()
{
	poll sh -c 'echo 0 2>/dev/null >/proc/sys/kernel/ftrace_enabled'
	defer sysctl -qw kernel.ftrace_enabled=1
}

# The rest of these add to script[NAMESPACE], which build runs. Link number L
# has ends 1 and 2, with the MAC addresses 02:00:00:00:0L:01 and :02.
declare -A script
namespaces=() MTU=1500
MOCK=() # set for the links that are of driver/mocknic.c, and not veth

add_namespaces()
{
	# Have the MLD reports over with before a test counts anything.
	local hurry=net/ipv6/conf/default/mldv2_unsolicited_report_interval=1 name

	set_sysctl $hurry
	script[r1]="netns attach r1 $$"$'\nlink set lo up\n'
	namespaces=("$@")
	for name; do
		script[r1]+="netns add $name"$'\n'
		script[r1]+="netns exec $name sysctl -qw $hurry"$'\n'
		script[$name]=$'link set lo up\n'
	done
}

# add_link L NAMESPACE DEVICE NAMESPACE DEVICE: the first is built first.
add_link()
{
	local mac=02:00:00:00:0$1
	local one="address $mac:01 mtu $MTU" two="netns $4 address $mac:02 mtu $MTU"

	if [ -v "MOCK[$1]" ]; then
		script[$2]+="link add $3 $one type mocknic"$'\n'
		script[$2]+="link add far$1 $two type mocknic"$'\n'
		script[$4]+="link set far$1 name $5"$'\n'
	else
		script[$2]+="link add $3 $one type veth peer $5 $two"$'\n'
	fi
	script[$2]+="link set $3 addrgenmode none"$'\n'"link set $3 up"$'\n'
	script[$4]+="link set $5 addrgenmode none"$'\n'"link set $5 up"$'\n'
}

# add_end NAMESPACE DEVICE NET4 NET6 HOST PEER_MAC [4|6 DESTINATION]...
# The peer is the other of hosts 1 and 2, and the gateway to each DESTINATION.
add_end()
{
	local ns=$1 dev=$2 peer=([4]="$3.$((3 - $5))" [6]="$4::$((3 - $5))")

	script[$ns]+="address add $3.$5/24 dev $dev
		address add $4::$5/64 dev $dev nodad
		neighbour add ${peer[4]} lladdr $6 dev $dev
		neighbour add ${peer[6]} lladdr $6 dev $dev
	"
	shift 6
	while [ $# -gt 0 ]; do
		script[$ns]+="route add $2 via ${peer[$1]} dev $dev onlink"$'\n'
		shift 2
	done
}

build()
{
	local name

	for name in r1 "${namespaces[@]}"; do
		batch "$name" <<<"${script[$name]}"
	done
}

# reachable ADDRESS: from the client.
reachable()
{
	at client ping -qnc 1 -W 0.2 "$1" >/dev/null 2>&1
}

TO_CLIENT=(4 192.0.2.0/24 6 2001:db8:c::/64)
TO_SERVER=(4 198.51.100.0/24 6 2001:db8:5::/64)
TO_ANY=(4 0.0.0.0/0 6 ::/0)

# chain N: that many routers.
#
#  client           r1                  r2       ...   rN             server
#    eth0 ---- eth0    eth1 ------ eth0    eth1 ...       eth1 ---- eth0
#      .2      .1        .1        .2                       .1      .2
#    192.0.2.0/24        10.0.1.0/24                      198.51.100.0/24
#   2001:db8:c::/64    2001:db8:1::/64                    2001:db8:5::/64
chain()
{
	local last=$1 mac=02:00:00:00:0 routers=() behind=() i forward=(
		net/ipv4/ip_forward=1 net/ipv6/conf/all/forwarding=1
	)

	for ((i = 2; i <= last; i++)); do
		routers+=("r$i")
	done
	add_namespaces "${routers[@]}" client server
	add_link 0 r1 eth0 client eth0
	add_end r1 eth0 192.0.2 2001:db8:c 1 "${mac}0:02"
	add_end client eth0 192.0.2 2001:db8:c 2 "${mac}0:01" "${TO_ANY[@]}"
	for ((i = 1; i < last; i++)); do
		add_link $i r$i eth1 r$((i + 1)) eth0
		add_end r$i eth1 10.0.$i 2001:db8:$i 1 "$mac$i:02" \
			"${TO_ANY[@]}"
		add_end r$((i + 1)) eth0 10.0.$i 2001:db8:$i 2 "$mac$i:01" \
			"${TO_CLIENT[@]}" "${behind[@]}"
		behind+=(4 "10.0.$i.0/24" 6 "2001:db8:$i::/64")
	done
	add_link $i r$i eth1 server eth0
	add_end r$i eth1 198.51.100 2001:db8:5 1 "$mac$i:02"
	add_end server eth0 198.51.100 2001:db8:5 2 "$mac$i:01" "${TO_ANY[@]}"
	build

	set_sysctl "${forward[@]}"
	for i in "${routers[@]}"; do
		at "$i" set_sysctl "${forward[@]}"
	done
	poll reachable "${SERVER[6]}"
}

#  client           r1              server
#    eth0 ---- eth0    eth1 ---- eth0
router()
{
	chain 1
}

# The hosts keep their addresses, and reach each other directly.
#
#  client             r1                server
#    eth0 ---- eth0 - br0 - eth1 ---- eth0
bridged()
{
	add_namespaces client server
	add_link 0 r1 eth0 client eth0
	add_link 1 r1 eth1 server eth0
	add_end client eth0 192.0.2 2001:db8:c 2 02:00:00:00:01:02 \
		"${TO_SERVER[@]}"
	add_end server eth0 198.51.100 2001:db8:5 2 02:00:00:00:00:02 \
		"${TO_CLIENT[@]}"
	script[r1]+="link add br0 type bridge mcast_snooping 0
		link set br0 addrgenmode none
		link set eth0 master br0
		link set eth1 master br0
		link set br0 up"
	build
	poll reachable "${SERVER[6]}"
}

# mirror [N]: a switch's mirror ports, two by default. Nothing has an address.
#
#  switch          r1
#    eth0 ---> eth0
#    eth1 ---> eth1
# shellcheck disable=SC2120 # they are optional
mirror()
{
	local i

	add_namespaces switch
	for ((i = 0; i < ${1:-2}; i++)); do
		add_link $i r1 eth$i switch eth$i
	done
	build
	poll links_are_up
	poll at switch links_are_up
}

links_are_up()
{
	[[ $("${via[@]}" ip -brief link show up) != *DOWN* ]]
}

# load_bpf KIND [DEVICE]: see pin_bpf.c. It is pinned as $BPF.
BPF=/sys/fs/bpf/program
load_bpf()
{
	mount -n -t bpf bpf "${BPF%/*}"
	pin_bpf $BPF "$@"
}

# Make a device's aggregates into wire packets before they leave it.
no_offload()
{
	"${via[@]}" ethtool -K "$1" tx off sg off tso off gso off \
		tx-udp-segmentation off >/dev/null
}

# enable_gro NAMESPACE [FEATURES]: on its eth0, which then holds packets back
# for long enough that an emulated CPU merges some.
enable_gro()
{
	ip netns exec "$1" sh -ec "ethtool -K eth0 gro on ${2:-} >/dev/null
		echo 2000000 >/sys/class/net/eth0/gro_flush_timeout"
}

# send ARG...: run traffic (see traffic.c). Sets sent and received, as of the
# first job.
send()
{
	traffic "$@" >.traffic
	read_totals .traffic
}

# shellcheck disable=SC2034 # for the tests
read_totals()
{
	read -r _ sent _ received <"$1"
}

# stream ARG...: send in the background, from now until end_stream.
stream()
{
	traffic "$@" count=100000000 "seconds=$((PATIENCE * 5))" ready=.ready \
		>.stream &
	streamer=$!
	poll test -e .ready
}

end_stream()
{
	kill "$streamer"
	wait "$streamer"
	rm .ready
	read_totals .stream
}

# pings ADDRESS COUNT [OPTION...]: from the client; they need not be answered.
pings()
{
	at client ping -qn -i 0.002 -W 0.2 -c "$2" "${@:3}" "$1" || [ $? = 1 ]
}

# exchange [OPTION=VALUE...]: TCP, and UDP each way, over both IP versions.
# shellcheck disable=SC2120 # they are optional
exchange()
{
	send udp client server "${SERVER[4]}" "$@" + \
		udp client server "${SERVER[6]}" "$@" + \
		udp server client "${CLIENT[4]}" "$@" + \
		udp server client "${CLIENT[6]}" "$@" + \
		tcp client server "${SERVER[4]}" sport=0 + \
		tcp client server "${SERVER[6]}" sport=0
}

# flood [OPTION=VALUE...]: from two CPUs. All of it must arrive, undamaged.
# shellcheck disable=SC2120 # they are optional
flood()
{
	traffic udp client server "${SERVER[4]}" cpu=0 wait=all count=200 \
		segs=40 "$@" >/dev/null &
	send udp client server "${SERVER[6]}" cpu=1 wait=all count=3000 \
		dport=5002 "$@"
	wait $!
}
