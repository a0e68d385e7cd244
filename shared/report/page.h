/* page.h: a report as one self-contained web page. */
#pragma once

#include "shared/report/workloads.h"

/* The page shows the nodes and `workloads`; and `extra`, the result of the report `extra_name`,
 * unless that is NULL. */
void sw_page_write(struct sw_buf *out, const struct sw_analysis *analysis,
                   const sw_workload_list *workloads, const char *extra_name,
                   struct json_object *extra);
