/* verify_workloads.c: what may be resized, and what each workload and namespace must keep. */
#include "tests/support/truth/review.h"

#include <math.h>

static const char *why_not_resizable(const struct true_fleet *fleet,
                                     const struct true_workload *workload)
{
    if (SW_MIN(fleet->history_steps, workload->pods.items->age_steps) < DAY_STEPS)
        return "has under a day of history";
    if (workload->is_kept)
        return "is annotated to be kept";
    if (true_is_batch(workload))
        return "is batch work";
    return true_pins_node(workload) ? "is pinned" : NULL;
}

static void check_speed(const struct review *review, const struct true_workload *workload,
                        double stated)
{
    const struct true_device old = workload->earlier->device, new = workload->device;
    double busy = fmin(1, workload->earlier->busy_p95 / 100 / true_device_compute(old));
    double share = true_device_compute(new) / new.replicas / true_device_compute(old) /
                   true_slowdown(old.model, new.model);
    double worst = fmin(1, 1 / (1 - busy + busy / share));

    expect(review, stated > 0 && stated <= worst + 0.01,
           "%s may keep only %.2f of its speed, not %.2f", workload->name, worst, stated);
}

static void check_change(const struct review *review, const struct true_workload *workload,
                         const struct sw_planned_workload *planned)
{
    const struct true_workload *earlier = workload->earlier;
    const char *why = why_not_resizable(review->before, earlier);
    bool is_resized = planned->change == SW_WORKLOAD_RESIZED;

    if (!why && is_resized && earlier->gpus > 1)
        why = "has several GPUs";
    if (!why && is_resized && earlier->reserved_fraction > 0 && !earlier->hints_memory)
        why = "reserves memory, with no hint of its need";
    if (!why && !is_resized && earlier->namespace->is_production)
        why = "is in production";
    if (!why && !is_resized && earlier->p95 >= IDLE_BELOW * true_device_compute(earlier->device))
        why = "is not idle";
    if (!why && !true_may_change(review->plan, earlier->pool))
        why = "is not in the one pool that may change";
    if (!why && review->plan->options.stage < (is_resized ? SW_PLAN_RIGHTSIZE : SW_PLAN_IDLE))
        why = "must wait for a later stage";
    expect(review, !why, "%s is changed, though it %s", workload->name, why);
    if (!is_resized)
        return;

    double reserved = workload->reserved_fraction * true_device_mib(workload->device);
    check_speed(review, workload, planned->speed);
    expect(review,
           reserved == 0 || (reserved >= workload->memory_mib &&
                             workload->reserved_fraction * workload->device.replicas <= 1),
           "%s would reserve %.2f of its new device", workload->name, workload->reserved_fraction);
}

static bool could_get(const struct true_fleet *fleet, const struct true_workload *workload,
                      struct true_device device)
{
    SW_EACH (node, fleet->nodes)
        if (true_is_eligible(workload, *node) &&
            true_devices_equal(true_offer_of(*node, workload->request.resource)->device, device))
            return true;
    return false;
}

/* The scheduler does not follow the plan, so each node that it may pick must do. The webhook keeps
 * a pod off the shared GPUs that it must not have. */
static void check_reach(const struct review *review, const struct true_workload *workload)
{
    const struct true_workload *earlier = workload->earlier;
    bool is_steered =
        workload->namespace->is_production || workload->refuses_sharing || workload->gpus > 1;

    SW_EACH (node, review->after->nodes) {
        if (!workload->was_resized && (*node)->pool == (*node)->earlier->pool)
            continue;
        if (!true_is_eligible(workload, *node))
            continue;

        struct true_device device = true_offer_of(*node, workload->request.resource)->device;
        if ((device.replicas > 1 && is_steered) || !true_misfit(earlier, device) ||
            true_devices_equal(device, earlier->device) ||
            (!workload->was_resized && could_get(review->before, earlier, device)))
            continue;
        true_fault(review->faults, "%s could land on %s, where %s", workload->name, (*node)->name,
                   true_misfit(earlier, device));
        return;
    }
}

static void check_workload(const struct review *review, const struct true_workload *workload)
{
    const struct sw_planned_workload *planned = true_planned_workload(review->plan, workload);

    expect(review, true_stays_spread(workload), "%s ends up on one node or in one zone",
           workload->name);
    if (planned && planned->change != SW_WORKLOAD_UNCHANGED)
        check_change(review, workload, planned);
    if (workload->pods.count > 0 && !workload->fits_nowhere)
        check_reach(review, workload);
    expect(review,
           !workload->fits_nowhere || true_has_note(review, SW_NOTE_FITS_NOWHERE, workload->name),
           "the plan does not say that %s fits nowhere", workload->name);
    SW_EACH (pod, workload->pods)
        expect(review, !true_is_batch(workload) || !pod->node || pod->node->pool == workload->pool,
               "the room for %s is not in the pool where it ran", workload->name);
    if (planned && !true_is_batch(workload) && !true_pins_node(workload) &&
        why_not_resizable(review->before, workload->earlier))
        expect(review, planned->left_alone || review->plan->options.stage == SW_PLAN_CONSOLIDATE,
               "the plan does not say why %s is left alone", workload->name);
}

static void check_history_and_caps(const struct review *review)
{
    int steps = review->before->history_steps;

    expect(review,
           review->plan->knows_peaks == (steps > 0) &&
               review->plan->has_day_of_history == (steps >= DAY_STEPS),
           "the plan is wrong about how much history there is");
    SW_EACH (entry, review->before->namespaces) {
        const struct true_namespace *namespace = *entry;

        expect(review,
               namespace->replica_cap < 0 ||
                   true_replicas_held(review->after, namespace) <= namespace->replica_cap,
               "%s goes over its cap of %d", namespace->name, namespace->replica_cap);
    }
}

void true_verify_workloads(const struct review *review)
{
    check_history_and_caps(review);
    SW_EACH (workload, review->after->workloads)
        if ((*workload)->gpus > 0)
            check_workload(review, *workload);
}
