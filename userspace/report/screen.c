// SPDX-License-Identifier: GPL-2.0
#include <curses.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/format.h"
#include "report/screen.h"
#include "report/subject.h"
#include "report/summary.h"
#include "report/text.h"

#define FOOT_ROWS 4
#define RATE_COLUMNS 22
#define ALL_ROWS (3 * (size_t)PD_LOSS_FLOWS)
#define KEY_ESCAPE 0x1b
#define KEY_REDRAW ('L' & 0x1f)

enum series {
	SERIES_TRAFFIC,
	SERIES_LOSS,
	NUM_SERIES
};

enum mode {
	MODE_REPORT,
	MODE_CHOICE,
	MODE_SUBJECT,
	MODE_HELP,
};

static const char *const help[] = {
	"Keys",
	"",
	"  q                   stop, and print the report",
	"  p, Space            pause, or go on",
	"  Up, Down, j, k      scroll; also PgUp, PgDn and Home",
	"  g                   group by flow, src, dst, host, net, port, cause, interface",
	"  s                   span: since the start, or the last 10s, 1m, 10m, 1h, 1d",
	"  Enter               choose a rule or a flow, for its timeline and packets",
	"  Esc, Left           go back",
	"  w                   save the report here, as JSON and as a page",
	"  r                   reset the counters; the history stays",
	"  ?, h                this help",
};

static const u32 spans[] = { 0, 10, 60, 600, 3600, 86400 }; /* seconds */

struct screen {
	SCREEN *terminal;
	bool keys;
	bool colour;
	struct report *report;

	struct view view;
	enum mode mode;
	struct subject subject;
	bool paused;
	u32 span;
	size_t at; /* the first line that is shown, or the one that is chosen */
	size_t end; /* the most that it can be */
	char *message;

	/* Packets in each second, the latest last. */
	u64 rates[NUM_SERIES][SPARK_MAX];
	u64 totals[NUM_SERIES];
	u64 elapsed, now;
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

struct screen *screen_open(const struct grouping *by)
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
	screen->view.by = *by;
	keypad(stdscr, true);
	set_escdelay(50);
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
	free(screen->message);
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

static int graph_width(void)
{
	return clamp_t(int, COLS - PAGE_INDENT - RATE_COLUMNS, 1, SPARK_MAX);
}

static void draw_series(const struct screen *screen, int row,
			enum series series, const char *label, attr_t look)
{
	const u64 *end = screen->rates[series] + SPARK_MAX;
	int width = graph_width();
	u64 most = 0;

	for (const u64 *at = end - width; at < end; at++)
		most = max(most, *at);
	put(row, 2, A_NORMAL, label);
	put(row, PAGE_INDENT, look, spark_line(end - width, width).s);
	put(row, PAGE_INDENT + width, A_NORMAL,
	    format_word(" %7s, top %s", format_count(end[-1], 7).s,
			format_count(most, 7).s)
		    .s);
}

static void draw_times(const struct screen *screen, int row)
{
	int width = graph_width();
	struct word now = format_clock(screen->now, 0);

	if (width <= 2 * (int)strlen(now.s))
		return;
	put(row, PAGE_INDENT, A_DIM,
	    format_clock(screen->now - width * (u64)NSEC_PER_SEC, 0).s);
	put(row, PAGE_INDENT + width - (int)strlen(now.s), A_DIM, now.s);
}

static struct word format_keys(const struct screen *screen)
{
	if (!screen->keys)
		return format_word(" Ctrl-C: stop and print the report");
	if (screen->mode != MODE_REPORT)
		return format_word(" q: stop  Esc: back%s",
				   screen->mode == MODE_CHOICE ?
					   "  Up, Down: choose  Enter: open" :
					   "");
	return format_word(
		" q: stop  ?: help  p: %s  Enter: open  g: by %s  s: %s",
		screen->paused ? "PAUSED" : "pause",
		by_names[screen->view.by.by],
		screen->view.last ? format_duration(screen->view.last).s :
				    "all");
}

static void draw_foot(const struct screen *screen)
{
	draw_series(screen, LINES - 4, SERIES_TRAFFIC, "packets/s", A_NORMAL);
	draw_series(screen, LINES - 3, SERIES_LOSS, "lost/s",
		    colour(screen, OUTCOME_DIFFERENT));
	draw_times(screen, LINES - 2);
	put(LINES - 1, 0, A_NORMAL, screen->message ?: format_keys(screen).s);
	mvchgat(LINES - 1, 0, -1, A_REVERSE, 0, NULL);
}

/* Returns the first line to show. Unscrolled, the report is cut to fit @rows. */
static size_t lay_out(struct screen *screen, struct page *page, size_t rows)
{
	switch (screen->mode) {
	case MODE_CHOICE:
		subjects_list(page, screen->report);
		screen->end = page->len - !!page->len;
		screen->at = min(screen->at, screen->end);
		if (!page->len)
			page_line(
				page,
				"Nothing is missing, so there is nothing to open.");
		return screen->at - screen->at % rows;
	case MODE_SUBJECT:
		subject_show(page, &screen->subject, screen->report);
		break;
	case MODE_HELP:
		for (size_t i = 0; i < ARRAY_SIZE(help); i++)
			page_line(page, "%s", help[i]);
		break;
	default:
		text_layout(page, screen->report, screen->at ? ALL_ROWS : rows);
		if (!screen->at) {
			screen->end = ALL_ROWS;
			return 0;
		}
	}
	screen->end = page->len - min(page->len, rows);
	screen->at = min(screen->at, screen->end);
	return screen->at;
}

static int body_rows(void)
{
	return LINES > 2 * FOOT_ROWS ? LINES - FOOT_ROWS : max(LINES, 1);
}

static attr_t look_of(const struct screen *screen, size_t line)
{
	struct summary summary;

	if (screen->mode == MODE_CHOICE)
		return line == screen->at ? A_REVERSE : A_NORMAL;
	if (line || screen->mode != MODE_REPORT)
		return line ? A_NORMAL : A_BOLD;
	summary = summary_make(screen->report);
	return A_BOLD | colour(screen, summary_tone(&summary));
}

static void draw(struct screen *screen)
{
	size_t rows = body_rows(), first;
	struct page page = {};

	if (!screen->report)
		return;
	first = lay_out(screen, &page, rows);
	erase();
	for (size_t i = first; i < min(page.len, first + rows); i++)
		put((int)(i - first), 0, look_of(screen, i), page.lines[i]);
	page_free(&page);
	if (body_rows() < LINES)
		draw_foot(screen);
	refresh();
}

/* Never rounds to 0, so that one loss in a long second still shows. */
static void record(struct screen *screen, enum series series, u64 total,
		   u64 interval)
{
	size_t seconds = min_t(
		u64, (interval + NSEC_PER_SEC / 2) / NSEC_PER_SEC, SPARK_MAX);
	u64 *rates = screen->rates[series];
	u64 grown = total - min(total, screen->totals[series]);

	memmove(rates, rates + seconds, (SPARK_MAX - seconds) * sizeof(*rates));
	for (size_t i = SPARK_MAX - seconds; i < SPARK_MAX; i++)
		rates[i] = max_t(u64, !!grown,
				 llround((double)grown * NSEC_PER_SEC /
					 (double)interval));
	screen->totals[series] = total;
}

void screen_record(struct screen *screen, const struct report *report)
{
	u64 elapsed = report->duration_ns, seen = 0;
	struct summary summary = summary_make(report);

	for (u32 i = 0; i < report->sources; i++)
		seen = max(seen, report->tally->count[i][PD_CNT_SEEN]);

	/* The first look, and the first after a reset, only give a base. */
	if (!screen->now || elapsed < screen->elapsed) {
		screen->totals[SERIES_TRAFFIC] = seen;
		screen->totals[SERIES_LOSS] = summary.lost_scaled;
	} else if (elapsed - screen->elapsed >= NSEC_PER_SEC / 2) {
		record(screen, SERIES_TRAFFIC, seen, elapsed - screen->elapsed);
		record(screen, SERIES_LOSS, summary.lost_scaled,
		       elapsed - screen->elapsed);
	} else {
		return;
	}
	screen->elapsed = elapsed;
	screen->now = report->started_ns + elapsed;
}

void screen_update(struct screen *screen, struct report *report)
{
	report_destroy(screen->report);
	screen->report = report;
	draw(screen);
}

const struct view *screen_view(const struct screen *screen)
{
	return &screen->view;
}

const struct report *screen_report(const struct screen *screen)
{
	return screen->report;
}

void screen_say(struct screen *screen, const char *text)
{
	free(screen->message);
	screen->message = text ? escape_terminal(text) : NULL;
	draw(screen);
}

int screen_fd(const struct screen *screen)
{
	return screen->keys ? STDIN_FILENO : -1;
}

static void set_mode(struct screen *screen, enum mode mode)
{
	screen->mode = mode;
	screen->at = 0;
}

static enum screen_request go_in(struct screen *screen)
{
	const struct report *report = screen->report;

	if (screen->mode == MODE_REPORT) {
		set_mode(screen, MODE_CHOICE);
	} else if (screen->mode == MODE_CHOICE && report &&
		   screen->at < report->num_causes + report->num_flows) {
		screen->subject = subject_at(report, screen->at);
		set_mode(screen, MODE_SUBJECT);
		return SCREEN_LOOK;
	}
	return SCREEN_NOTHING;
}

static void scroll_by(struct screen *screen, s64 lines)
{
	screen->at = clamp_t(s64, (s64)screen->at + lines, 0, screen->end);
}

static enum screen_request take_key(struct screen *screen, int key)
{
	struct view *view = &screen->view;

	switch (key) {
	case 'q':
	case 'Q':
		return SCREEN_QUIT;
	case 'w':
		return SCREEN_SAVE;
	case 'r':
		return SCREEN_RESET;
	case 'g':
		view->by = (struct grouping){ (view->by.by + 1) % NUM_BYS };
		set_mode(screen, MODE_REPORT);
		return SCREEN_LOOK;
	case 's':
		screen->span = (screen->span + 1) % ARRAY_SIZE(spans);
		view->last = spans[screen->span] * (u64)NSEC_PER_SEC;
		return SCREEN_LOOK;
	case '\n':
	case KEY_ENTER:
	case KEY_RIGHT:
		return go_in(screen);
	case KEY_ESCAPE:
	case KEY_LEFT:
		set_mode(screen, screen->mode == MODE_SUBJECT ? MODE_CHOICE :
								MODE_REPORT);
		break;
	case '?':
	case 'h':
		set_mode(screen,
			 screen->mode == MODE_HELP ? MODE_REPORT : MODE_HELP);
		break;
	case 'p':
	case ' ':
		screen->paused = !screen->paused;
		break;
	case 'j':
	case KEY_DOWN:
		scroll_by(screen, 1);
		break;
	case 'k':
	case KEY_UP:
		scroll_by(screen, -1);
		break;
	case KEY_NPAGE:
	case KEY_PPAGE:
		scroll_by(screen,
			  key == KEY_NPAGE ? body_rows() : -body_rows());
		break;
	case KEY_HOME:
		screen->at = 0;
		break;
	case KEY_RESIZE:
	case KEY_REDRAW:
		clear();
		break;
	}
	return SCREEN_NOTHING;
}

enum screen_request screen_poll(struct screen *screen)
{
	/* Without keys, the next refresh() picks up a new size. */
	if (!screen->keys)
		return SCREEN_NOTHING;
	for (int key = getch(); key != ERR; key = getch()) {
		enum screen_request request = take_key(screen, key);

		screen->view.packets = screen->mode == MODE_SUBJECT;
		screen->view.still = screen->paused ||
				     screen->mode == MODE_CHOICE;
		free(screen->message);
		screen->message = NULL;
		if (request)
			return request;
		draw(screen);
	}

	/* A terminal that has hung up is always readable. */
	return isatty(STDIN_FILENO) ? SCREEN_NOTHING : SCREEN_QUIT;
}
