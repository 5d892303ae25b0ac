# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for pktdiff(8). Commands and options are read from --help, so
# they are always those of the installed program.

_pktdiff_offer()
{
	local word

	for word; do
		[[ $word = "$cur"* ]] && COMPREPLY+=("$word")
	done
}

_pktdiff_commands()
{
	"$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# Prints "--name VALUE" or "--name", one a line.
_pktdiff_options()
{
	"$program" "$1" --help 2>/dev/null |
		sed -n 's/^  \(-[-a-z0-9]*\( [^ ][^ ]*\)\{0,1\}\).*/\1/p'
}

_pktdiff_monitors()
{
	local path

	for path in /proc/net/pktdiff/*/stats; do
		path=${path%/stats}
		[ -d "$path" ] && _pktdiff_offer "${path##*/}"
	done
}

# The argument is a word to offer beside the interfaces, if any.
_pktdiff_sources()
{
	local netns=() prefix='' name

	[[ $cur != ssh:* ]] || return 0
	if [[ $cur = *:* ]]; then
		_pktdiff_offer "${cur%:*}":{in,out}
		__ltrim_colon_completions "$cur"
		return
	fi
	[[ $cur = */* ]] && netns=(-n "${cur%%/*}") prefix=${cur%%/*}/
	[[ $cur = *+* ]] && prefix=${cur%+*}+
	[[ $1 && $cur != *+* ]] && _pktdiff_offer "$prefix$1"
	while read -r name _; do
		_pktdiff_offer "$prefix${name%@*}"
	done < <(PATH=$PATH:/sbin ip "${netns[@]}" -brief link 2>/dev/null)
	for name in /run/netns/*; do
		[[ -e $name && ! $prefix ]] && _pktdiff_offer "${name##*/}/"
	done
	[[ ${COMPREPLY[*]} != */ ]] || compopt -o nospace 2>/dev/null
}

# The argument is the value's name in --help.
_pktdiff_value()
{
	local choices

	case $1 in
	FILE) _filedir ;;
	STREAM) _pktdiff_offer {A..H} unmatched ;;
	D\|none) _pktdiff_offer none ;;
	[a-z]*)
		IFS='|,' read -ra choices <<<"$1"
		[[ $1 = *,* ]] && choices+=("$1")
		_pktdiff_offer "${choices[@]}"
		;;
	esac
}

_pktdiff_operand()
{
	case $1:$2 in
	diff:* | render:0) _filedir ;;
	watch:0 | start:1) _pktdiff_sources any ;;
	watch:* | start:[2-9]) _pktdiff_sources '' ;;
	start:0 | list:* | metrics:* | agent:*) ;;
	*:0) _pktdiff_monitors ;;
	esac
}

_pktdiff()
{
	local cur prev words cword program=$1 operands=0 i name value
	local -A values=()

	_init_completion -n : || return
	if ((cword == 1)); then
		for name in $(_pktdiff_commands) --help --version; do
			_pktdiff_offer "$name"
		done
		return
	fi
	while read -r name value; do
		values[$name]=$value
	done < <(_pktdiff_options "${words[1]}")

	for ((i = 2; i < cword; i++)); do
		if [[ ${words[1]} = watch && ${words[i]} = -- ]]; then
			# It counts in COMP_WORDS, which splits at colons.
			while [[ ${COMP_WORDS[i]} != -- ]]; do
				i=$((i + 1))
			done
			_command_offset $((i + 1))
			return
		elif [[ ${words[i]} != -?* ]]; then
			operands=$((operands + 1))
		elif [[ ${values[${words[i]}]} ]]; then
			i=$((i + 1))
		fi
	done
	if ((i > cword)); then
		_pktdiff_value "${values[$prev]}"
	elif [[ $cur = -* ]]; then
		_pktdiff_offer "${!values[@]}"
	else
		_pktdiff_operand "${words[1]}" $operands
	fi
}

complete -F _pktdiff pktdiff
