# SPDX-License-Identifier: GPL-2.0
# Draws the plots of docs/sketches.md from the output of sketch_bench:
#
#   gnuplot -c scripts/sketch-plots.gp RESULTS docs/sketches

if (ARGC != 2) {
	exit error "usage: gnuplot -c sketch-plots.gp RESULTS DIRECTORY"
}

systems = "HIT ACC1 ACC2 ACC4 ACC8 WCSS RAW Count-Min ECM SS-list"
colours = "#d55e00 #56b4e9 #0072b2 #332288 #aa4499 #e69f00 #000000 #999933 \
#009e73 #888888"
number(n) = int(sum [i = 1:words(systems)] (word(systems, i) eq n ? i : 0))

tables = "epsilon window interval"
array across[3] = ["1 / epsilon", "Window, packets", "Interval, % of the window"]
array figure[4] = ["Million updates a second", "Million queries a second", \
	"Memory, MB", "Greatest error / bound"]
array field[4] = [4, 5, 6, 8]

set terminal svg font "sans-serif,13" background "white" noenhanced
set grid linecolor "#dddddd"

do for [t = 1:words(tables)] {
	table = word(tables, t)
	# The interval changes neither updates nor memory.
	stride = table eq "interval" ? 2 : 1
	shown = system(sprintf("awk '$1 == \"%s\" { print $3 }' '%s' | uniq | xargs", \
		table, ARG1))
	set terminal svg size 900,(stride == 2 ? 400 : 700)
	set output ARG2."/".table.".svg"
	set multiplot layout 2 / stride,2 \
		margins 0.07, 0.97, 0.16 * stride, 1 - 0.05 * stride spacing 0.09, 0.16
	set xlabel across[t]
	do for [f = stride:4:stride] {
		unset logscale
		set xtics auto
		set yrange [0:1]
		if (table ne "interval") {
			set logscale x 2
			set xtics 1, 4
			set format x "%.0f"
		}
		if (f < 4) {
			set logscale y
			set yrange [*:*]
		}
		set title figure[f]
		unset key
		if (f == 4) {
			set key at screen 0.5, 0.01 center bottom vertical maxrows 2
		}
		plot for [name in shown] \
			sprintf("< awk '$1 == \"%s\" && $3 == \"%s\"' '%s'", \
				table, name, ARG1) \
			using 2:field[f] with linespoints pointtype number(name) + 3 \
			pointsize 0.6 linewidth (name eq "HIT" ? 3 : 1.2) \
			linecolor rgb word(colours, number(name)) title name
	}
	unset multiplot
}
