#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The alert rules under docs/, run by promtool."""
import subprocess

import yaml

from ktap import TOP, main

RULES = f"{TOP}/docs/alerts.yml"
LABELS = {"monitor": "fw", "name": "eth0"}


def case(lost, alerts):
    """Of 1000 packets a minute, 300 go elsewhere and a socket drops lost."""
    series = {"seen": 1000 + lost, "ignored": 0, "revoked": lost,
              "unmatched": 300 + lost, "elsewhere": 300, "lost_weight": lost}
    return {
        "interval": "1m",
        "input_series": [
            {"series": f'pktdiff_{name}_total{{monitor="fw",name="eth0"}}',
             "values": f"0+{step}x20"} for name, step in series.items()],
        "alert_rule_test": [{"eval_time": "15m", "exp_alerts": alerts,
                             "alertname": "PktdiffPacketLoss"}]}


def test_the_alert_fires_above_one_percent_only():
    alert = {"exp_labels": {"severity": "warning", **LABELS},
             "exp_annotations": {"summary": "5% of the packets on eth0 of fw "
                                 "are lost"}}
    with open("test.yml", "w") as out:
        yaml.dump({"rule_files": [RULES],
                   "tests": [case(50, [alert]), case(5, [])]}, out)
    for args in ["check", "rules", RULES], ["test", "rules", "test.yml"]:
        done = subprocess.run(["promtool", *args], capture_output=True,
                              text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr


main(globals())
