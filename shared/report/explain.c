#include "shared/report/explain.h"

#include "shared/engine/placement/score.h"
#include "shared/model/fit.h"
#include "shared/policy/verdict.h"

#define NO_RESOURCE "the node does not offer the GPU resource that the pod requests"

struct candidate {
    const struct sw_node_profile *node;
    const char *verdict, *reason;

    /* `scored` is NULL for a node that the scheduler would not offer. The rest is then unused. */
    const struct sw_scored_node *scored;
    double cost;
    sw_named_numbers terms;
    struct sw_forecast forecast;
};
typedef SW_LIST(struct candidate) candidate_list;

/* Returns why the scheduler's own filters would drop the node, or NULL if they would not. */
static const char *why_unfit(const struct sw_pod *pod, const struct sw_node_capacity *capacity,
                             struct sw_arena *arena)
{
    static const char *const reasons[] = {
        [SW_OBSTACLE_NO_RESOURCE] = NO_RESOURCE,
        [SW_OBSTACLE_SELECTORS] = "the node does not match the pod's nodeSelector or affinity",
        [SW_OBSTACLE_TAINT] = "the pod does not tolerate the taint",
        [SW_OBSTACLE_TOO_SMALL] =
            "the node has too few GPUs, or too little CPU or memory, even when it is empty",
        [SW_OBSTACLE_CORDON] = "the node is cordoned",
        [SW_OBSTACLE_TEMPORARY_TAINT] = "the node has the temporary taint",
        [SW_OBSTACLE_NO_DEVICE_PLUGIN] =
            "the node's device plugin or DRA driver offers no GPUs at the moment",
        [SW_OBSTACLE_FULL] = "the node has too few free GPUs, or too little free CPU or memory",
    };
    const struct sw_fit fit = sw_pod_fit(pod, capacity->node, capacity);
    const char *reason = reasons[fit.obstacle];

    return fit.taint ? sw_arena_printf(arena, "%s %s", reason, fit.taint->key) : reason;
}

static void add_term(struct candidate *candidate, const char *name, double cost,
                     struct sw_arena *arena)
{
    candidate->cost += cost;
    if (round(cost) != 0)
        *SW_PUSH(arena, candidate->terms) = (struct sw_named_number){name, round(cost)};
}

/* Fills in all but the score, and returns whether the node would get one. */
static bool judge(const struct sw_score_context *context, const struct sw_policy_input *input,
                  struct candidate *candidate, struct sw_arena *arena)
{
    const struct sw_node_profile *node = candidate->node;
    struct sw_assessment assessment;

    candidate->verdict = "unfit";
    candidate->reason = NO_RESOURCE;
    if (!sw_assess(context, node->info, &assessment))
        return false;

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_node_capacity capacity = sw_capacity_of(context->cluster, node->info, &scratch);
    candidate->reason = why_unfit(input->pod, &capacity, arena);
    if (candidate->reason)
        return false;

    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_place(input, node->info);
    candidate->verdict = sw_outcome_names[verdict.outcome];
    candidate->reason = "";
    SW_EACH (finding, verdict.findings)
        if (finding->outcome == verdict.outcome && !sw_is_set(candidate->reason))
            candidate->reason = sw_arena_text(arena, finding->message);
    if (verdict.outcome == SW_OUTCOME_DENIED)
        return false;

    candidate->forecast = assessment.forecast;
    for (enum sw_cost_term term = 0; term < SW_COST_COUNT; term++)
        add_term(candidate, sw_cost_term_names[term], assessment.terms[term], arena);
    return true;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int a_score = a->scored ? a->scored->score : -1;
    int b_score = b->scored ? b->scored->score : -1;

    if (a_score != b_score)
        return b_score - a_score;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    return strcmp(a->node->info->meta.name, b->node->info->meta.name);
}

static candidate_list rank_nodes(const struct sw_analysis *analysis,
                                 const struct sw_score_context *context, struct sw_arena *arena)
{
    const struct sw_policy_input input =
        sw_policy_input_of(context->cluster, context->pod, SW_STAGE_PLACEMENT, analysis->now);
    struct sw_scored_node *scored =
        SW_NEW(arena, struct sw_scored_node, analysis->usage.nodes.count);
    candidate_list candidates = {0};
    size_t count = 0;

    SW_EACH (node, analysis->usage.nodes) {
        struct candidate *candidate = SW_PUSH(arena, candidates);

        candidate->node = node;
        if (judge(context, &input, candidate, arena)) {
            scored[count].info = node->info;
            candidate->scored = &scored[count++];
        }
    }
    sw_score_all(context, scored, count);
    SW_EACH (candidate, candidates) {
        if (!candidate->scored)
            continue;
        add_term(candidate, "spread", candidate->scored->spread_cost, arena);
        add_term(candidate, "removal", candidate->scored->removal_cost, arena);
    }
    SW_SORT(candidates, compare_candidates);
    return candidates;
}

static void write_pod(const struct sw_score_context *context, const char *runs_on,
                      struct sw_output *out)
{
    const struct sw_meta *meta = &context->pod->meta;
    const struct sw_usage_estimate *estimate = &context->estimate;
    const char *load_from = sw_estimate_source_names[estimate->load_from];
    const char *memory_from = sw_estimate_source_names[estimate->memory_from];
    const char *bad_hint = sw_unreadable_hint(context->pod);
    const char *memory = "its share of the GPU's memory";
    struct json_object *pod = sw_json_set_object(sw_output_json(out), "pod");

    sw_json_set_text(pod, "namespace", meta->namespace);
    sw_json_set_text(pod, "name", meta->name);
    sw_json_set_text(pod, "node", runs_on);
    sw_json_set_number(pod, "utilization", estimate->load);
    sw_json_set_text(pod, "utilizationFrom", load_from);
    sw_json_set_number(pod, "memoryBytes", round(estimate->memory_mib * (double)SW_MIB));
    sw_json_set_text(pod, "memoryFrom", memory_from);

    if (!isnan(estimate->memory_mib))
        memory = sw_arena_printf(&out->arena, "%.1f GiB", estimate->memory_mib / SW_MIB_PER_GIB);
    sw_output_line(out, "Pod %s/%s is expected to use %.0f%% of a GPU (%s) and %s (%s).",
                   meta->namespace, meta->name, estimate->load, load_from, memory, memory_from);
    if (bad_hint) {
        sw_json_set_text(pod, "ignoredHint", bad_hint);
        sw_output_line(out, "Its annotation %s is not valid, and is ignored.", bad_hint);
    }
    if (sw_is_set(runs_on))
        sw_output_line(out, "It runs on %s. The table shows how it would be placed now.", runs_on);
}

static void write_candidates(const candidate_list *candidates, struct sw_output *out)
{
    struct sw_table table = {.arena = &out->arena};
    bool has_reasons = false;

#define COLUMN(key, title, cell) SW_COLUMN(&table, *candidates, key, title, cell)
#define SCORED_COLUMN(key, title, cell) COLUMN(key, title, SW_CELL_IF(row->scored, cell))
    COLUMN("name", "NODE", SW_TEXT_CELL(row->node->info->meta.name));
    COLUMN("recentXid", NULL,
           SW_CELL_IF(row->node->recent_xid > 0, SW_NUMBER_CELL(row->node->recent_xid)));
    COLUMN("verdict", "VERDICT", SW_TEXT_CELL(row->verdict));
    COLUMN("reason", NULL, SW_TEXT_CELL(row->reason));
    SCORED_COLUMN("score", "SCORE", SW_NUMBER_CELL(row->scored->score));
    SCORED_COLUMN("forecast.utilization", "LOAD%", SW_NUMBER_CELL(round(row->forecast.load)));
    SCORED_COLUMN("forecast.memoryPercent", "MEMORY%",
                  SW_NUMBER_CELL(round(100 * row->forecast.memory_mib / row->forecast.total_mib)));
    SCORED_COLUMN("forecast.from", "BASED-ON",
                  SW_TEXT_CELL(row->forecast.measured ? "telemetry" : "counts"));
    SCORED_COLUMN("cost", "COST", SW_NUMBER_CELL(round(row->cost)));
    SCORED_COLUMN("terms", "COST-TERMS", SW_MAP_CELL(row->terms));
    sw_output_table(out, "items", &table);

    if (candidates->count == 0)
        sw_output_line(out, "No GPU nodes were found.");
    SW_EACH (candidate, *candidates) {
        if (!sw_is_set(candidate->reason))
            continue;
        if (!has_reasons)
            sw_output_gap(out);
        has_reasons = true;
        sw_output_line(out, "%s: %s", candidate->node->info->meta.name, candidate->reason);
    }
}

void sw_explain(const struct sw_analysis *analysis, const struct sw_pod *pod, struct sw_output *out)
{
    /* A running pod is taken off its node, so that it does not compete with itself. */
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_ref(analysis->cluster);
    SW_AUTO_UNREF const struct sw_pod *unbound = sw_pod_unbound(pod);
    sw_cluster_put(&cluster, SW_KIND_POD, unbound, analysis->now);

    struct sw_score_context context =
        sw_score_context_of(cluster, &analysis->placement, NULL, unbound, analysis->now);
    if (sw_pod_is_placed(pod))
        context.running = sw_cluster_get(analysis->cluster, SW_KIND_POD, pod->meta.key);

    const candidate_list candidates = rank_nodes(analysis, &context, &out->arena);
    write_pod(&context, pod->node_name, out);
    sw_output_gap(out);
    write_candidates(&candidates, out);
}
