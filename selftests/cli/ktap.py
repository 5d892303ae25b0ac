# SPDX-License-Identifier: GPL-2.0
"""Runs a file's test_* functions, each in an empty directory, as KTAP."""
import json
import os
import subprocess
import sys
import tempfile
import traceback

PKTDIFF = os.path.abspath(os.environ["PKTDIFF"])
TOP = os.path.abspath(os.path.join(os.path.dirname(__file__), "../.."))


def run(*args, status=(0, 1, 3), **kwargs):
    """pktdiff, which must exit with one of status."""
    kwargs.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run([PKTDIFF, *args], stderr=subprocess.PIPE, text=True,
                          timeout=300, check=False, **kwargs)
    assert done.returncode in status, (args, done.returncode, done.stderr,
                                       done.stdout)
    return done


def document(*args, **kwargs):
    return json.loads(run(*args, "--json", **kwargs).stdout)


def refused(words, *args, **kwargs):
    """Status 2, no output, and one line that has each of words."""
    done = run(*args, status=(2,), **kwargs)
    assert not done.stdout, done.stdout
    assert done.stderr.count("\n") == 1, done.stderr
    for word in words:
        assert word in done.stderr, (word, done.stderr)
    return done.stderr


def main(names):
    tests = [test for name, test in names.items() if name.startswith("test_")]
    failed = False
    print(f"TAP version 13\n1..{len(tests)}")
    for number, test in enumerate(tests, 1):
        result = "ok"
        with tempfile.TemporaryDirectory() as work:
            os.chdir(work)
            try:
                test()
            except Exception:
                result, failed = "not ok", True
                for line in traceback.format_exc().splitlines():
                    print("#", line)
            os.chdir("/")
        print(result, number, test.__name__[5:].replace("_", " "), flush=True)
    sys.exit(failed)
