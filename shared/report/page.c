#include "shared/report/page.h"

#include "shared/base/time_text.h"
#include "shared/report/nodes.h"

#define PLACEHOLDER "REPORT_DATA"

/* This embeds page.html as a C string. */
extern const char sw_page_template[];
__asm__(".pushsection .rodata\n"
        ".globl sw_page_template\n"
        ".hidden sw_page_template\n"
        "sw_page_template:\n"
        ".incbin \"shared/report/page.html\"\n"
        ".byte 0\n"
        ".popsection\n");

static void append_percent(struct json_object *list, double value)
{
    sw_json_append(list, isnan(value) ? NULL : json_object_new_int((int)lround(value)));
}

static void add_workloads(struct json_object *data, const sw_workload_list *workloads)
{
    const struct sw_workload_totals totals = sw_workload_totals_of(workloads);
    struct json_object *items = sw_json_set_array(data, "workloads");

    SW_EACH (workload, *workloads) {
        struct json_object *item = sw_json_append(items, sw_workload_encode(*workload));
        struct json_object *trend = sw_json_set_array(item, "trend");

        SW_EACH (point, (*workload)->profile->trend)
            append_percent(trend, *point);
    }
    sw_json_set_int(data, "unpriced", (int64_t)totals.unpriced);
    if (totals.priced > 0) {
        sw_json_set_number(data, "cost", totals.monthly_cost);
        sw_json_set_number(data, "unusedCost", totals.unused_monthly_cost);
    }
}

static const char *node_advice_text(const struct sw_node_advice *node, struct sw_arena *arena)
{
    const struct sw_recommendation *own = &node->recommendation;

    if (own->mode == SW_SLICING_NO_ADVICE)
        return "No advice.";
    if (sw_change_is_advised(own))
        return sw_arena_printf(arena, "Use %s. %s", sw_layout_text(own, arena), node->outcome);
    if (own->in_place && !own->is_overruled)
        return sw_arena_printf(arena, "Keep %s.", sw_layout_text(own, arena));
    return node->outcome;
}

static void add_nodes(struct json_object *data, const struct sw_analysis *analysis)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct json_object *items = sw_json_set_array(data, "nodes");
    int64_t gpus = 0, gpus_freed = 0;

    SW_EACH (node, analysis->advice.nodes) {
        struct json_object *item = sw_json_append(items, sw_node_encode(analysis, node));
        struct json_object *loads = sw_json_set_array(item, "loads");

        SW_EACH (gpu, node->profile->gpus)
            append_percent(loads, gpu->utilization);
        sw_json_set_text(item, "advice", node_advice_text(node, &scratch));
        sw_json_set_text(item, "reason", node->recommendation.reason.text);
        gpus += node->info->hardware.gpus;
        gpus_freed += node->recommendation.gpus_freed;
    }
    sw_json_set_int(data, "gpus", gpus);
    sw_json_set_int(data, "gpusFreed", gpus_freed);
}

/* Each cell has a text to show and a value to sort by. */
static void add_columns(struct json_object *columns, const struct sw_table *table)
{
    SW_EACH (column, table->columns) {
        if (!column->title)
            continue;

        struct json_object *item = sw_json_append(columns, sw_json_new_object());
        struct json_object *cells = sw_json_set_array(item, "cells");
        sw_json_set_text(item, "title", column->title);
        SW_EACH (cell, column->cells) {
            struct json_object *encoded = sw_json_append(cells, sw_json_new_object());

            sw_json_set_text(encoded, "text", sw_cell_text(*cell, table->arena));
            sw_cell_encode(*cell, encoded, "value");
        }
    }
}

void sw_page_write(struct sw_buf *out, const struct sw_analysis *analysis,
                   const sw_workload_list *workloads, const struct sw_table *waste,
                   const char *extra_title, const struct sw_table *extra)
{
    SW_AUTO_JSON struct json_object *data = sw_json_new_object();
    const char *placeholder = strstr(sw_page_template, PLACEHOLDER);

    sw_json_set_text(data, "from",
                     sw_time_format((analysis->history->first_step - 1) * SW_STEP_SECONDS).text);
    sw_json_set_text(data, "to", sw_time_format(analysis->now).text);
    add_workloads(data, workloads);
    add_nodes(data, analysis);
    add_columns(sw_json_set_array(data, "wasteColumns"), waste);
    if (extra) {
        sw_json_set_text(data, "extraTitle", extra_title);
        add_columns(sw_json_set_array(data, "extraColumns"), extra);
    }

    sw_buf_append(out, sw_page_template, (size_t)(placeholder - sw_page_template));
    /* With no "<" left in it, the data cannot end its script element. */
    for (const char *at = sw_json_dump(data); *at != '\0'; at++) {
        if (*at == '<')
            sw_buf_add(out, "\\u003c");
        else
            sw_buf_add_char(out, *at);
    }
    sw_buf_add(out, placeholder + strlen(PLACEHOLDER));
}
