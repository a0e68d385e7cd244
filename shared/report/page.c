#include "shared/report/page.h"

#include "shared/base/time_text.h"
#include "shared/report/nodes.h"

#define PLACEHOLDER "REPORT_DATA"

/* page.html, as a C string. */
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

static void add_charts(struct json_object *items, const sw_workload_list *workloads)
{
    for (size_t i = 0; i < workloads->count; i++) {
        struct json_object *trend = sw_json_set_array(json_object_array_get_idx(items, i), "trend");

        SW_EACH (point, workloads->items[i]->profile->trend)
            append_percent(trend, *point);
    }
}

static void add_gpus(struct json_object *items, const struct sw_analysis *analysis)
{
    for (size_t i = 0; i < analysis->advice.nodes.count; i++) {
        struct json_object *gpus = sw_json_set_array(json_object_array_get_idx(items, i), "cards");

        SW_EACH (gpu, analysis->advice.nodes.items[i].profile->gpus)
            append_percent(gpus, gpu->utilization);
    }
}

void sw_page_write(struct sw_buf *out, const struct sw_analysis *analysis,
                   const sw_workload_list *workloads, const char *extra_name,
                   struct json_object *extra)
{
    SW_AUTO_JSON struct json_object *data = sw_json_new_object();
    const char *placeholder = strstr(sw_page_template, PLACEHOLDER);

    sw_json_set_text(data, "from",
                     sw_time_format((analysis->history->first_step - 1) * SW_STEP_SECONDS).text);
    sw_json_set_text(data, "to", sw_time_format(analysis->now).text);
    add_charts(json_object_object_get(
                   sw_json_set(data, "workloads", sw_report_workloads(workloads)), "items"),
               workloads);
    add_gpus(json_object_object_get(sw_json_set(data, "nodes", sw_report_nodes(analysis)), "items"),
             analysis);
    if (extra_name)
        sw_json_set(data, extra_name, json_object_get(extra));

    sw_buf_append(out, sw_page_template, (size_t)(placeholder - sw_page_template));
    /* With no "<" left in it, the data cannot end its script element. */
    for (const char *at = sw_json_dump(data); *at; at++)
        sw_buf_append(out, *at == '<' ? "\\u003c" : at, *at == '<' ? 6 : 1);
    sw_buf_add(out, placeholder + strlen(PLACEHOLDER));
}
