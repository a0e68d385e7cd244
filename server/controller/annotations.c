#include "server/controller/annotations.h"

#include <inttypes.h>

#include "server/controller/neighbours.h"
#include "shared/base/buf.h"
#include "shared/os/clock.h"

enum {
    MAX_NAMED_WORKLOADS = 5
};

/* Breaks lines at spaces, and inside a word only if it is longer than a line. */
static const char *wrap(const struct sw_buf *text, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf out = {0};

    for (const char *rest = sw_buf_text(text); *rest; rest += strspn(rest, " \n")) {
        size_t length = strcspn(rest, "\n");

        if (length > SW_ANNOTATION_WIDTH) {
            const char *space = memrchr(rest, ' ', SW_ANNOTATION_WIDTH + 1);

            length = space ? (size_t)(space - rest) : SW_ANNOTATION_WIDTH;
            while (length > 1 && (rest[length] & 0xC0) == 0x80) /* not inside a character */
                length--;
        }
        sw_buf_separate(&out, "\n");
        sw_buf_append(&out, rest, length);
        rest += length;
    }
    return out.length > 0 ? sw_arena_text(arena, out.data) : NULL;
}

/* In few sizes, so that a growing history seldom changes the text. */
static const char *span(const struct sw_summary *summary)
{
    int64_t seconds = (int64_t)summary->samples * SW_STEP_SECONDS;

    if (seconds < SW_HOUR)
        return "under an hour";
    if (seconds < SW_DAY)
        return "under a day";
    return seconds < 6 * SW_DAY ? "under a week" : "six days or more";
}

static void add_action(struct sw_buf *out, const struct sw_recommendation *advice)
{
    if (advice->mode == SW_SLICING_NONE)
        sw_buf_add(out, advice->in_place ? "Keep the GPUs whole." : "Go back to whole GPUs.");
    else if (advice->whole_cards > 0)
        sw_buf_printf(out,
                      "%s MIG: %" PRId64 " x %s on all but %" PRId64 " of the GPUs, %" PRId64
                      " slices in all.",
                      advice->in_place ? "Keep" : "Use", advice->slices_per_gpu,
                      advice->profile->name, advice->whole_cards, sw_slices_offered(advice));
    else if (advice->mode == SW_SLICING_MIG)
        sw_buf_printf(out, "%s MIG: %" PRId64 " x %s on each GPU, %" PRId64 " slices in all.",
                      advice->in_place ? "Keep" : "Use", advice->slices_per_gpu,
                      advice->profile->name, advice->total_slices);
    else
        sw_buf_printf(out, "%s time-slicing: %" PRId64 " replicas of each GPU, %" PRId64 " in all.",
                      advice->in_place ? "Keep" : "Use", advice->slices_per_gpu,
                      advice->total_slices);
}

static void add_displaced(struct sw_buf *out, const struct sw_recommendation *advice)
{
    for (size_t i = 0; i < SW_MIN(advice->displaced.count, (size_t)MAX_NAMED_WORKLOADS); i++) {
        const struct sw_displaced *displaced = &advice->displaced.items[i];

        sw_buf_printf(out, "\n%s %s/%s: it %s.",
                      displaced->lacks_room            ? "Move"
                      : advice->mode == SW_SLICING_MIG ? "Keep whole GPUs for"
                                                       : "Move to whole GPUs",
                      displaced->profile->namespace, displaced->profile->workload.name,
                      displaced->reason);
    }
    if (advice->displaced.count > MAX_NAMED_WORKLOADS)
        sw_buf_printf(out, "\nThe node's NodeTwin lists %zu more.",
                      advice->displaced.count - MAX_NAMED_WORKLOADS);
}

struct sw_annotations sw_node_annotations(const struct sw_node_advice *node, struct sw_arena *arena)
{
    const struct sw_recommendation *recommendation = &node->recommendation;
    SW_AUTO_BUF struct sw_buf usage = {0};
    SW_AUTO_BUF struct sw_buf advice = {0};

    if (node->utilization.samples > 0)
        sw_buf_printf(&usage,
                      "Its GPUs are %.0f%% busy on average and %.0f%% at p95, in %s of data.",
                      node->utilization.mean, node->utilization.p95, span(&node->utilization));
    if (node->telemetry == SW_TELEMETRY_STALE)
        sw_buf_printf(&usage, "\nThis is stale: %s.", node->telemetry_note);

    if (recommendation->mode != SW_SLICING_NO_ADVICE) {
        add_action(&advice, recommendation);
        sw_buf_add(&advice, "\n");
    }
    if (!node->unsliceable)
        sw_buf_add(&advice, recommendation->reason);
    add_displaced(&advice, recommendation);
    return (struct sw_annotations){wrap(&usage, arena), wrap(&advice, arena), NULL};
}

static void add_pod_usage(struct sw_buf *out, const struct sw_workload_profile *profile)
{
    const char *device = *profile->mig_profile ? "MIG slice" : "GPU";

    sw_buf_printf(out, "Its %s%s is %.0f%% busy on average and %.0f%% at p95, in %s of data.",
                  profile->upper_bound ? "shared " : "", device, profile->utilization.mean,
                  profile->utilization.p95, span(&profile->utilization));
    if (profile->memory_mib.samples > 0)
        sw_buf_printf(out, "\nMemory peaks at %.1f GiB", profile->memory_mib.peak / SW_MIB_PER_GIB);
    if (profile->memory_mib.samples > 0 && !isnan(profile->memory_total_mib))
        sw_buf_printf(out, " of %.1f GiB", profile->memory_total_mib / SW_MIB_PER_GIB);
    if (profile->memory_mib.samples > 0)
        sw_buf_add(out, ".");
    if (profile->upper_bound)
        sw_buf_add(out, "\nThese figures include its neighbours, so they are an upper bound.");
}

static const char *advice_without_suggestions(const struct sw_workload_profile *profile)
{
    if (sw_profile_is_young(profile))
        return profile->status == SW_STATUS_IDLE
                   ? "Idle so far, but under an hour of data is too little to act on."
                   : "Under an hour of data is too little to act on.";
    if (profile->saturates_slice)
        return "It saturates its MIG slice, and needs a larger one.";
    if (profile->looks_busy)
        return "It looks busy but does little: its kernels use a small part of the GPU. Try larger "
               "batches.";
    if (profile->shares)
        return profile->is_crowded
                   ? "Its shared GPU is crowded: if it runs slowly, move it to a GPU of its own."
                   : "It shares a GPU already. No change is needed.";
    return profile->status == SW_STATUS_OK
               ? "It makes good use of its GPU. No change is needed."
               : "Under-used, but nothing smaller is known to hold it: give it more work.";
}

static void add_pod_advice(struct sw_buf *out, const struct sw_workload_profile *profile)
{
    if (profile->shares_against_a_rule)
        sw_buf_add(
            out,
            "It shares a GPU, which a rule forbids: move it to a GPU or a MIG slice of its own.\n");
    else if (profile->suggestions.count == 0)
        sw_buf_add(out, advice_without_suggestions(profile));
    else if (profile->status == SW_STATUS_UNDER_USED)
        sw_buf_add(out, profile->suggestions.count > 1 ? "Under-used. Any one of these would do:\n"
                                                       : "Under-used. ");
    SW_EACH (suggestion, profile->suggestions)
        sw_buf_printf(out, "%s\n", suggestion->message);
}

struct sw_annotations sw_pod_annotations(const struct sw_advice *advice,
                                         const struct sw_workload_profile *profile,
                                         struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf usage = {0};

    if (profile->status == SW_STATUS_NO_DATA) {
        sw_buf_printf(&usage, "No data: %s.",
                      advice->history->read_at == 0
                          ? advice->history->problem
                          : "Prometheus has no DCGM utilisation for this workload yet");
        return (struct sw_annotations){wrap(&usage, arena), NULL, NULL};
    }
    SW_AUTO_BUF struct sw_buf what_to_do = {0};
    add_pod_usage(&usage, profile);
    add_pod_advice(&what_to_do, profile);
    return (struct sw_annotations){wrap(&usage, arena), wrap(&what_to_do, arena), NULL};
}

const char *sw_placement_annotation(const struct sw_advice *advice, const struct sw_pod *pod,
                                    struct sw_arena *arena)
{
    const struct sw_node_advice *node = sw_advice_node(advice, pod->node_name);
    SW_AUTO_BUF struct sw_buf text = {0};

    if (node)
        sw_neighbours_describe(&node->outlook, pod, &text);
    return wrap(&text, arena);
}
