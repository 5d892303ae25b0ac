# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034 # shared with lib.sh and the test
# shellcheck disable=SC2004 # script, from topology.sh, is associative
# A random network around r1. Source it after machine.sh.
#
#  client ==== side 1 ==== r1 ==== side 2 ==== server
#
# Each side is a stack of devices, which the neighbour mirrors. From the bottom:
#
#	a veth, or a bond of two
#	up to two of a VLAN, a bridge and a macvlan    10.0.S.0/24  fd00:S::/64
#	perhaps a tunnel, WireGuard or IPsec           the hosts' usual addresses
#
# r1 routes between the tops, or bridges them. A macvlan of side 2 may be moved
# to the namespace "guest".

HOST=([1]=client [2]=server)
NET4=([1]=192.0.2 [2]=198.51.100) NET6=([1]=2001:db8:c [2]=2001:db8:5)
VIRTUAL=([4]=203.0.113.1 [6]=2001:db8:99::1)

# The flowtable leaves SLOW alone.
SLOW=6000 FAST=5001

# pick VARIABLE WORD...: $RANDOM's sequence differs between versions of bash.
pick()
{
	local words=("${@:2}") x=$((++state))

	for _ in 1 2 3; do
		x=$(((x ^ x >> 16) * 0x45d9f3b & 0xffffffff))
	done
	printf -v "$1" %s "${words[(x >> 16) % ${#words[@]}]}"
}

seed()
{
	state=$(($1 << 8 & 0xffffffff))
}

# plan_side S
plan_side()
{
	local ethernet=(vxlan vxlan-7777 geneve gretap)

	pick "bond[$1]" '' '' '' active-backup balance-xor
	pick "outer[$1]" 4 6
	if [ "$role" = switch ]; then
		pick "overlay[$1]" '' '' '' "${ethernet[@]}"
	else
		pick "overlay[$1]" '' '' '' '' '' '' "${ethernet[@]}" gre ipip \
			sit wireguard wireguard ipsec ipsec
	fi
	if [[ $role = switch && -z ${overlay[$1]} ]]; then
		pick "layers[$1]" '' vlan
	else
		pick "layers[$1]" '' '' '' vlan bridge macvlan "vlan bridge" \
			"bridge vlan" "vlan macvlan" "macvlan vlan" "bridge macvlan"
	fi
	[ "${overlay[$1]}" != ipip ] || versions=(4) outer[$1]=4
}

plan_network()
{
	versions=(4 6) nat='' vrf='' flowtable='' guest=''
	pick role router router router router router switch
	plan_side 1
	plan_side 2
	pick ingress '' '' filter ifb
	# Neither a bridge's port nor a macvlan would let a guest's frames in.
	[[ $role/${overlay[2]} = switch/ || ${layers[2]} = "macvlan vlan" ]] ||
		pick guest '' '' guest
	[ "$role" = router ] || return 0

	pick nat '' '' masquerade dnat "dnat masquerade" ipvs
	[[ $nat/${overlay[2]} != ipvs/ipsec ]] || nat=dnat
	[[ $nat = ipvs || ${overlay[*]} = *ipsec* ]] || pick vrf '' '' red
	[ -n "$vrf" ] || pick flowtable '' '' flowtable
}

# add_device NAME ARG...: on top of the stack that add_stack is making.
add_device()
{
	script[$ns]+="link add $*"$'\n'
	top=$1
	devices+=("$1")
}

add_overlay()
{
	local near=10.0.$side.$end far=10.0.$side.$((3 - end)) six='' type

	if [ "${outer[side]}" = 6 ]; then
		near=fd00:$side::$end far=fd00:$side::$((3 - end)) six=ip6
	fi
	case ${overlay[side]}/$six in
	/* | ipsec/*) return ;;
	vxlan/*) type="vxlan id $side dstport 4789 local $near remote $far" ;;
	vxlan-7777/*) type="vxlan id $side dstport 7777 local $near remote $far" ;;
	geneve/*) type="geneve id $side remote $far" ;;
	gre*) type="$six${overlay[side]} key $side local $near remote $far" ;;
	ipip/ | sit/) type="${overlay[side]} mode any local $near remote $far" ;;
	sit/ip6) type="ip6tnl mode any local $near remote $far" ;;
	wireguard/*) type=wireguard ;;
	esac
	add_device "tun$side" type "$type"
	script[$ns]+="link set $top mtu 1400 up"$'\n'
}

# add_addresses DEVICE NET4 NET6 HOST
add_addresses()
{
	script[$ns]+="address add $2.$4/24 dev $1
		address add $3::$4/64 dev $1 nodad
	"
}

# add_stack S END: end 1 is r1's, of which stack[S] then lists the devices.
add_stack()
{
	local side=$1 end=$2 ns=r1 top=eth$1 devices=("eth$1") layer link

	[ "$end" = 1 ] || ns=${HOST[side]}
	if [ -n "${bond[side]}" ]; then
		add_device "bond$side" type bond mode "${bond[side]}" \
			xmit_hash_policy layer3+4
		script[$ns]+="link set eth$side master $top
			link set spare$side master $top
		"
		# Either member may carry a packet, so faults go above them.
		[ "${bond[side]}" = active-backup ] || devices=("$top")
	fi
	script[$ns]+="link set $top up"$'\n'
	for layer in ${layers[side]}; do
		link=$top
		case $layer in
		vlan) add_device "vlan$side" link "$link" type vlan id "1$side" ;;
		macvlan) add_device "mac$side" link "$link" type macvlan mode bridge ;;
		bridge)
			add_device "br$side" type bridge
			script[$ns]+="link set $link master $top"$'\n'
			;;
		esac
		script[$ns]+="link set $top up"$'\n'
	done
	link=$top
	if [ "$end" = 1 ]; then
		underlay[side]=${devices[*]}
	fi
	add_overlay

	if [ "$end" = 1 ]; then
		stack[side]=${devices[*]}
		[ -z "$vrf" ] || script[r1]+="link set $top master $vrf"$'\n'
		if [ "$role" = switch ]; then
			script[r1]+="link set $top master switch"$'\n'
			top=switch
		fi
	fi
	add_addresses "$link" "10.0.$side" "fd00:$side" "$end"
	add_routes
}

add_routes()
{
	local v here there gateway any=([4]=0.0.0.0/0 [6]=::/0)

	here=([4]=${NET4[side]}.$end [6]=${NET6[side]}::$end)
	there=([4]=${NET4[side]}.$((3 - end)) [6]=${NET6[side]}::$((3 - end)))
	gateway=([4]="via ${there[4]}" [6]="via ${there[6]}")
	if [ "${overlay[side]}" = ipsec ]; then
		gateway=([4]="via 10.0.$side.$((3 - end))"
			[6]="via fd00:$side::$((3 - end))")
		script[$ns]+="address add ${here[4]} dev $top
			address add ${here[6]} dev $top nodad
		"
	else
		add_addresses "$top" "${NET4[side]}" "${NET6[side]}" "$end"
	fi
	[ "$role" = router ] || gateway=([4]='' [6]='')

	for v in 4 6; do
		set -- "${gateway[v]} dev $top src ${here[v]}"
		# The small MSS leaves room for a tunnel on either side.
		if [ "$end" = 2 ]; then
			script[$ns]+="route add ${any[v]} $1 advmss 1200"$'\n'
		elif [ "${overlay[side]}" = ipsec ]; then
			script[$ns]+="route add ${there[v]} $1 advmss 1200"$'\n'
		fi
	done
}

# add_side S
add_side()
{
	local host=${HOST[$1]} ends=("10.0.$1.1" "10.0.$1.2") name

	for name in eth ${bond[$1]:+spare}; do
		script[r1]+="link add $name$1 type veth peer $name$1 netns $host"$'\n'
	done
	add_stack "$1" 1
	add_stack "$1" 2
	[ "${outer[$1]}" = 4 ] || ends=("fd00:$1::1" "fd00:$1::2")
	near[$1]=${ends[0]} far[$1]=${ends[1]}
	[ "${overlay[$1]}" != ipsec ] ||
		add_ipsec "$host" "${ends[@]}" "${NET4[$1]}.2" "${NET6[$1]}::2"
}

add_guest()
{
	local ns=guest

	script[r1]+="link add guest link ${underlay[2]##* } netns guest \
		type macvlan mode bridge"$'\n'
	script[guest]+=$'link set guest up\n'
	add_addresses guest 10.0.2 fd00:2 3
}

add_nat()
{
	local v protocol port four=masquerade six=masquerade

	# Masquerade would choose an address that the tunnel does not serve.
	if [ "${overlay[2]}" = ipsec ]; then
		four="snat to ${NET4[2]}.1" six="snat to ${NET6[2]}::1"
	fi
	if [[ $nat = *masquerade ]]; then
		nft+="chain snat_chain { type nat hook postrouting priority 100
			ip saddr ${CLIENT[4]} ip daddr ${SERVER[4]} $four
			ip6 saddr ${CLIENT[6]} ip6 daddr ${SERVER[6]} $six
		}
		"
	fi
	if [[ $nat = dnat* ]]; then
		nft+="chain dnat_chain { type nat hook prerouting priority -100
			ip daddr ${VIRTUAL[4]} dnat ip to ${SERVER[4]}
			ip6 daddr ${VIRTUAL[6]} dnat ip6 to ${SERVER[6]}
		}
		"
	fi
	[ "$nat" = ipvs ] || return 0
	batch r1 <<-END
		address add ${VIRTUAL[4]} dev lo
		address add ${VIRTUAL[6]} dev lo nodad
	END
	for protocol in -t -u; do
		for port in $SLOW $FAST; do
			for v in "${VIRTUAL[4]} ${SERVER[4]}" \
				"[${VIRTUAL[6]}] [${SERVER[6]}]"; do
				echo "-A $protocol ${v% *}:$port -s rr"
				echo "-a $protocol ${v% *}:$port -r ${v#* }:$port -m"
			done
		done
	done >services
	ipvsadm -R <services
}

add_flowtable()
{
	local ports="${stack[*]}"

	nft+="flowtable fast { hook ingress priority 10
		devices = { ${ports// /, } }
	}
	chain offload_chain { type filter hook forward priority 10
		th sport $SLOW accept
		th dport != $SLOW flow add @fast
	}
	"
}

# On the lowest device of side 1.
add_ingress()
{
	local device=${stack[1]%% *} action=pass

	if [ "$ingress" = ifb ]; then
		action="mirred egress redirect dev ifb1"
		ip link add ifb1 up type ifb
		tc+=$'qdisc add dev ifb1 root pfifo limit 1000\n'
	fi
	tc+="qdisc add dev $device clsact
		filter add dev $device ingress prio 9 matchall action $action
	"
}

# Neighbours are resolved as on any network, so ARP and ND pass too. What is for
# tc and for the nftables table "inet net" is left in $tc and $nft.
build_network()
{
	local settings=(net/ipv6/conf/default/accept_dad=0
		net/ipv4/conf/all/arp_ignore=1) name side

	nft='' tc=''
	namespaces=(client server ${guest:+guest})
	set_sysctl "${settings[@]}" net/ipv4/ip_forward=1 \
		net/ipv6/conf/all/forwarding=1
	script[r1]="netns attach r1 $$"$'\nlink set lo up\n'
	for name in "${namespaces[@]}"; do
		script[r1]+="netns add $name
			netns exec $name sysctl -qw ${settings[*]}
		"
		script[$name]=$'link set lo up\n'
	done
	[ -z "$vrf" ] || script[r1]+="link add $vrf up type vrf table 10"$'\n'
	[ "$role" = router ] || script[r1]+=$'link add switch up type bridge\n'
	add_side 1
	add_side 2
	[ -z "$guest" ] || add_guest
	build

	for side in 1 2; do
		[ "${overlay[side]}" = wireguard ] || continue
		wireguard_end tun$side 1 5182$side "${far[side]}" 0.0.0.0/0,::/0
		at "${HOST[side]}" wireguard_end tun$side 2 5182$side \
			"${near[side]}" 0.0.0.0/0,::/0
	done
	add_nat
	[ -z "$flowtable" ] || add_flowtable
	[ -z "$ingress" ] || add_ingress
}

describe_network()
{
	local side

	echo "a $role for IP ${versions[*]}," \
		"with: $nat ${vrf:+vrf} $flowtable $guest ${ingress:+tc-$ingress}"
	for side in 1 2; do
		echo "to the ${HOST[side]}: veth ${bond[side]} ${layers[side]}" \
			"${overlay[side]:+${overlay[side]} over IPv${outer[side]}}"
	done
}
