# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034 # shared with lib.sh and the tests
# For the tests of what is lost, and not merely missing. Source it after lib.sh.

# start_bare NAME [SOURCE...]: a monitor with no option, not even --max-delay.
start_bare()
{
	"${via[@]}" "$PKTDIFF" start "$@" >/dev/null
}

# expect_split LOST ELSEWHERE: with no blind spot.
expect_split()
{
	local missing

	[[ $1$2 != *none* ]] || fail "no packet was counted: $*"
	missing=$(($1 + $2))
	expect lost = "$1" elsewhere = "$2" missing = $missing
	expect_all unverified = 0 skipped = 0 overflow = 0
	expect status = $((missing > 0))
}

# expect_lost COUNT: of a whole machine, where nothing is elsewhere.
expect_lost()
{
	expect_split "$1" 0
	expect A.seen -gt 0
}

# expect_rule COUNT "FAMILY TABLE CHAIN" HANDLE [COMMENT [TEXT]]: one entry. HANDLE
# is null for a policy, and TEXT a regular expression.
expect_rule()
{
	local found total family table chain kind=rule

	read -r family table chain <<<"$2"
	[ "$3" != null ] || kind=policy
	causes_with kind $kind rule.family "$family" rule.table "$table" \
		rule.chain "$chain" rule.handle "$3"
	check "$2 $3" "$total in ${#found[@]}" = "$1 in 1"
	expect "${found[0]}.rule.comment" = "${4:-null}" \
		"${found[0]}.rule.text" '~' "${5:-^null$}"
}

# recognised WORD: by the last report.
recognised()
{
	local i

	for ((i = 0; i < ${report[recognised.length]}; i++)); do
		[ "${report[recognised.$i]}" != "$1" ] || return 0
	done
	return 1
}

# add_host L DEVICE: after a topology is built, one more neighbour of r1. It is
# called hL, and has 10.0.L.2 and 2001:db8:L::2. Not a packet is sent to it.
add_host()
{
	local mac=02:00:00:00:0$1

	namespaces=("h$1")
	script=([r1]="netns add h$1"$'\n' [h$1]='')
	add_link "$1" r1 "$2" "h$1" eth0
	add_end r1 "$2" "10.0.$1" "2001:db8:$1" 1 "$mac:02"
	add_end "h$1" eth0 "10.0.$1" "2001:db8:$1" 2 "$mac:01" "${TO_ANY[@]}"
	build
	poll links_are_up
	poll at "h$1" links_are_up
}

# wireguard_end DEVICE 1|2 PORT PEER ALLOWED: the two ends have fixed keys.
wireguard_end()
{
	local private=(
		[1]=QUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUE=
		[2]=QkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJCQkI=
	) public=(
		[1]=ehpOcJvwhaxJSroEabmx7aCrH3ixaqu3n/7akGI+hSI=
		[2]=EyxEK+AQ+9V+cmAzKKp25x/MwVA6riGTJ9FNnJmT9HI=
	) peer=$4

	[[ $peer != *:* ]] || peer="[$peer]"
	"${via[@]}" wg set "$1" listen-port "$3" private-key /dev/stdin \
		peer "${public[3 - $2]}" endpoint "$peer:$3" allowed-ips "$5" \
		<<<"${private[$2]}"
}

# add_sa NAMESPACE FROM TO: for an ESP tunnel in that direction.
add_sa()
{
	local key=0x000102030405060708090a0b0c0d0e0f10111213

	script[$1]+="xfrm state add src $2 dst $3 proto esp spi 256 mode tunnel \
		flag af-unspec aead rfc4106(gcm(aes)) $key 128"$'\n'
}

# add_policy NAMESPACE DIRECTION SELECTOR FROM TO
add_policy()
{
	script[$1]+="xfrm policy add $3 dir $2 \
		tmpl src $4 dst $5 proto esp mode tunnel"$'\n'
}

# add_ipsec NAMESPACE NEAR FAR ADDRESS...: what r1 exchanges with those addresses
# of that neighbour goes through an ESP tunnel, whose end in r1 is NEAR.
add_ipsec()
{
	local ns=$1 near=$2 far=$3 end address

	for end in r1 "$ns"; do
		add_sa "$end" "$near" "$far"
		add_sa "$end" "$far" "$near"
	done
	for address in "${@:4}"; do
		add_policy r1 out "dst $address" "$near" "$far"
		add_policy r1 in "src $address" "$far" "$near"
		add_policy r1 fwd "src $address" "$far" "$near"
		add_policy "$ns" out "src $address" "$far" "$near"
		add_policy "$ns" in "dst $address" "$near" "$far"
	done
}

# The rest put a tunnel between a router's eth1 and the server, and lead to the
# server's address FAR through it.
FAR=203.0.113.2

# add_tunnel NAMESPACE 1|2 TYPE...
add_tunnel()
{
	script[$1]+="link add tun0 mtu 1400 type ${*:3}
		link set tun0 addrgenmode none
		link set tun0 up
		address add 203.0.113.$2/24 dev tun0
	"
	[ "$2" = 1 ] || script[$1]+="route add ${CLIENT[4]} via 203.0.113.1"$'\n'
}

vxlan_gateway()
{
	local type="vxlan id 1 dstport 4789 remote" mac=02:00:00:00:09:0

	namespaces=(server) script=()
	add_tunnel r1 1 "$type" "${SERVER[4]}"
	add_tunnel server 2 "$type" 198.51.100.1
	script[r1]+="link set tun0 address ${mac}1
		neighbour add $FAR lladdr ${mac}2 dev tun0"
	script[server]+="link set tun0 address ${mac}2
		neighbour add 203.0.113.1 lladdr ${mac}1 dev tun0"
	build
	poll reachable $FAR
}

wireguard_gateway()
{
	namespaces=(server) script=()
	add_tunnel r1 1 wireguard
	add_tunnel server 2 wireguard
	build
	wireguard_end tun0 1 51820 "${SERVER[4]}" $FAR
	at server wireguard_end tun0 2 51820 198.51.100.1 0.0.0.0/0
	poll reachable $FAR
}

# The small MSS spares the router a packet that is too big, and truly lost.
ipsec_gateway()
{
	namespaces=(server)
	script=(
		[r1]="route add $FAR via ${SERVER[4]}"$'\n'
		[server]="address add $FAR dev eth0
			route add ${CLIENT[4]} via 198.51.100.1 src $FAR \
				advmss 1300
		"
	)
	add_ipsec server 198.51.100.1 "${SERVER[4]}" $FAR
	build
	poll reachable $FAR
}
