/* page.h: a report as one self-contained web page. */
#pragma once

#include "shared/report/table.h"
#include "shared/report/workloads.h"

/* The page shows `waste` (waste.h), every node, and `workloads`. Unless `extra` is NULL, it shows
 * that table above them, under the heading `extra_title`. */
void sw_page_write(struct sw_buf *out, const struct sw_analysis *analysis,
                   const sw_workload_list *workloads, const struct sw_table *waste,
                   const char *extra_title, const struct sw_table *extra);
