/* page.h: a report or a plan as one self-contained web page.
 *
 * Every figure and drawing is written here, so the page can be read without JavaScript. Its script
 * only sorts, filters and opens rows. */
#pragma once

#include "shared/report/page/contents.h"

void sw_page_write(const struct sw_page *page, struct sw_buf *out);

/* Writes the page for a fleet's plan that was made from `analysis`. The flags are for the commands
 * that it suggests, and may be NULL. */
void sw_page_write_plan(const struct sw_analysis *analysis, const struct sw_fleet_plan *plan,
                        const char *cluster_flags, struct sw_buf *out);
