#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The alert rules and the dashboard under docs/, run by promtool."""
import json
import subprocess

import yaml

from ktap import TOP, main

RULES = f"{TOP}/docs/alerts.yml"
LABELS = {"monitor": "fw", "name": "eth0"}


def promtool(rules, tests):
    with open("test.yml", "w") as out:
        yaml.dump({"rule_files": rules, "tests": tests}, out)
    for args in ["check", "rules", RULES], ["test", "rules", "test.yml"]:
        done = subprocess.run(["promtool", *args], capture_output=True,
                              text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr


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
    promtool([RULES], [case(50, [alert]), case(5, [])])


def test_each_query_of_the_dashboard_gives_its_figure():
    """A second has 100 packets; a rule drops 5, and 30 go elsewhere."""
    rates = {"seen_total": 100, "ignored_total": 0, "revoked_total": 0,
             "lost_weight_total": 5, "unverified_total": 1, "overflow_total": 2,
             "elsewhere_total": 30, "kernel_drops_total": 4,
             'kinds_total,kind="rule"': 5, 'kinds_total,kind="elsewhere"': 30,
             'delay_seconds_bucket,le="1"': 50,
             'delay_seconds_bucket,le="2"': 100,
             'delay_seconds_bucket,le="+Inf"': 100}
    values = {**{name: f"0+{60 * rate}x20" for name, rate in rates.items()},
              "table_used": "1+0x20", "table_size": "4+0x20"}
    series = [{"series": "pktdiff_%s{instance='h',monitor='fw',%s}"
               % name.partition(",")[::2], "values": text}
              for name, text in values.items()]
    with open(f"{TOP}/docs/dashboard.json") as page:
        queries = [target["expr"].replace("$__rate_interval", "5m")
                   .replace("$instance", "h").replace("$monitor", ".*")
                   for panel in json.load(page)["panels"]
                   for target in panel["targets"]]
    figures = [0.05, 5, 100, 1, 1.98, 3, 4, 0.25, 30]
    tests = [{"expr": f"round(100 * sum({query}))", "eval_time": "15m",
              "exp_samples": [{"labels": "{}", "value": round(100 * figure)}]}
             for query, figure in zip(queries, figures, strict=True)]
    promtool([], [{"interval": "1m", "input_series": series,
                   "promql_expr_test": tests}])


main(globals())
