/* sections.h: the parts of the page. Each is a file in this folder. */
#pragma once

#include "shared/report/page/contents.h"
#include "shared/report/page/html.h"

void sw_page_add_headline(const struct sw_html *html, const struct sw_page *page);
void sw_page_add_gaps(const struct sw_html *html, const struct sw_page *page);
void sw_page_add_actions(const struct sw_html *html, const struct sw_page *page);
void sw_page_add_pools(const struct sw_html *html, const struct sw_page *page);
void sw_page_add_teams(const struct sw_html *html, const struct sw_page *page);
void sw_page_add_workloads(const struct sw_html *html, const struct sw_page *page);

/* Returns the team label of the workload's pods, else of its namespace, else that namespace. */
const char *sw_page_team_of(const struct sw_page *page, const struct sw_workload_profile *profile);
