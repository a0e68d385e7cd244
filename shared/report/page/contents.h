/* contents.h: what a page is made from. It borrows all of it. */
#pragma once

#include "shared/report/overview.h"
#include "shared/report/workloads.h"

struct sw_page {
    const struct sw_analysis *analysis;
    const struct sw_overview *overview;
    sw_workload_list workloads;

    /* If only some workloads were chosen, this says which, such as "in namespace research". The
     * page is then about their cost, and leaves out the bill, the pools and the teams. */
    const char *selection;

    /* The page lists the plan's own steps, in place of the overview's best things to do. */
    bool is_plan;

    const char *team_label; /* NULL for "team" */

    /* A report's own table, which follows the opening figures. May be NULL. */
    const struct sw_table *table;
    const char *table_title;
};
