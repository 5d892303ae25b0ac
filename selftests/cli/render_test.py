#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Saved reports as text and as a page, and that page in Chromium."""
import html
import json
import os
import random
import re
import subprocess
from pathlib import Path

from ktap import TOP, document, main, refused, run
from paths import MS, Packet, forward, save, stream, without

SAVED = Path(TOP, "selftests/cli/saved")
HOSTILE = "</title><img src=x onerror=\"document.title='x'\">&amp;'\x1b[2J%s"
A = stream(3000, 5 * MS) + stream(500, 30 * MS, 5000, sport=7, proto="tcp")
B = forward(without(A, {*range(900, 1000, 3), 5100}), 2 * MS, tos=184)


def saved(*args):
    Path("r.json").write_text(run(*args, "--json").stdout)
    return "r.json"


def browse(path, script):
    """What the script returns, once it has run at the end of the page."""
    Path("probe.html").write_text(
        Path(path).read_text() + "<script>document.body.replaceChildren("
        f"JSON.stringify((() => {{ {script} }})()))</script>")
    dom = subprocess.run(
        ["chromium", "--headless", "--disable-gpu", "--no-first-run",
         "--disable-background-networking", "--disable-component-update",
         "--user-data-dir=profile", "--window-size=500,800",
         *["--no-sandbox"] * (os.geteuid() == 0), "--dump-dom",
         Path("probe.html").resolve().as_uri()],
        capture_output=True, text=True, check=True, timeout=300).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom)[1]))


def test_a_saved_report_gives_the_same_text_and_page():
    nat = forward(without(A, {7}), src="203.0.113.9")
    for sources, options in (
            ((A, B), []), ((A, B), ["--list"]), ((A, forward(A)), []),
            ((A, B), ["--by", "port", "--max-loss", "0.5%", "--max-p99", "1s"]),
            ((A, B), ["--from", "12s", "--to", "5s", "--max-loss", "99"]),
            ((A, B), ["--from", "2001-01-01", "--to", "2001-01-02"]),
            ((A, B), ["--sample", "4"]), ((A, A[:2000]), []), ((A, nat), []),
            ((A, nat), ["--match", "packet", "--whole"]),
            ((A, B, forward(without(B, {5})), without(A, {6})), [])):
        args = "diff", *save(*sources), *options
        direct = run(*args)
        again = run("render", saved(*args, "--html", "one.html"),
                    "--html", "two.html", "--exit-code")
        assert again.stdout == direct.stdout, (again.stdout, direct.stdout)
        assert again.returncode == direct.returncode, options
        page = Path("one.html").read_text()
        assert page == Path("two.html").read_text(), options
        assert html.unescape(re.search("<h1.*?>(.*)</h1>", page)[1]) == \
            direct.stdout.splitlines()[0]


def test_a_report_stands_alone():
    report = document("diff", *save(A, B), "--filter", "not port 22")
    assert report["command"] == ("pktdiff diff a.pcap b.pcap --filter "
                                 "'not port 22' --json")
    assert (report["host"], report["kernel"]) == os.uname()[1:3]
    assert report["pktdiff_version"] == run("--version").stdout.split()[1]


def test_reports_of_the_first_release_open():
    for name in "files", "live":
        old = json.loads((SAVED / f"1.0-{name}.json").read_text())
        text = run("render", SAVED / f"1.0-{name}.json", "--html", "p.html",
                   "--exit-code", status=(1,)).stdout
        total = old["matched"] + old["missing"]
        for shown in text, html.unescape(Path("p.html").read_text()):
            assert f"{old['missing']} of {total} packets" in shown, shown
            for flow in old["flows"]:
                assert flow["flow"] in shown, shown
    assert "NETFILTER_DROP" in text
    assert document("render", SAVED / "1.0-live.json") == old


def test_a_report_opens_however_it_was_saved():
    clean = Path(saved("diff", *save(A, B))).read_text()
    wanted = run("render", "-", input=clean).stdout
    for data in (clean.encode("utf-8-sig"), clean.encode("utf-16"),
                 clean.replace("\n", "\r\n").encode(),
                 json.dumps(json.loads(clean), sort_keys=True).encode(),
                 b'{"packets": 3}\n' + clean.encode()):
        Path("other.json").write_bytes(data)
        assert run("render", "other.json").stdout == wanted, data[:20]


def test_what_is_no_report_is_refused():
    files = save(A, B)
    clean = Path(saved("diff", *files)).read_text()
    for text, word in (
            ("", "not JSON"), (clean[:900], "not JSON"),
            (run("top", "-r", files[0], "--json").stdout, "no report"),
            (clean.replace('"version": 1', '"version": 2'), "version 2"),
            (clean.replace('"seen_on": "A"', '"seen_on": "H"'), "seen_on")):
        refused([word], "render", "-", input=text)
    refused(["nowhere", "No such file"], "render", "nowhere")
    refused(["overwrite"], "render", "r.json", "--html", "./r.json")
    refused(["overwrite"], "diff", *files, "--html", files[1])
    refused(["standard output"], "diff", *files, "--html", "-", "--json")
    done = run("diff", *files, "--html", "no/p.html", status=(2,))
    assert "no/p.html" in done.stderr and "were lost" in done.stdout


def test_damaged_reports_are_shown_or_refused():
    def members(node):
        keys = range(len(node)) if type(node) is list else node
        for key in keys if type(node) in (list, dict) else []:
            yield node, key
            yield from members(node[key])

    clean = Path(saved("diff", *save(A[:1000], B[:900]), "--list")).read_text()
    rng = random.Random(1)
    for _ in range(60):
        report = json.loads(clean)
        for node, key in rng.sample(list(members(report)), 12):
            if type(node[key]) is int or rng.random() < 0.1:
                node[key] = rng.choice([0, -1, 2**63 - 1, 2**62, None, [], "B"])
        run("render", "-", "--html", "-", input=json.dumps(report),
            status=(0, 2))


def test_hostile_names_stay_text():
    report = json.loads((SAVED / "1.0-live.json").read_text())
    rule = dict.fromkeys(["table", "chain", "comment", "text"], HOSTILE)
    report["cause_details"][0].update(
        kind="rule", advice=HOSTILE, interface=HOSTILE,
        rule={**rule, "family": "inet", "handle": 4})
    report["sources"][0]["name"] = report["flows"][0]["cause"] = HOSTILE
    report.update(host=HOSTILE, kernel=HOSTILE, command=HOSTILE, filter=HOSTILE,
                  notes=[HOSTILE], counters={HOSTILE: 1})
    text = run("render", "-", "--html", "p.html",
               input=json.dumps(report)).stdout
    assert "\x1b" not in text and "\\x1b[2J" in text, text
    title, tags, fetched, body = browse("p.html", """return [document.title,
        [...document.querySelectorAll('img, script')].map(e => e.tagName),
        performance.getEntriesByType('resource').length,
        document.body.innerText]""")
    assert "were lost" in title and tags == ["SCRIPT"] * 2 and not fetched
    assert body.count(HOSTILE.replace("\x1b", "\\x1b")) >= 9, body


def test_a_page_of_4096_flows_sorts_and_fits_a_phone():
    sent = [Packet(50 * (3 * i + k), 3 * i + k, sport=1 + i)
            for i in range(4096) for k in range(3)]
    lost = {p.number for p in sent if p.number % 3 == 1} | {3 * 2000}
    run("diff", *save(sent, forward(without(sent, lost))), "--whole",
        "--html", "p.html")
    first, rows, orders, overflow, bars = browse("p.html", """
        const table = document.querySelector('.flows');
        const top = () => table.tBodies[0].rows[0].cells[0].textContent;
        const sort = i => (table.querySelectorAll('button')[i].click(), top());
        const root = document.documentElement;
        return [document.body.firstElementChild.textContent,
            table.tBodies[0].rows.length, [top(), sort(0), sort(0), sort(1)],
            root.scrollWidth - root.clientWidth,
            document.querySelectorAll('svg rect.bad').length]""")
    assert first.startswith(f"{len(lost)} of {len(sent)} packets"), first
    assert (rows, overflow) == (4096, 0) and bars
    assert orders == [Packet(0, 0, sport=port).flow()
                      for port in (2001, 4096, 1, 2001)], orders


def test_protocols_have_names_in_text_only():
    files = save(stream(9), without(stream(9), {4}))
    for name in files:
        data = Path(name).read_bytes()
        Path(name).write_bytes(data.replace(b"\x40\x11\0\0", b"\x40\x32\0\0"))
    ends = " 192.0.2.2 > 198.51.100.2"
    assert "esp" + ends in run("diff", *files).stdout
    flow = document("diff", *files)["flows"][0]
    assert (flow["flow"], flow["proto"]) == ("ip50" + ends, "ip50")
    assert document("top", "-r", files[0])["flows"][0]["flow"] == "ip50" + ends
    for name in "esp", "ip50":
        answer = document("freq", "-r", files[0], "--flow", name + ends)
        assert answer["flow"] == "ip50" + ends
        assert answer["counts"][0]["low"] == 9


main(globals())
