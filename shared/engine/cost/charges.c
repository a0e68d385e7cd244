#include "shared/engine/cost/charges.h"

#include "shared/base/time_text.h"
#include "shared/engine/usage/attribution.h"
#include "shared/engine/usage/location.h"
#include "shared/model/reservation_pods.h"

/* All that is known under one pod's name on the node. */
struct named_pod {
    const struct sw_pod_usage *usage; /* may be NULL */
    SW_LIST(const struct sw_pod_run *) runs;
};

struct charger {
    const struct sw_join *join;
    const struct sw_node_usage *node;
    struct sw_arena *arena;
    struct sw_map by_name;
    SW_LIST(struct named_pod *) pods;
    struct sw_map series_counts; /* by device: how many of its series have a sample at each step */

    const struct sw_node_period *period;
    struct sw_period_charges *result;
};

/* What one pod holds at a time. */
struct holding {
    double gpus;
    bool is_slice, shares;
};

static struct named_pod *ensure_pod(struct charger *c, const struct sw_workload_usage *workload,
                                    const char *name)
{
    const char *key = sw_arena_printf(c->arena, "%s/%s", workload->key, name);
    struct named_pod *pod = sw_map_get(&c->by_name, key);

    if (!pod) {
        pod = SW_NEW(c->arena, struct named_pod, 1);
        sw_map_set(&c->by_name, c->arena, key, pod);
        *SW_PUSH(c->arena, c->pods) = pod;
    }
    return pod;
}

static void add_hours(struct sw_charge *charge, struct holding held, double hours)
{
    if (held.shares)
        charge->replica_hours += held.gpus * hours;
    else if (held.is_slice)
        charge->mig_hours += held.gpus * hours;
    else
        charge->whole_hours += held.gpus * hours;
}

/* The means of a pod's samples, each in per cent of what the pod held. */
struct load {
    struct sw_mean busy;
    struct sw_mean own; /* while it shares; this can be above 100 */
    double used_hours;
};

static void add_sample(struct load *load, const struct sw_pod_usage *usage, int64_t step,
                       struct holding held, double hours)
{
    const struct sw_pod_sample sample = sw_pod_sample_at(usage, step);

    if (held.shares && !isnan(sample.own.utilization))
        load->used_hours += sample.own.utilization / 100 * hours;

    if (held.shares && held.gpus > 0)
        sw_mean_add(&load->own, sample.own.utilization / held.gpus, hours);

    /* Where a pod's own part of a shared GPU is not known, it is idle only while that GPU is. */
    if (held.shares && held.gpus > 0 && sample.method != SW_OWN_UNKNOWN)
        sw_mean_add(&load->busy, sample.own.utilization / held.gpus, hours);
    else
        sw_mean_add(&load->busy, sample.measured.utilization, hours);
}

static void add_charge(const struct charger *c, struct sw_charge charge, const struct load *load)
{
    double busy = sw_mean_of(&load->busy);

    charge.idle_share = isnan(busy) ? NAN : fmax(1 - busy / 100, 0);
    charge.used_hours = load->used_hours;
    charge.excess_share = fmax(sw_mean_of(&load->own) / 100 - (1 - charge.idle_share), 0);
    if (sw_charge_hours(&charge) > 0)
        *SW_PUSH(c->arena, c->result->pods) = charge;
}

/* Adds what a request came to during the period. Returns false if the node offered no such
 * resource then. */
static bool add_request(const struct charger *c, const struct sw_amount *request,
                        struct holding *held)
{
    const char *name = sw_metric_spelling(request->resource, c->arena);
    const struct sw_period_resource *found = NULL;

    SW_EACH (resource, c->period->resources)
        if (sw_streq(resource->name, name))
            found = resource;
    if (!found)
        return false;
    held->gpus += (double)request->count *
                  sw_mig_profile_share(c->period->model, found->mig_profile) / found->replicas;
    held->is_slice |= sw_is_set(found->mig_profile);
    held->shares |= found->replicas > 1;
    return true;
}

static struct holding holding_of_total(struct sw_allocation_total total)
{
    return (struct holding){isnan(total.physical_gpus) ? (double)total.units : total.physical_gpus,
                            sw_is_set(total.mig_profile), total.shares};
}

/* A request for a device plugin's resource is worth what that resource was at the time. A fraction
 * or a claim says by itself how much it holds. */
static struct holding holding_of_run(const struct charger *c, const struct sw_pod_run *run,
                                     const struct sw_pod_usage *usage)
{
    const struct sw_gpu_spec *spec = run->pod ? run->pod->gpu : NULL;
    const sw_amounts *requests = spec ? &spec->demand : &run->record->requests;
    const struct sw_node_info *info = c->node->info;
    bool is_known = !spec || (spec->fractions.count + spec->claims.count == 0);
    struct holding held = {0};

    SW_EACH (request, *requests)
        is_known = is_known && add_request(c, request, &held);
    if (is_known)
        return held;
    if (usage && usage->held.units > 0 && (!run->pod || usage->pod == run->pod))
        return holding_of_total(usage->held);
    if (run->pod)
        return holding_of_total(sw_allocation_total(run->pod, info));

    held = (struct holding){0};
    SW_EACH (request, *requests) {
        const char *slice = sw_startswith(request->resource, "nvidia_com_mig_");

        held.gpus +=
            (double)request->count * sw_mig_profile_share(c->period->model, slice ? slice : "");
        held.is_slice |= slice != NULL;
    }
    return held;
}

static double hours_within(int64_t from, int64_t to, struct sw_steps steps)
{
    int64_t seconds =
        SW_MIN(to, steps.to * SW_STEP_SECONDS) - SW_MAX(from, (steps.from - 1) * SW_STEP_SECONDS);

    return (double)SW_MAX(seconds, 0) / SW_HOUR;
}

static void charge_run(const struct charger *c, const struct sw_pod_run *run,
                       const struct sw_pod_usage *usage)
{
    const struct sw_steps steps = c->period->steps;
    double hours = hours_within(run->from, run->to, steps);
    if (hours == 0)
        return;

    const struct holding held = holding_of_run(c, run, usage);
    struct sw_charge charge = {
        run->workload->namespace,         run->name, run->uid, run->pod, run->workload,
        .has_ended = run->to != INT64_MAX};
    struct load load = {0};

    add_hours(&charge, held, hours);
    for (int64_t step = SW_MAX(sw_step_of(run->from + 1), steps.from);
         usage && step <= steps.to && (step - 1) * SW_STEP_SECONDS < run->to; step++)
        if (sw_steps_cover(usage->steps, step))
            add_sample(&load, usage, step, held,
                       hours_within(run->from, run->to, (struct sw_steps){step, step}));
    add_charge(c, charge, &load);
}

static bool is_in_a_run(const struct named_pod *pod, int64_t step)
{
    SW_EACH (run, pod->runs)
        if (step >= sw_step_of((*run)->from) && (step - 1) * SW_STEP_SECONDS < (*run)->known_until)
            return true;
    return false;
}

struct holder_series {
    const char *holder; /* first, for sorting; empty for the free device */
    const struct sw_series *series;
};

/* Two jobs that scrape one exporter give one holder two series, which count as one. */
static int *count_holders(const struct charger *c, const struct sw_device *device)
{
    const struct sw_history *history = c->join->history;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    int *counts = SW_NEW(c->arena, int, c->join->step_count);
    const char **last_counted = SW_NEW(&scratch, const char *, c->join->step_count);
    SW_LIST(struct holder_series) all = {0};

    SW_EACH (series, device->series) {
        const char *holder =
            sw_series_names_pod(*series)
                ? sw_arena_printf(&scratch, "%s/%s", (*series)->namespace, (*series)->pod)
                : "";

        *SW_PUSH(&scratch, all) = (struct holder_series){holder, *series};
    }
    SW_SORT(all, sw_by_first_text);
    SW_EACH (one, all) {
        for (int64_t at = SW_MAX(one->series->steps.first, history->first_step);
             at < SW_MIN(one->series->steps.end, history->last_step + 1); at++) {
            const char **last = &last_counted[at - history->first_step];

            if (sw_sample_exists(sw_series_at(one->series, at)) &&
                !(*last && sw_streq(*last, one->holder))) {
                counts[at - history->first_step]++;
                *last = one->holder;
            }
        }
    }
    return counts;
}

static int series_at(struct charger *c, const struct sw_device *device, int64_t step)
{
    int *counts = sw_map_get(&c->series_counts, device->id);

    if (!counts) {
        counts = count_holders(c, device);
        sw_map_set(&c->series_counts, c->arena, device->id, counts);
    }
    return counts[step - c->join->history->first_step];
}

/* In a step where a device changes hands, each holder has a series, and so has the free device.
 * They get equal parts of that step. Series that go on beside the pod's own are copies. */
static double part_of_step(struct charger *c, const struct sw_device_allocation *allocation,
                           int64_t step)
{
    if (!sw_is_named_at(allocation, step))
        return sw_sample_exists(sw_series_list_at(&allocation->device->series, step)) ? 0 : 1;

    bool goes_back = sw_is_named_at(allocation, step - 1),
         goes_on = sw_is_named_at(allocation, step + 1);
    if (goes_back && goes_on)
        return 1;

    int copies =
        goes_back || goes_on ? series_at(c, allocation->device, goes_on ? step + 1 : step - 1) : 1;
    return 1.0 / (1 + SW_MAX(series_at(c, allocation->device, step) - copies, 0));
}

/* Without a record of the time, a device on which several pods were named at once was shared. */
static struct holding holding_of_device(const struct charger *c, const struct sw_pod_usage *usage,
                                        const struct sw_device *device)
{
    struct holding held = {device->gpu_share, sw_is_set(device->mig_profile), false};
    bool is_recorded = c->period->source <= SW_FROM_KUBE_STATE;
    double replicas = 1;

    SW_EACH (resource, c->period->resources)
        if (sw_streq(resource->mig_profile, device->mig_profile))
            replicas = fmax(replicas, resource->replicas);
    held.gpus /= replicas;
    held.shares = replicas > 1;
    if (!held.shares && !is_recorded && usage->held.shares && usage->held.units > 0) {
        held.gpus = sw_pod_physical_gpus(usage) / (double)usage->held.units;
        held.shares = true;
    }
    return held;
}

/* Charges the steps at which only the series tell that the pod was there. */
static void charge_series(struct charger *c, const struct named_pod *pod)
{
    const struct sw_pod_usage *usage = pod->usage;
    struct sw_charge charge = {
        usage->workload->namespace, usage->name,         "", NULL, usage->workload,
        .has_ended = !usage->pod,   .is_estimated = true};
    struct load load = {0};

    SW_EACH (allocation, usage->allocations) {
        const struct holding held = holding_of_device(c, usage, allocation->device);
        int64_t last =
            SW_MIN(SW_MIN(allocation->steps.to, c->period->steps.to), usage->start_step - 1);

        for (int64_t step = SW_MAX(allocation->steps.from, c->period->steps.from); step <= last;
             step++) {
            if (is_in_a_run(pod, step))
                continue;

            double hours =
                (held.shares ? 1 : part_of_step(c, allocation, step)) / SW_STEPS_PER_HOUR;
            add_hours(&charge, held, hours);
            if (hours > 0)
                add_sample(&load, usage, step, held, hours);
        }
    }
    add_charge(c, charge, &load);
}

/* Anyone can imitate a reservation pod outside the namespaces that are meant for them. So there it
 * pays for the hours that its fractions do not. */
static void charge_reservation(const struct charger *c, const struct sw_pod *holder)
{
    const struct sw_cluster_state *cluster = c->join->cluster;
    if (sw_namespace_reserves_gpus(cluster->settings, holder->meta.namespace) ||
        !sw_pod_reserves_gpu(cluster, holder))
        return;

    double gpus = sw_allocation_total(holder, c->node->info).physical_gpus;
    double unpaid =
        (isnan(gpus) ? 1 : gpus) * hours_within(holder->started, INT64_MAX, c->period->steps);
    SW_EACH (charge, c->result->pods)
        if (charge->pod)
            unpaid -= sw_charge_hours(charge) * sw_part_on_reserved_gpu(charge->pod, holder);
    add_charge(c,
               (struct sw_charge){holder->meta.namespace, holder->meta.name, holder->meta.uid,
                                  holder, .whole_hours = unpaid},
               &(struct load){0});
}

/* Pods can seem to hold more than the node has, as when one starts while another is stopping. A
 * node that does not say how many GPUs it has is known only by what its pods hold. */
static void fit_into_capacity(const struct sw_node_period *period, struct sw_period_charges *result)
{
    double held = 0, excess = 0;

    SW_EACH (charge, result->pods) {
        held += sw_charge_hours(charge);
        excess += charge->replica_hours * charge->excess_share;
    }
    result->capacity_hours =
        period->gpus > 0 ? (double)period->gpus * sw_steps_hours(period->steps) : held;
    result->unallocated_hours = fmax(result->capacity_hours - held, 0);
    result->unallocated_idle_hours = fmax(result->unallocated_hours - excess, 0);
    if (held <= result->capacity_hours)
        return;
    SW_EACH (charge, result->pods) {
        charge->whole_hours *= result->capacity_hours / held;
        charge->mig_hours *= result->capacity_hours / held;
        charge->replica_hours *= result->capacity_hours / held;
    }
}

const struct sw_period_charges *sw_charges_of(const struct sw_join *join,
                                              const struct sw_node_usage *node,
                                              const sw_node_periods *periods,
                                              struct sw_arena *arena)
{
    struct sw_period_charges *all = SW_NEW(arena, struct sw_period_charges, periods->count);
    const sw_pod_list placed = sw_cluster_pods_on(join->cluster, node->name, arena);
    struct charger c = {.join = join, .node = node, .arena = arena};

    SW_EACH (usage, node->pods)
        ensure_pod(&c, (*usage)->workload, (*usage)->name)->usage = *usage;
    SW_EACH (run, node->runs) {
        struct named_pod *pod = ensure_pod(&c, run->workload, run->name);

        *SW_PUSH(arena, pod->runs) = run;
    }

    for (size_t i = 0; i < periods->count; i++) {
        c.period = &periods->items[i];
        c.result = &all[i];
        SW_EACH (pod, c.pods) {
            SW_EACH (run, (*pod)->runs)
                charge_run(&c, *run, (*pod)->usage);
            if ((*pod)->usage)
                charge_series(&c, *pod);
        }
        SW_EACH (pod, placed)
            charge_reservation(&c, *pod);
        fit_into_capacity(c.period, c.result);
    }
    return all;
}
