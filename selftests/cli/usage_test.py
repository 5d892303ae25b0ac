#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The command line: refusals, and that every option is documented."""
import os
import re
import signal
import subprocess

from ktap import PKTDIFF, TOP, main, refused, run

CLI = f"{TOP}/userspace/cli"
COMMANDS = ("watch diff start stop list show pending events top freq "
            "timeline reset render metrics agent").split()
FLOW = "icmp 192.0.2.2 > 198.51.100.2"


def options_in_source():
    with open(f"{CLI}/option_table.c") as source:
        names = set(re.findall(r'\{ "(-[-a-z0-9]+)"', source.read()))
    assert {"--json", "-r", "--epsilon"} <= names
    return names


def options_in(text):
    return set(re.findall(r"(?<![-\w])(?:--[a-z][-a-z0-9]*|-r\b)", text))


def complete(*words):
    """What bash offers for the last of words."""
    script = """. /usr/share/bash-completion/bash_completion
        . "$0"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*
        COMP_POINT=${#COMP_LINE}
        _pktdiff "$1"
        echo "${COMPREPLY[*]}" """
    return set(subprocess.check_output(
        ["bash", "-c", script, f"{CLI}/pktdiff.bash", PKTDIFF, *words],
        text=True).split())


def test_help_has_every_command_and_option():
    text = run("--help", status=(0,)).stdout
    assert options_in_source() <= options_in(text)
    for command in COMMANDS:
        assert f"\n  {command} " in text
        own = run(command, "--help", status=(0,)).stdout
        assert f"pktdiff {command}" in own.split("Examples:")[1]
        assert max(map(len, (text + own).splitlines())) <= 80, own


def test_the_man_page_has_every_command_and_option():
    done = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0",
         f"{CLI}/pktdiff.8"], capture_output=True, text=True, check=True)
    assert not done.stderr, done.stderr
    entries = "\n".join(re.findall(r"^ {7}(-.*)", done.stdout, re.M))
    assert options_in(entries) == options_in_source() | {"--version"}
    for command in COMMANDS:
        assert re.search(rf"^ {{7}}{command}\b", done.stdout, re.M), command


def test_completion_has_every_command_and_option():
    assert complete("") == {*COMMANDS, "--help", "--version"}
    offered = {command: complete(command, "-") for command in COMMANDS}
    assert set().union(*offered.values()) == options_in_source()
    assert "--whole" in offered["diff"] - offered["watch"]


def test_completion_of_values_and_operands():
    open("one.pcap", "w").close()
    assert complete("watch", "--match", "") == {
        "auto", "packet", "nat", "frame"}
    assert complete("watch", "--table", "") == set()
    assert complete("top", "m", "--of", "u") == {"unmatched"}
    assert complete("top", "-r", "o") == {"one.pcap"}
    assert complete("diff", "--json", "o") == {"one.pcap"}
    assert "lo" in complete("watch", "--table", "9", "l")
    assert "x+lo" in complete("start", "m", "x+l")
    assert complete("start", "l") == set()


def test_version():
    assert re.fullmatch(r"pktdiff \d+\.\d+\.\d+\n", run("--version").stdout)


def test_nothing_is_abbreviated():
    refused(["unknown command", "--help"], "wat")
    refused(["unknown option", "--js"], "diff", "a", "b", "--js")
    refused(["--match", "packet|nat|frame"], "diff", "a", "b", "--match", "n")


def test_operands_are_counted():
    refused(["no command"])
    refused(["two sources"], "watch", "eth0")
    refused(["two sources"], "start", "m", "eth0")
    refused(["limit is 8"], "diff", *"abcdefghi")
    refused(["limit is 8"], "start", "m", *"abcdefghi")
    refused(["limit is 8"], "top", *["-r", "a"] * 9)
    refused(["missing", "NAME"], "show")
    refused(["unexpected", "extra"], "show", "m", "extra")
    refused(["either"], "top")
    refused(["either"], "top", "m", "-r", "a")
    refused(["COMMAND"], "watch", "a", "b", "--")


def test_an_option_must_apply():
    refused(["--whole", "watch", "diff"], "watch", "a", "b", "--whole")
    refused(["--ring", "diff"], "diff", "a", "b", "--ring", "8")
    refused(["--window", "-r"], "top", "m", "--window", "8")
    refused(["--json", "no value"], "list", "--json=1")
    refused(["--table", "needs a value"], "diff", "a", "b", "--table")
    refused(["--json", "--write"], "diff", "a", "b", "--json", "--write", "-")


def test_limits_are_refused_by_name():
    for option, value, word in [
            ("--table", "16777217", "16777216"), ("--table", "0", "range"),
            ("--table", str(2**64 + 5), "16777216"),
            ("--window", "1073741825", "1073741824"),
            ("--max-delay", "61m", "1 hour"), ("--max-delay", "0", "above 0"),
            ("--dedup", "2s", "1s"), ("--sample", "0", "range"),
            ("--epsilon", "2", "1/256"), ("--workers", "65", "64"),
            ("--ignore", "ipid,", "seq"), ("--filter", "port", "pcap-filter")]:
        refused([option, word], "watch", "a", "b", option, value)
    refused(["memory", "--epsilon"], "top", "-r", "a", "--window", str(2**30),
            "--epsilon", "1/1000000000")


def test_bad_queries_are_refused_by_name():
    refused(["--flow"], "freq", "m")
    refused(["--flow", "port"], "freq", "m", "--flow", "udp 1.1.1.1:x > ::1")
    refused(["--recent", "reversed"], "top", "m", "--recent", "9:1")
    refused(["one span"], "top", "m", "--last", "1s", "--recent", "1:2")
    refused(["--step"], "freq", "m", "--flow", FLOW, "--recent", "1:2",
            "--step", "1s")


def test_an_error_is_one_plain_line():
    assert "\033" not in refused([r"a\x0ab\x1b[2J"], "a\nb\033[2J")


def test_lost_output_is_an_error():
    with open("/dev/full", "w") as full:
        refused(["standard output"], "--help", stdout=full)


def test_a_reader_that_has_gone_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    assert not run("--help", stdout=writer, status=(-signal.SIGPIPE,)).stderr


main(globals())
