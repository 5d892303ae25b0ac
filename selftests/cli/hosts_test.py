#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""ssh:// sources: what ssh is given, and each way of not reaching an agent."""
import os
import subprocess
from pathlib import Path

from ktap import PKTDIFF, main, refused

WATCH = ("watch", "--backend", "socket", "ssh://one/eth0", "ssh://two/eth0")


def mock_ssh(text):
    """An environment whose ssh is this script, and so reaches no host."""
    Path("ssh").write_text(f"#!/bin/sh\n{text}\n")
    os.chmod("ssh", 0o755)
    return os.environ | {"PATH": f"{os.getcwd()}:{os.environ['PATH']}"}


def arguments(source, *options):
    env = mock_ssh('printf "%s\\n" "$@" >arguments')
    refused(["did not start"], "watch", source, WATCH[-1], *options, env=env)
    return Path("arguments").read_text().splitlines()


def test_what_ssh_is_given():
    assert arguments("ssh://host/eth0") == ["-T", "host", "pktdiff", "agent"]
    assert arguments("ssh://me@[2001:db8::1]:2222/eth0", "--remote-command",
                     "sudo pktdiff") == [
        "-T", "-p", "2222", "me@2001:db8::1", "sudo", "pktdiff", "agent"]
    assert arguments("ssh://host/eth0", "--rsh", "ssh -i 'my key'") == [
        "-i", "my key", "host", "pktdiff", "agent"]


def test_an_operand_is_neither_code_nor_an_option():
    assert arguments("ssh://host/$(touch ran);x")[1:] == [
        "host", "pktdiff", "agent"]
    env = mock_ssh("touch ran")
    for host in ("-oProxyCommand=x", "me@-v", "-v@host", "a;b", "a b", "$(x)",
                 "`x`", "[-v]", "[::1", "a@b@c", "a\nb", ""):
        refused(["bad user or host"], "watch", f"ssh://{host}/eth0",
                WATCH[-1], env=env)
    for port in ("0", "65536", "", "-1", "9" * 30):
        refused(["bad port"], "watch", f"ssh://a:{port}/eth0", WATCH[-1],
                env=env)
    refused(["no interface"], "watch", "ssh://host", WATCH[-1], env=env)
    assert not os.path.exists("ran")


def test_each_failure_takes_one_line():
    wait = "; cat >/dev/null"
    for script, words in [
            ("echo 'Permission denied (publickey).' >&2; exit 255",
             ["cannot connect", "publickey"]),
            ("exec sh -c no-such-pktdiff", ["not found", "--remote-command"]),
            ("echo \"pktdiff: unknown command 'agent'\" >&2; exit 2",
             ["too old"]),
            ("printf 'Welcome\\033[2J\\n'" + wait,
             [r"Welcome\x1b[2J", "standard output"]),
            ("echo pktdiff agent 999" + wait, ["protocol version 999"]),
            ("printf 'pktdiff agent 1\\n\\0\\1\\0\\0x'" + wait, ["malformed"]),
            ("printf 'pktdiff agent 1\\n\\0\\377\\377\\377'" + wait, ["4 MiB"]),
            ("echo pktdiff agent 1", ["connection ended"])]:
        # Only the first host fails, as the second may be started meanwhile.
        env = mock_ssh(f'[ "$2" = one ] || exec cat 3>&1 >/dev/null\n{script}')
        refused(["one: ", *words], *WATCH, env=env)


def test_a_missing_command_here_is_not_blamed_on_the_other_host():
    refused(["no-such-rsh", "on this machine"], *WATCH, "--rsh", "no-such-rsh")
    refused(["cannot run ssh", "on this machine"], *WATCH,
            env={**os.environ, "PATH": "/nonexistent"})


def test_the_agent_refuses_strangers():
    for said, word in [(b"GET / HTTP/1.0\n", b"not pktdiff's protocol"),
                       (b"pktdiff watch 999\n", b"another protocol"),
                       (b"pktdiff watch 1\n\2\0\0\0", b"malformed")]:
        with subprocess.Popen([PKTDIFF, "agent"], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as agent:
            agent.stdin.write(said)
            agent.stdin.flush()
            assert agent.wait(timeout=300) == 2
            assert word in agent.stderr.read()
            assert agent.stdout.readline() == b"pktdiff agent 1\n"


def test_options_must_have_a_use():
    refused(["--rsh", "ssh://"], "watch", "a", "b", "--rsh", "x")
    refused(["whole machine"], "watch", "--backend", "socket")
    refused(["only pktdiff watch"], "start", "m", "lo", "ssh://host/eth0")


main(globals())
