#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The netlink spec is valid YNL, and says what the uapi header says."""

import copy
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import yaml

UAPI = Path(__file__).resolve().parents[2] / "kmod/uapi"
SPEC = yaml.safe_load((UAPI / "pktdiff.yaml").read_text())
HEADER = (UAPI / "pktdiff.h").read_text()


def constant(*words):
    return "_".join(("pktdiff", *words)).upper().replace("-", "_")


def constants(spec):
    """Every constant that the spec implies, by the kernel's naming rules."""
    found = {
        constant("family-name"): spec["name"],
        constant("family-version"): spec.get("version", 1),
    }

    def number(prefix, entries):
        value = 0
        for entry in entries:
            value = entry.get("value", value + 1)
            found[constant(*prefix, entry["name"])] = value
        found[constant(*prefix, "max")] = value

    for group in spec["mcast-groups"]["list"]:
        found[constant("mcgrp", group["name"])] = group["name"]
    for item in spec["definitions"]:
        if item["type"] == "const":
            found[constant(item["name"])] = item["value"]
        for i, entry in enumerate(item.get("entries", [])):
            value = 1 << i if item["type"] == "flags" else i
            found[constant(item["name"], entry)] = value
    for item in spec["attribute-sets"]:
        own = [] if item["name"] == spec["name"] else [item["name"]]
        number(["a", *own], item["attributes"])
    number(["cmd"], spec["operations"]["list"])
    return found


def disagreements(spec, header):
    """Names that only one has, and values that the compiler finds unequal."""
    wanted = constants(spec)
    names = set(re.findall(r"\bPKTDIFF_\w+", header))
    program = header
    for name in names & set(wanted):
        value = wanted[name]
        same = (
            f'!__builtin_strcmp({name}, "{value}")'
            if isinstance(value, str)
            else f"{name} == {value}"
        )
        program += f'_Static_assert({same}, "differs: {name}");\n'
    cc = subprocess.run(
        ["cc", "-fsyntax-only", "-xc", "-"],
        input=program, text=True, capture_output=True, check=False,
    )
    differing = set(re.findall(r"differs: (\w+)", cc.stderr))
    assert differing or not cc.returncode, cc.stderr
    return differing | (names ^ set(wanted))


def attributes(spec, name):
    sets = {item["name"]: item for item in spec["attribute-sets"]}
    return sets[name]["attributes"]


def the_spec_follows_the_kernels_schema():
    path = Path(os.environ["KERNEL_SOURCE"], "Documentation/netlink")
    schema = yaml.safe_load((path / "genetlink.yaml").read_text())
    jsonschema.validate(SPEC, schema)


def the_spec_and_the_header_agree():
    differing = disagreements(SPEC, HEADER)
    assert not differing, sorted(differing)


def every_name_in_the_spec_is_defined():
    enums = {item["name"] for item in SPEC["definitions"]}
    for item in SPEC["attribute-sets"]:
        for attr in item["attributes"]:
            assert "enum" not in attr or attr["enum"] in enums, attr
            if attr["type"] == "nest":
                assert attributes(SPEC, attr["nested-attributes"])
    for op in SPEC["operations"]["list"]:
        known = {attr["name"] for attr in attributes(SPEC, op["attribute-set"])}
        lists = [*op.get("do", {}).values(), *op.get("dump", {}).values()]
        for used in lists or [op["event"]]:
            assert set(used["attributes"]) <= known, op["name"]


def a_swap_is_noticed():
    spec = copy.deepcopy(SPEC)
    counters = attributes(spec, "counter")
    counters[0], counters[1] = counters[1], counters[0]
    assert disagreements(spec, HEADER) == {
        "PKTDIFF_A_COUNTER_SEEN",
        "PKTDIFF_A_COUNTER_MATCHED",
    }


def an_addition_to_either_is_noticed():
    spec = copy.deepcopy(SPEC)
    attributes(spec, "option").append({"name": "new", "type": "u64"})
    assert "PKTDIFF_A_OPTION_NEW" in disagreements(spec, HEADER)
    header = HEADER + "#define PKTDIFF_NEW 1\n"
    assert disagreements(SPEC, header) == {"PKTDIFF_NEW"}


def main():
    tests = [
        the_spec_follows_the_kernels_schema,
        the_spec_and_the_header_agree,
        every_name_in_the_spec_is_defined,
        a_swap_is_noticed,
        an_addition_to_either_is_noticed,
    ]
    failed = False
    print(f"TAP version 13\n1..{len(tests)}")
    for number, test in enumerate(tests, 1):
        verdict = "ok"
        try:
            test()
        except (AssertionError, KeyError, jsonschema.ValidationError) as error:
            print("\n".join(f"# {line}" for line in repr(error).splitlines()))
            verdict, failed = "not ok", True
        print(verdict, number, test.__name__.replace("_", " "))
    return failed


sys.exit(main())
