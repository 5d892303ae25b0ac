// SPDX-License-Identifier: GPL-2.0
#include <curses.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/format.h"
#include "report/screen.h"
#include "report/summary.h"
#include "report/text.h"

#define FOOT_ROWS 3
#define RATE_COLUMNS 10
#define KEY_REDRAW ('L' & 0x1f)

enum series {
	SERIES_TRAFFIC,
	SERIES_LOSS,
	NUM_SERIES
};

struct screen {
	SCREEN *terminal;
	bool keys;
	bool colour;
	struct report *report;

	/* Packets a second at each update, the latest last. */
	u64 rates[NUM_SERIES][SPARK_MAX];
	u64 totals[NUM_SERIES];
	u64 elapsed;
};

static void choose_colours(struct screen *screen)
{
	const char *unwanted = getenv("NO_COLOR");

	if ((unwanted && *unwanted) || !has_colors())
		return;
	screen->colour = start_color() == OK && use_default_colors() == OK;
	init_pair(1 + OUTCOME_SAME, COLOR_GREEN, -1);
	init_pair(1 + OUTCOME_DIFFERENT, COLOR_RED, -1);
	init_pair(1 + OUTCOME_INCONCLUSIVE, COLOR_YELLOW, -1);
}

struct screen *screen_open(void)
{
	struct screen *screen;
	SCREEN *terminal;

	/* A job in the background would be stopped for setting modes. */
	if (tcgetpgrp(STDOUT_FILENO) != getpgrp())
		return NULL;
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal)
		return NULL;
	screen = xcalloc(1, sizeof(*screen));
	screen->terminal = terminal;
	if (!tigetstr("cup")) {
		screen_close(screen);
		return NULL;
	}
	screen->keys = isatty(STDIN_FILENO);
	cbreak();
	noecho();
	nodelay(stdscr, true);
	typeahead(-1);
	curs_set(0);
	choose_colours(screen);
	return screen;
}

void screen_close(struct screen *screen)
{
	if (!screen)
		return;
	endwin();
	delscreen(screen->terminal);
	report_destroy(screen->report);
	free(screen);
}

static attr_t colour(const struct screen *screen, enum outcome outcome)
{
	return screen->colour ? COLOR_PAIR(1 + outcome) : A_NORMAL;
}

/* Inserting, unlike adding, cuts a line at the edge of the screen. */
static void put(int row, int column, attr_t look, const char *text)
{
	attrset(look);
	mvinsstr(row, column, text);
}

static void draw_series(const struct screen *screen, int row,
			enum series series, const char *label, attr_t look)
{
	int width =
		clamp_t(int, COLS - PAGE_INDENT - RATE_COLUMNS, 1, SPARK_MAX);
	const u64 *end = screen->rates[series] + SPARK_MAX;

	put(row, 2, A_NORMAL, label);
	put(row, PAGE_INDENT, look, spark_line(end - width, width).s);
	put(row, PAGE_INDENT + width, A_NORMAL,
	    format_word(" %8s", format_count(end[-1], 8).s).s);
}

static void draw_foot(const struct screen *screen)
{
	draw_series(screen, LINES - 3, SERIES_TRAFFIC, "packets/s", A_NORMAL);
	draw_series(screen, LINES - 2, SERIES_LOSS, "lost/s",
		    colour(screen, OUTCOME_DIFFERENT));
	put(LINES - 1, 0, A_NORMAL,
	    screen->keys ?
		    " pktdiff watch   q: stop and print the report" :
		    " pktdiff watch   Ctrl-C: stop and print the report");
	mvchgat(LINES - 1, 0, -1, A_REVERSE, 0, NULL);
}

/* Packets that went elsewhere make a difference, but no alarm. */
static enum outcome tone(const struct summary *summary)
{
	if (summary->lost || !summary->elsewhere)
		return summary->outcome;
	return summary->doubtful ? OUTCOME_INCONCLUSIVE : OUTCOME_SAME;
}

static void draw(const struct screen *screen)
{
	int foot = LINES > 2 * FOOT_ROWS ? FOOT_ROWS : 0;
	struct summary summary;
	struct page page = {};

	if (!screen->report)
		return;
	summary = summary_make(screen->report);
	text_layout(&page, screen->report, LINES - foot);
	erase();
	for (size_t i = 0; i < page.len; i++)
		put((int)i, 0,
		    i ? A_NORMAL : A_BOLD | colour(screen, tone(&summary)),
		    page.lines[i]);
	page_free(&page);
	if (foot)
		draw_foot(screen);
	refresh();
}

/* Never rounds to 0, so that one loss in a long second still shows. */
static void record(struct screen *screen, enum series series, u64 total,
		   u64 interval)
{
	u64 *rates = screen->rates[series];
	u64 grown = total - min(total, screen->totals[series]);

	memmove(rates, rates + 1, (SPARK_MAX - 1) * sizeof(*rates));
	rates[SPARK_MAX - 1] =
		max_t(u64, !!grown,
		      llround((double)grown * NSEC_PER_SEC / (double)interval));
	screen->totals[series] = total;
}

void screen_update(struct screen *screen, struct report *report)
{
	u64 elapsed = report->duration_ns;
	struct summary summary = summary_make(report);
	u64 seen = 0;

	for (u32 i = 0; i < report->sources; i++)
		seen = max(seen, report->tally->count[i][PD_CNT_SEEN]);
	if (screen->report && elapsed > screen->elapsed) {
		record(screen, SERIES_TRAFFIC, seen, elapsed - screen->elapsed);
		record(screen, SERIES_LOSS, summary.lost_scaled,
		       elapsed - screen->elapsed);
		screen->elapsed = elapsed;
	}
	report_destroy(screen->report);
	screen->report = report;
	draw(screen);
}

int screen_fd(const struct screen *screen)
{
	return screen->keys ? STDIN_FILENO : -1;
}

bool screen_poll(struct screen *screen)
{
	/* Without keys, the next refresh() picks up a new size. */
	if (!screen->keys)
		return true;
	for (int key = getch(); key != ERR; key = getch()) {
		if (key == 'q' || key == 'Q')
			return false;
		if (key == KEY_RESIZE || key == KEY_REDRAW) {
			clear();
			draw(screen);
		}
	}

	/* A terminal that has hung up is always readable. */
	return isatty(STDIN_FILENO);
}
