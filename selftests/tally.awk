# SPDX-License-Identifier: GPL-2.0
# Judge the KTAP logs that run.sh leaves, one a program. Anything short of a
# full plan of passes and exit status 0 is a failure, a skip included.
#
#   awk [-v brief=1] -f tally.awk LOG...

function fail(reason)
{
	failures = failures "    " reason "\n"
	bad++
}

function judge(path,    line, plan, results, status, took, name)
{
	good = bad = results = 0
	failures = plan = status = ""
	while ((getline line < path) > 0) {
		if (line ~ /^1\.\.[0-9]+/) {
			plan = substr(line, 4) + 0
		} else if (line ~ /^(not )?ok( |$)/) {
			results++
			if (line ~ /^not/ || toupper(line) ~ /# *(SKIP|TODO|XFAIL)/)
				fail(line)
			else
				good++
		} else if (line ~ /^Bail out!/) {
			fail(line)
		} else if (line ~ /^# exit status [0-9]+ after/) {
			split(line, word, " ")
			status = word[4]
			took = ", " word[6] " s"
		}
	}
	close(path)

	if (status == "")
		fail("never finished")
	else if (status == 124)
		fail("timed out")
	else if (status != 0 && !bad)
		fail("exit status " status)
	else if (!plan)
		fail("no plan, or an empty one")
	else if (plan != results)
		fail("planned " plan " tests and ran " results)

	name = path
	sub(/.*\/results\//, "", name)
	sub(/\.tap$/, "", name)
	if (brief)
		printf "  %-7s %s (%d of %d%s)\n", bad ? "FAIL" : "ok", name,
		       good, good + bad, took
	else if (bad)
		printf "FAIL %s\n%s", path, failures
}

BEGIN {
	for (i = 1; i < ARGC; i++) {
		judge(ARGV[i])
		passed += good
		failed += bad
	}
	if (!brief)
		printf "%d passed, %d failed\n", passed, failed
	exit (failed || !passed)
}
