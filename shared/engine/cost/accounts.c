#include "shared/engine/cost/accounts.h"

#include "shared/engine/cost/costs.h"
#include "shared/engine/usage/attribution.h"
#include "shared/engine/usage/location.h"
#include "shared/model/reservation_pods.h"

#define MEMORY_FULL_SHARE 0.95

/* This share of a GPU replica's charge follows its use, and the rest what it reserved. */
#define USE_WEIGHT 0.5

struct totals {
    struct sw_accounts *accounts;
    const struct sw_join *join;
    const char *label;
    struct sw_arena *arena;
    struct sw_map owners, finished_jobs;
    double steps_at[101]; /* GPU-steps by their utilisation, in whole per cent */
    struct sw_mean idle, memory_full, job_cost;
    double measured_bill, priced_active_hours, capacity_hours, covered_hours;
};

/* One pod's GPU-hours. */
struct hours {
    double whole, mig, replicas;
    double used; /* only for a pod that shares */
};

static const char *owner_of(const struct totals *totals, const struct sw_workload_usage *workload)
{
    const struct sw_namespace *namespace =
        sw_cluster_get(totals->join->cluster, SW_KIND_NAMESPACE, workload->namespace);
    const char *value = NULL;

    if (!totals->label)
        return workload->namespace;
    SW_EACH (pod, workload->pods)
        value = value ? value : sw_labels_get(&(*pod)->gpu->labels, totals->label);
    if (!value && namespace)
        value = sw_labels_get(&namespace->labels, totals->label);
    return sw_is_set(value) ? value : "(no label)";
}

static struct sw_account *ensure_account(struct totals *totals, const char *name)
{
    struct sw_arena *arena = totals->arena;
    struct sw_account *account = sw_map_get(&totals->owners, name);

    if (!account) {
        account = SW_NEW(arena, struct sw_account, 1);
        account->name = name;
        *SW_PUSH(arena, totals->accounts->owners) = account;
        sw_map_set(&totals->owners, arena, name, account);
    }
    return account;
}

static double sum_of(struct hours hours)
{
    return hours.whole + hours.mig + hours.replicas;
}

static void charge(struct sw_account *account, struct hours hours, double scale, double hourly)
{
    account->whole_hours += hours.whole * scale;
    account->mig_hours += hours.mig * scale;
    account->replica_hours += hours.replicas * scale;
    if (isnan(hourly))
        account->unpriced_hours += sum_of(hours) * scale;
    else
        account->cost += sum_of(hours) * scale * hourly;
}

static void add_hours(struct hours *hours, const char *mig_profile, double amount)
{
    if (sw_is_set(mig_profile))
        hours->mig += amount;
    else
        hours->whole += amount;
}

/* StatefulSet pods reuse their names, so a pod held a device only while a series names it. For a
 * pod that is gone, a step with no data at all is taken to mean that the exporter was down. */
static bool held_at(const struct sw_pod_usage *usage, const struct sw_device_allocation *allocation,
                    int64_t step)
{
    return sw_steps_cover(allocation->steps, step) &&
           (sw_is_named_at(allocation, step) ||
            (!usage->pod &&
             !sw_sample_exists(sw_series_list_at(&allocation->device->series, step))));
}

static struct hours hours_of(const struct sw_pod_usage *usage)
{
    const struct sw_steps steps = usage->steps;
    struct hours hours = {0};

    if (usage->held.shares) {
        hours.replicas = sw_pod_physical_gpus(usage) * sw_steps_hours(steps);
        for (int64_t step = steps.from; step <= steps.to; step++)
            hours.used +=
                fmax(0, sw_pod_sample_at(usage, step).own.utilization) / 100 / SW_STEPS_PER_HOUR;
        return hours;
    }

    /* A running pod has held what it asks for since it started. Before then, only series tell. */
    int64_t started = SW_MIN(usage->start_step, steps.to + 1);
    add_hours(&hours, usage->held.mig_profile,
              sw_pod_physical_gpus(usage) * sw_steps_hours((struct sw_steps){started, steps.to}));
    SW_EACH (allocation, usage->allocations) {
        double held = 0;

        for (int64_t step = steps.from; step < started; step++)
            held += held_at(usage, allocation, step);
        add_hours(&hours, allocation->device->mig_profile,
                  allocation->device->gpu_share * held / SW_STEPS_PER_HOUR);
    }
    return hours;
}

/* Returns the GPU-hours for which the node has data, and stores the active ones. */
static double measure_node(struct totals *totals, const struct sw_node_usage *node, double *active)
{
    const struct sw_history *history = totals->join->history;
    double idle_below = totals->join->cluster->settings->engine.idle_below, steps = 0, work = 0;

    SW_EACH (entry, node->devices) {
        const struct sw_device *device = *entry;

        for (int64_t step = history->first_step; step <= history->last_step; step++) {
            const struct sw_sample sample = sw_series_list_at(&device->series, step);

            if (!sw_sample_exists(sample) || sw_device_is_sliced_at(node, device, step))
                continue;
            if (!isnan(sample.memory_mib) && !isnan(device->total_mib))
                sw_mean_add(&totals->memory_full,
                            sample.memory_mib >= device->total_mib * MEMORY_FULL_SHARE,
                            device->gpu_share);
            if (isnan(sample.utilization))
                continue;
            totals->steps_at[lroundf(sample.utilization)] += device->gpu_share;
            sw_mean_add(&totals->idle, sample.utilization < idle_below, device->gpu_share);
            steps += device->gpu_share;
            work += device->gpu_share * sample.utilization / 100;
        }
    }
    *active = work / SW_STEPS_PER_HOUR;
    return steps / SW_STEPS_PER_HOUR;
}

/* A node is billed from its creation, or from its first data if that is earlier. */
static double billed_hours(const struct sw_history *history, const struct sw_node_usage *node)
{
    int64_t from = sw_step_of(node->info->meta.created);

    SW_EACH (device, node->devices)
        SW_EACH (series, (*device)->series)
            from = SW_MIN(from, (*series)->steps.first);
    return sw_steps_hours((struct sw_steps){SW_MAX(from, history->first_step), history->last_step});
}

/* The hours in which any of the node's devices sent a utilisation. */
static double hours_with_data(const struct sw_history *history, const struct sw_node_usage *node)
{
    double steps = 0;

    for (int64_t step = history->first_step; step <= history->last_step; step++) {
        bool seen = false;

        SW_EACH (device, node->devices)
            seen = seen || !isnan(sw_series_list_at(&(*device)->series, step).utilization);
        steps += seen;
    }
    return steps / SW_STEPS_PER_HOUR;
}

/* Each pod of a CronJob counts as one run, and a Job's pods count as one run together. */
static void count_finished_job(struct totals *totals, const struct sw_workload_usage *workload,
                               double cost)
{
    bool is_new = sw_streq(workload->workload.kind, "CronJob") ||
                  !sw_map_get(&totals->finished_jobs, workload->key);

    sw_map_set(&totals->finished_jobs, totals->arena, workload->key, workload);
    totals->accounts->finished_jobs += is_new;
    if (!isnan(cost)) {
        totals->job_cost.sum += cost;
        totals->job_cost.weight += is_new;
    }
}

/* Anyone can imitate a reservation pod outside the namespaces that are meant for them. So there it
 * pays for the hours that its fractions do not. `hours` has those of each pod on the node. */
static double unpaid_hours(const struct sw_join *join, const struct sw_node_usage *node,
                           const struct sw_pod *holder, const struct hours *hours)
{
    if (sw_namespace_reserves_gpus(join->cluster->settings, holder->meta.namespace) ||
        !sw_pod_reserves_gpu(join->cluster, holder))
        return 0;

    const struct sw_steps steps = {SW_MAX(sw_step_of(holder->started), join->history->first_step),
                                   join->history->last_step};
    double gpus = sw_allocation_total(holder, node->info).physical_gpus;
    double unpaid = (isnan(gpus) ? 1 : gpus) * sw_steps_hours(steps);
    for (size_t i = 0; i < node->pods.count; i++)
        if (node->pods.items[i]->pod)
            unpaid -= sum_of(hours[i]) * sw_part_on_reserved_gpu(node->pods.items[i]->pod, holder);
    return fmax(unpaid, 0);
}

static void charge_holder(struct totals *totals, const struct sw_pod *holder, double hours,
                          double scale, double hourly)
{
    const struct sw_workload_usage workload = {.namespace = holder->meta.namespace,
                                               .pods = {&holder, 1}};

    charge(ensure_account(totals, owner_of(totals, &workload)), (struct hours){.whole = hours},
           scale, hourly);
}

/* Returns the hours that it has charged, which are at most `capacity`. */
static double charge_pods(struct totals *totals, const struct sw_node_usage *node, double capacity,
                          double hourly)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct hours *all = SW_NEW(&scratch, struct hours, node->pods.count);
    double reserved = 0, shared_reserved = 0, shared_used = 0;

    for (size_t i = 0; i < node->pods.count; i++) {
        all[i] = hours_of(node->pods.items[i]);
        reserved += sum_of(all[i]);
        shared_reserved += all[i].replicas;
        shared_used += all[i].used;
    }

    const sw_pod_list placed = sw_cluster_pods_on(totals->join->cluster, node->name, &scratch);
    double *unpaid = SW_NEW(&scratch, double, placed.count);
    for (size_t i = 0; i < placed.count; i++) {
        unpaid[i] = unpaid_hours(totals->join, node, placed.items[i], all);
        reserved += unpaid[i];
    }

    /* In a step where a GPU passes from one pod to the next, both seem to hold it. */
    double scale = reserved > capacity ? capacity / reserved : 1;
    for (size_t i = 0; i < placed.count; i++)
        if (unpaid[i] > 0)
            charge_holder(totals, placed.items[i], unpaid[i], scale, hourly);
    for (size_t i = 0; i < node->pods.count; i++) {
        const struct sw_pod_usage *usage = node->pods.items[i];
        struct hours hours = all[i];

        if (shared_used > 0)
            hours.replicas +=
                USE_WEIGHT * (shared_reserved * hours.used / shared_used - hours.replicas);
        charge(ensure_account(totals, owner_of(totals, usage->workload)), hours, scale, hourly);
        if (!usage->pod && sw_endswith(usage->workload->workload.kind, "Job"))
            count_finished_job(totals, usage->workload, sum_of(hours) * scale * hourly);
    }
    return reserved * scale;
}

static void add_node(struct totals *totals, const struct sw_node_usage *node)
{
    const struct sw_history *history = totals->join->history;
    struct sw_accounts *accounts = totals->accounts;
    double hourly =
        sw_gpu_monthly_cost(totals->join->cluster->settings, node->info) / SW_HOURS_A_MONTH;
    int64_t gpus = node->info ? node->info->hardware.gpus : 0;
    double active, measured = measure_node(totals, node, &active);

    /* A node that is gone, or does not say how many GPUs it has, is known only by its data. */
    double capacity = gpus > 0 ? (double)gpus * billed_hours(history, node) : measured;
    double covered = gpus > 0 ? (double)gpus * hours_with_data(history, node) : measured;
    double allocated = charge_pods(totals, node, capacity, hourly);

    charge(&accounts->unallocated, (struct hours){.whole = capacity - allocated}, 1, hourly);
    accounts->allocated_hours += allocated;
    accounts->active_hours += active;
    totals->capacity_hours += capacity;
    totals->covered_hours += covered;
    if (!isnan(hourly)) {
        accounts->bill += capacity * hourly;
        totals->measured_bill += covered * hourly;
        totals->priced_active_hours += active;
    }
}

static double percentile(const struct totals *totals, double share)
{
    double seen = 0;

    for (size_t percent = 0; percent < SW_COUNT(totals->steps_at) && totals->idle.weight > 0;
         percent++) {
        seen += totals->steps_at[percent];
        if (seen >= share * totals->idle.weight)
            return (double)percent;
    }
    return NAN;
}

struct sw_accounts sw_accounts_of(const struct sw_join *join, const char *label,
                                  struct sw_arena *arena)
{
    struct sw_accounts accounts = {.unallocated.name = SW_UNALLOCATED};
    struct totals totals = {.accounts = &accounts, .join = join, .label = label, .arena = arena};

    SW_EACH (node, join->nodes)
        add_node(&totals, *node);
    SW_SORT(accounts.owners, sw_by_first_text_of_pointer);

    accounts.utilization_median = percentile(&totals, 0.5);
    accounts.utilization_p95 = percentile(&totals, 0.95);
    accounts.idle_percent = 100 * sw_mean_of(&totals.idle);
    accounts.memory_full_percent = 100 * sw_mean_of(&totals.memory_full);
    accounts.active_hours = totals.idle.weight > 0 ? accounts.active_hours : NAN;
    accounts.cost_per_active_hour =
        totals.priced_active_hours > 0 ? totals.measured_bill / totals.priced_active_hours : NAN;
    accounts.coverage_percent =
        totals.capacity_hours > 0 ? 100 * totals.covered_hours / totals.capacity_hours : NAN;
    accounts.cost_per_finished_job = sw_mean_of(&totals.job_cost);
    return accounts;
}
