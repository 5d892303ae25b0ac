# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The live screen, in a tmux of the case's own.

term()
{
	tmux -u -f /dev/null -S tmux.socket "$@"
}

# open_term COLUMNS ROWS [VARIABLE=VALUE...] COMMAND...: "status N" follows it.
open_term()
{
	defer term kill-server
	term new-session -d -x "$1" -y "$2" sh -c \
		'env "$@"; echo "status $?"; exec sleep 600' sh \
		TERM=screen "${@:3}"
}

# shows REGEX: fills "screen", with the escape sequences of colours.
shows()
{
	screen=$(term capture-pane -ep)
	[[ $screen =~ $1 ]]
}
