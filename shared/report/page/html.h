/* html.h: writes HTML in which a name from the cluster can only be text. */
#pragma once

#include "shared/report/table.h"

struct sw_html {
    struct sw_buf *out;
    struct sw_arena *arena; /* for the texts that the functions below return */
};

/* `markup` is copied as it is. It may hold %s, %zu and %%. Each %s is escaped, and is then safe
 * between tags and in a double-quoted attribute. */
SW_PRINTF(2, 3) void sw_html_add(const struct sw_html *html, const char *markup, ...);

/* Each of these gives a dash for NaN. */
const char *sw_html_usd(const struct sw_html *html, double amount);
const char *sw_html_percent(const struct sw_html *html, double percent);
const char *sw_html_number(const struct sw_html *html, double number);

/* Such as "1 node" or "1,200 nodes". */
const char *sw_html_count(const struct sw_html *html, double count, const char *noun);

/* Adds one part of a stacked bar, unless `part` is zero or NaN. The style sheet colours `kind`. */
void sw_html_bar_part(const struct sw_html *html, const char *kind, double part, double whole);

/* Adds a cell's start tag, without its ">". The script sorts by `value`, and puts NaN last. */
void sw_html_start_number_cell(const struct sw_html *html, double value);

/* Adds the columns that have a title, as a table that sorts. */
void sw_html_table(const struct sw_html *html, const char *label, const struct sw_table *table);

/* Adds nothing if there are no lines. */
void sw_html_list(const struct sw_html *html, sw_texts lines);
