#include "shared/report/explain.h"

#include "shared/engine/placement/score.h"
#include "shared/model/fit.h"
#include "shared/policy/verdict.h"
#include "shared/report/columns.h"

#define NO_RESOURCE "it does not offer the GPU resource that the pod asks for"

struct row {
    const struct sw_node_info *node;
    struct json_object *item;
    const struct sw_scored_node *scored; /* NULL for a node that the scheduler would not offer */
    double cost;
};

/* Why the scheduler's own filters would drop the node; NULL if they would not. */
static const char *why_unfit(const struct sw_pod *pod, const struct sw_node_capacity *capacity,
                             struct sw_arena *arena)
{
    const struct sw_fit fit = sw_pod_fit(pod, capacity->node, capacity);

    switch (fit.obstacle) {
    case SW_OBSTACLE_NO_RESOURCE:
        return NO_RESOURCE;
    case SW_OBSTACLE_SELECTORS:
        return "the pod's nodeSelector or affinity leaves it out";
    case SW_OBSTACLE_TAINT:
        return sw_arena_printf(arena, "the pod does not tolerate its taint %s", fit.taint->key);
    case SW_OBSTACLE_TOO_SMALL:
        return "it has too few GPUs, or too little CPU or memory, even when it is empty";
    case SW_OBSTACLE_CORDON:
        return "it is cordoned";
    case SW_OBSTACLE_TEMPORARY_TAINT:
        return sw_arena_printf(arena, "it has the taint %s for now", fit.taint->key);
    case SW_OBSTACLE_NO_DEVICE_PLUGIN:
        return "its device plugin offers no GPUs at the moment";
    case SW_OBSTACLE_FULL:
        return "it has too few GPUs, or too little CPU or memory, left";
    case SW_OBSTACLE_NONE:
        break;
    }
    return NULL;
}

static void add_terms(struct row *row, const struct sw_assessment *assessment)
{
    const struct sw_forecast *forecast = &assessment->forecast;
    struct json_object *terms = sw_json_set_object(row->item, "terms");

    for (enum sw_cost_term term = 0; term < SW_COST_COUNT; term++) {
        row->cost += assessment->terms[term];
        if (round(assessment->terms[term]) != 0)
            sw_json_set_number(terms, sw_cost_term_name(term), round(assessment->terms[term]));
    }
    sw_json_set_number(row->item, "cost", round(row->cost));

    struct json_object *expected = sw_json_set_object(row->item, "forecast");
    sw_json_set_number(expected, "utilization", round(forecast->load));
    sw_json_set_number(expected, "memoryPercent",
                       round(100 * forecast->memory_mib / forecast->total_mib));
    sw_json_set_text(expected, "from", forecast->measured ? "telemetry" : "counts");
}

/* Returns whether the node would be scored. */
static bool judge(const struct sw_score_context *context, const struct sw_policy_input *input,
                  const struct sw_node_capacity *capacity, struct row *row)
{
    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_place(input, row->node);
    struct sw_assessment assessment;
    bool assessed = sw_assess(context, row->node, &assessment);
    const char *reason = assessed ? why_unfit(input->pod, capacity, &verdict.arena) : NO_RESOURCE;
    bool scored = !reason && verdict.outcome != SW_OUTCOME_DENIED;

    sw_json_set_text(row->item, "verdict", reason ? "unfit" : sw_outcome_name(verdict.outcome));
    SW_EACH (finding, verdict.findings)
        if (!reason && finding->outcome == verdict.outcome)
            reason = finding->message;
    sw_json_set_text(row->item, "reason", reason ? reason : "");
    if (scored)
        add_terms(row, &assessment);
    return scored;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int a_score = a->scored ? a->scored->score : -1, b_score = b->scored ? b->scored->score : -1;

    if (a_score != b_score)
        return b_score - a_score;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    return strcmp(a->node->meta.name, b->node->meta.name);
}

static void add_pod(struct json_object *result, const struct sw_score_context *context,
                    const char *runs_on)
{
    const struct sw_usage_estimate *estimate = &context->estimate;
    const char *bad_hint = sw_unreadable_hint(context->pod);
    struct json_object *pod = sw_json_set_object(result, "pod");

    sw_json_set_text(pod, "namespace", context->pod->meta.namespace);
    sw_json_set_text(pod, "name", context->pod->meta.name);
    sw_json_set_text(pod, "node", runs_on);
    sw_json_set_number(pod, "utilization", estimate->load);
    sw_json_set_text(pod, "utilizationFrom", sw_estimate_source_name(estimate->load_from));
    sw_json_set_number(pod, "memoryBytes", round(estimate->memory_mib * (double)SW_MIB));
    sw_json_set_text(pod, "memoryFrom", sw_estimate_source_name(estimate->memory_from));
    if (bad_hint)
        sw_json_set_text(pod, "ignoredHint", bad_hint);
}

struct json_object *sw_explain(const struct sw_analysis *analysis, const struct sw_pod *pod,
                               const char *runs_on)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_score_context context =
        sw_score_context_of(analysis->cluster, &analysis->placement, NULL, pod, analysis->now);
    const struct sw_policy_input input =
        sw_policy_input_of(analysis->cluster, pod, SW_STAGE_PLACEMENT, analysis->now);
    struct sw_scored_node *nodes =
        SW_NEW(&scratch, struct sw_scored_node, analysis->advice.nodes.count);
    struct json_object *result = sw_json_new_object();
    SW_LIST(struct row) rows = {0};
    size_t count = 0;

    SW_EACH (node, analysis->advice.nodes) {
        struct row *row = SW_PUSH(&scratch, rows);

        *row = (struct row){.node = node->info, .item = sw_json_new_object()};
        sw_json_set_text(row->item, "name", row->node->meta.name);
        if (node->profile->recent_xid > 0)
            sw_json_set_int(row->item, "recentXid", node->profile->recent_xid);
        if (judge(&context, &input, &analysis->placement.nodes[node->profile->index].load.capacity,
                  row)) {
            nodes[count].info = row->node;
            row->scored = &nodes[count++];
        }
    }
    sw_score_all(&context, nodes, count);
    SW_SORT(rows, compare_rows);

    add_pod(result, &context, runs_on);
    struct json_object *items = sw_json_set_array(result, "items");
    SW_EACH (row, rows) {
        if (row->scored)
            sw_json_set_int(row->item, "score", row->scored->score);
        sw_json_append(items, row->item);
    }
    return result;
}

static void lay_out_pod(const struct sw_json *pod, struct sw_buf *out)
{
    const struct sw_json load = sw_json_get(pod, "utilization"),
                         bytes = sw_json_get(pod, "memoryBytes");
    SW_AUTO_BUF struct sw_buf memory = {0};

    if (bytes.value)
        sw_buf_printf(&memory, "%.1f GiB",
                      json_object_get_double(bytes.value) / (double)SW_MIB / SW_MIB_PER_GIB);
    else
        sw_buf_add(&memory, "its share of the memory");
    sw_output_line(out, "%s/%s is expected to use %.0f%% of a GPU (%s) and %s (%s).",
                   sw_json_text(pod, "namespace"), sw_json_text(pod, "name"),
                   json_object_get_double(load.value), sw_json_text(pod, "utilizationFrom"),
                   memory.data, sw_json_text(pod, "memoryFrom"));
    if (*sw_json_text(pod, "ignoredHint"))
        sw_output_line(out, "Its annotation %s cannot be read, and is ignored.",
                       sw_json_text(pod, "ignoredHint"));
    if (*sw_json_text(pod, "node"))
        sw_output_line(out, "It is bound to %s. This is how it would be placed now.",
                       sw_json_text(pod, "node"));
    sw_buf_add(out, "\n");
}

static void lay_out(const struct sw_json *result, struct sw_buf *out)
{
    static const struct sw_column columns[] = {
        {"NODE", "/name"},
        {"VERDICT", "/verdict"},
        {"SCORE", "/score"},
        {"LOAD%", "/forecast/utilization"},
        {"MEMORY%", "/forecast/memoryPercent"},
        {"FROM", "/forecast/from"},
        {"COST", "/cost"},
        {"TERMS", "/terms"},
    };
    const struct sw_json pod = sw_json_get(result, "pod"), items = sw_json_get(result, "items");
    const char *gap = "\n";

    lay_out_pod(&pod, out);
    sw_columns_add_text(out, &items, columns, SW_COUNT(columns));
    SW_JSON_ITEMS (item, &items) {
        if (*sw_json_text(&item, "reason")) {
            sw_buf_add(out, gap);
            sw_output_line(out, "%s: %s", sw_json_text(&item, "name"),
                           sw_json_text(&item, "reason"));
            gap = "";
        }
    }
}

const struct sw_layouts sw_explain_layouts = {.table = lay_out};
