#include "server/controller/annotations.h"

#include "shared/base/time_text.h"
#include "shared/report/table.h"
#include <inttypes.h>

#define MAX_NAMED_WORKLOADS ((size_t)5)

/* It breaks lines at spaces, and inside a word only if that is longer than a line. */
const char *sw_annotation_wrap(const char *text, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf out = {0};

    for (const char *rest = text + strspn(text, " \n"); *rest; rest += strspn(rest, " \n")) {
        size_t length = strcspn(rest, "\n");

        if (length > SW_ANNOTATION_WIDTH) {
            const char *space = memrchr(rest, ' ', SW_ANNOTATION_WIDTH + 1);

            length = space ? (size_t)(space - rest) : SW_ANNOTATION_WIDTH;
            while (length > 1 && (rest[length] & 0xC0) == 0x80) /* inside a UTF-8 character */
                length--;
        }
        sw_buf_separate(&out, "\n");
        sw_buf_append(&out, rest, length);
        rest += length;
    }
    return sw_arena_text(arena, sw_buf_text(&out));
}

/* The length of the history has only four wordings, so that its growth seldom causes a write. */
static void add_utilization(struct sw_message_builder *out, const struct sw_summary *utilization)
{
    int64_t seconds = (int64_t)utilization->samples * SW_STEP_SECONDS;
    const char *length = "six days or more";

    if (seconds < SW_HOUR)
        length = "under an hour";
    else if (seconds < SW_DAY)
        length = "under a day";
    else if (seconds < 6 * SW_DAY)
        length = "under a week";
    sw_message_percent(out, "", utilization->mean);
    sw_message_percent(out, " busy on average and ", utilization->p95);
    sw_buf_printf(&out->text, " at p95, in %s of data.", length);
}

static void add_action(struct sw_buf *out, const struct sw_recommendation *advice)
{
    const char *verb = advice->in_place ? "Keep" : "Use";

    if (advice->mode == SW_SLICING_NONE) {
        sw_buf_add(out, advice->in_place ? "Keep the GPUs whole.\n" : "Go back to whole GPUs.\n");
    } else if (advice->mode == SW_SLICING_TIME) {
        sw_buf_printf(out, "%s %s: %" PRId64 " replicas of each GPU, %" PRId64 " in all.\n", verb,
                      sw_replica_mechanism(advice), advice->slices_per_gpu, advice->total_slices);
    } else {
        sw_buf_printf(out, "%s MIG: %" PRId64 " x %s on ", verb, advice->slices_per_gpu,
                      advice->mig_profile->name);
        if (advice->whole_gpus > 0)
            sw_buf_printf(out, "all but %" PRId64 " of the GPUs", advice->whole_gpus);
        else
            sw_buf_add(out, "each GPU");
        sw_buf_printf(out, ", %" PRId64 " slices in all.\n", sw_slices_advertised(advice));
    }
}

static void add_displaced(struct sw_buf *out, const struct sw_recommendation *advice)
{
    static const char *const actions[] = {
        [SW_KEEPS_WHOLE_GPUS] = "Keep whole GPUs for",
        [SW_NEEDS_WHOLE_GPUS] = "Use another node's whole GPUs for",
        [SW_FINDS_NO_SLICE] = "Move",
    };

    for (size_t i = 0; i < SW_MIN(advice->displaced.count, MAX_NAMED_WORKLOADS); i++) {
        const struct sw_displaced *displaced = &advice->displaced.items[i];

        sw_buf_printf(out, "\n%s %s/%s: it %s.", actions[displaced->displacement],
                      displaced->profile->namespace, displaced->profile->workload.name,
                      displaced->reason);
    }
    if (advice->displaced.count > MAX_NAMED_WORKLOADS)
        sw_buf_printf(out, "\nThe node's NodeTwin lists %zu more.",
                      advice->displaced.count - MAX_NAMED_WORKLOADS);
}

static void add_node_advice(struct sw_message_builder *out, const struct sw_node_advice *node,
                            struct sw_arena *arena)
{
    const struct sw_recommendation *advice = &node->recommendation;

    if (advice->mode == SW_SLICING_NO_ADVICE) {
        sw_message_append(out, &advice->reason);
    } else if (sw_change_is_advised(advice) || (advice->in_place && !advice->is_overruled)) {
        add_action(&out->text, advice);
        if (!advice->in_place)
            sw_buf_printf(&out->text, "%s\n", node->outcome);
        sw_message_append(out, &advice->reason);
        add_displaced(&out->text, advice);
    } else {
        sw_buf_printf(&out->text, "%s\nIts own workloads would suit %s.\n", node->outcome,
                      sw_layout_text(advice, arena));
        sw_message_append(out, &advice->reason);
    }
}

static void add_removal(struct sw_buf *out, const struct sw_node_info *node,
                        const struct sw_node_decision *decision, struct sw_arena *arena)
{
    static const char *const at_prices[SW_PRICE_SOURCE_COUNT] = {
        [SW_PRICE_OPENCOST] = " at OpenCost's prices", [SW_PRICE_LIST] = " at list prices"};
    const char *source = at_prices[sw_price_of_node(node->settings, node).origin.source];

    sw_buf_add(out, "This node can be removed");
    if (!isnan(decision->monthly_savings))
        sw_buf_printf(out, ", which would save %s a month%s",
                      sw_cell_text(SW_USD_CELL(decision->monthly_savings), arena),
                      source ? source : "");
    sw_buf_printf(out, ".\n%s\n", decision->reason);
}

struct sw_annotations sw_node_annotations(const struct sw_node_advice *node,
                                          const struct sw_node_decision *decision,
                                          struct sw_arena *arena)
{
    const struct sw_node_profile *profile = node->profile;
    struct sw_message_builder usage = {0}, advice = {0};

    if (profile->utilization.samples > 0) {
        sw_buf_add(&usage.text, "Its GPUs are ");
        add_utilization(&usage, &profile->utilization);
    }
    if (profile->telemetry == SW_TELEMETRY_STALE)
        sw_buf_printf(&usage.text, "\nThis is stale: %s.", profile->telemetry_message);

    if (sw_node_can_go(decision))
        add_removal(&advice.text, node->info, decision, arena);
    if (sw_node_can_go(decision) && !node->unsliceable)
        sw_buf_add(&advice.text, "If it stays:\n");
    if (!node->unsliceable)
        add_node_advice(&advice, node, arena);
    return (struct sw_annotations){.usage = sw_message_finish(&usage, "", arena),
                                   .advice = sw_message_finish(&advice, "", arena),
                                   .removable.text = sw_node_can_go(decision) ? "true" : NULL};
}

static void add_own_use(struct sw_message_builder *out, const struct sw_own_use *own)
{
    sw_message_percent(out, "\nBy itself, it uses about ", sw_own_utilization(own, own->load.mean));
    sw_message_percent(out, " on average and ", sw_own_utilization(own, own->load.p95));
    sw_buf_add(&out->text, " at p95");
    if (own->memory_mib.samples > 0)
        sw_message_gib(out, ", and up to ", own->memory_mib.peak);
    sw_buf_add(&out->text, ".");
}

static void add_pod_usage(struct sw_message_builder *out, const struct sw_workload_profile *profile)
{
    sw_buf_printf(&out->text, "Its %s%s is ", profile->upper_bound ? "shared " : "",
                  sw_is_set(profile->mig_profile) ? "MIG slice" : "GPU");
    add_utilization(out, &profile->utilization);
    if (profile->memory_mib.samples > 0) {
        sw_message_gib(out, "\nMemory peaks at ", profile->memory_mib.peak);
        if (!isnan(profile->memory_total_mib))
            sw_message_gib(out, " of ", profile->memory_total_mib);
        sw_buf_add(&out->text, ".");
    }
    if (profile->upper_bound)
        sw_buf_add(&out->text,
                   "\nThese figures include its neighbours, so they are an upper bound.");
    if (profile->upper_bound && profile->own.method != SW_OWN_UNKNOWN)
        add_own_use(out, &profile->own);
    if (profile->has_partial_history)
        sw_buf_add(&out->text, "\nThis is provisional: " SW_PARTIAL_NOTICE ".");
}

static const char *advice_without_suggestions(const struct sw_workload_profile *profile)
{
    if (sw_profile_has_too_little_data(profile))
        return profile->status == SW_STATUS_IDLE
                   ? "Idle so far, but under an hour of data is too little to act on."
                   : "Under an hour of data is too little to act on.";
    if (profile->saturates_slice)
        return "It saturates its MIG slice, and needs a larger one.";
    if (profile->busy_but_does_little)
        return "It looks busy but does little: its kernels use a small part of the GPU. Try larger "
               "batches.";
    if (profile->is_crowded)
        return "Its shared GPU is crowded: if it runs slowly, move it to a GPU of its own.";
    if (profile->has_partial_history)
        return "Nothing smaller is advised until its whole history has been read.";
    if (profile->shares)
        return "It shares a GPU already. No change is needed.";
    return profile->status == SW_STATUS_OK
               ? "It makes good use of its GPU. No change is needed."
               : "Under-used, but nothing smaller is known to hold it: give it more work.";
}

static void add_pod_advice(struct sw_message_builder *out,
                           const struct sw_workload_advice *workload)
{
    if (workload->shares_against_a_rule)
        sw_buf_add(
            &out->text,
            "It shares a GPU, which a rule forbids: move it to a GPU or a MIG slice of its own.\n");
    else if (workload->suggestions.count == 0 && !workload->note.text)
        sw_buf_add(&out->text, advice_without_suggestions(workload->profile));
    else if (workload->profile->status == SW_STATUS_UNDER_USED)
        sw_buf_add(&out->text, workload->suggestions.count > 1
                                   ? "Under-used. Any one of these would do:\n"
                                   : "Under-used. ");
    SW_EACH (suggestion, workload->suggestions) {
        sw_message_append(out, &suggestion->message);
        sw_buf_add(&out->text, "\n");
    }
    if (workload->note.text)
        sw_message_append(out, &workload->note);
}

struct sw_annotations sw_pod_annotations(const struct sw_analysis *analysis,
                                         const struct sw_workload_advice *workload,
                                         struct sw_arena *arena)
{
    const struct sw_history *history = analysis->history;
    struct sw_message_builder usage = {0}, advice = {0};

    if (workload->profile->status == SW_STATUS_NO_DATA) {
        sw_buf_printf(&usage.text, "No data: %s.",
                      history->read_at == 0
                          ? history->problem
                          : "Prometheus has no DCGM utilisation for this workload yet");
    } else {
        add_pod_usage(&usage, workload->profile);
        add_pod_advice(&advice, workload);
    }
    return (struct sw_annotations){.usage = sw_message_finish(&usage, "", arena),
                                   .advice = sw_message_finish(&advice, "", arena)};
}
