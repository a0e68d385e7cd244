#include "shared/engine/cost/accounts.h"

#include "shared/engine/cost/charges.h"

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

static const char *recorded_label(const struct totals *totals, const char *key)
{
    const struct sw_records *records = totals->join->history->records;

    return records ? sw_map_get(&records->label_values, key) : NULL;
}

/* A pod's own label comes first, then that of its workload's present pods, and then its
 * namespace's. */
static const char *owner_of(const struct totals *totals, const struct sw_charge *charge)
{
    if (!totals->label)
        return charge->namespace;

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_namespace *namespace =
        sw_cluster_get(totals->join->cluster, SW_KIND_NAMESPACE, charge->namespace);
    const char *name = sw_arena_printf(&scratch, "%s/%s", charge->namespace, charge->pod_name);
    const char *value =
        charge->pod
            ? sw_labels_get(&charge->pod->gpu->labels, totals->label)
            : recorded_label(totals, sw_is_set(charge->uid)
                                         ? sw_arena_printf(&scratch, "%s/%s", name, charge->uid)
                                         : name);

    for (size_t i = 0; !value && charge->workload && i < charge->workload->pods.count; i++)
        value = sw_labels_get(&charge->workload->pods.items[i]->gpu->labels, totals->label);
    if (!value)
        value = namespace ? sw_labels_get(&namespace->labels, totals->label)
                          : recorded_label(totals, charge->namespace);
    return sw_is_set(value) ? value : "(no label)";
}

static struct sw_account *ensure_account(struct totals *totals, const char *name)
{
    struct sw_arena *arena = totals->arena;
    struct sw_account *account = sw_map_get(&totals->owners, name);

    if (!account) {
        account = SW_NEW(arena, struct sw_account, 1);
        account->name = name;
        account->idle_hours = NAN;
        *SW_PUSH(arena, totals->accounts->owners) = account;
        sw_map_set(&totals->owners, arena, name, account);
    }
    return account;
}

static void add_charge(struct sw_account *account, const struct sw_charge *charge,
                       const struct sw_node_period *period)
{
    double hours = sw_charge_hours(charge);

    account->whole_hours += charge->whole_hours;
    account->mig_hours += charge->mig_hours;
    account->replica_hours += charge->replica_hours;
    if (isnan(period->gpu_hourly))
        account->unpriced_hours += hours;
    else
        account->cost += hours * period->gpu_hourly;
    if (charge->is_estimated || period->is_estimated)
        account->estimated_hours += hours;
}

/* Returns the node's active GPU-hours during the steps. */
static double measure_node(struct totals *totals, const struct sw_node_usage *node,
                           struct sw_steps steps)
{
    double idle_below = totals->join->cluster->settings->engine.idle_below, work = 0;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    double *measured_gpus = SW_NEW(&scratch, double, (size_t)(steps.to - steps.from + 1));

    SW_EACH (entry, node->devices) {
        const struct sw_device *device = *entry;

        for (int64_t step = steps.from; step <= steps.to; step++) {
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
            work += device->gpu_share * sample.utilization / 100;
            measured_gpus[step - steps.from] += device->gpu_share;
        }
    }
    for (int64_t step = steps.from; step <= steps.to; step++) {
        double free_gpus = sw_unexported_free_gpus(node, step, measured_gpus[step - steps.from]);

        totals->steps_at[0] += free_gpus;
        sw_mean_add(&totals->idle, true, free_gpus);
    }
    return work / SW_STEPS_PER_HOUR;
}

/* The hours in which any of the node's devices sent a utilisation. */
static double hours_with_data(const struct sw_node_usage *node, struct sw_steps steps)
{
    double count = 0;

    for (int64_t step = steps.from; step <= steps.to; step++) {
        bool seen = false;

        SW_EACH (device, node->devices)
            seen = seen || !isnan(sw_series_list_at(&(*device)->series, step).utilization);
        count += seen;
    }
    return count / SW_STEPS_PER_HOUR;
}

/* Each pod of a CronJob counts as one run, and a Job's pods count as one run together. */
static void count_finished_job(struct totals *totals, const struct sw_charge *charge, double cost)
{
    const struct sw_workload_usage *workload = charge->workload;
    const char *run = sw_streq(workload->workload.kind, "CronJob")
                          ? sw_arena_printf(totals->arena, "%s/%s", workload->key, charge->pod_name)
                          : workload->key;
    bool is_new = !sw_map_get(&totals->finished_jobs, run);

    sw_map_set(&totals->finished_jobs, totals->arena, run, workload);
    totals->accounts->finished_jobs += is_new;
    if (!isnan(cost)) {
        totals->job_cost.sum += cost;
        totals->job_cost.weight += is_new;
    }
}

/* A pod that was never measured pays for just what it reserved. */
static void charge_pods(struct totals *totals, const struct sw_node_period *period,
                        const struct sw_period_charges *charges)
{
    double shared_reserved = 0, shared_used = 0;

    SW_EACH (charge, charges->pods) {
        if (!isnan(charge->idle_share))
            shared_reserved += charge->replica_hours;
        shared_used += charge->used_hours;
    }
    SW_EACH (held, charges->pods) {
        struct sw_account *account = ensure_account(totals, owner_of(totals, held));
        struct sw_charge charge = *held;

        if (!isnan(charge.idle_share))
            account->idle_hours =
                fmax(account->idle_hours, 0) + sw_charge_hours(held) * charge.idle_share;
        if (shared_used > 0 && !isnan(charge.idle_share))
            charge.replica_hours +=
                USE_WEIGHT *
                (shared_reserved * charge.used_hours / shared_used - charge.replica_hours);
        add_charge(account, &charge, period);
        if (charge.has_ended && sw_endswith(charge.workload->workload.kind, "Job"))
            count_finished_job(totals, &charge, sw_charge_hours(&charge) * period->gpu_hourly);
    }
}

static void add_period(struct totals *totals, const struct sw_node_usage *node,
                       const struct sw_node_period *period, const struct sw_period_charges *charges)
{
    struct sw_accounts *accounts = totals->accounts;
    double capacity = charges->capacity_hours, active = measure_node(totals, node, period->steps);
    double covered =
        capacity * hours_with_data(node, period->steps) / sw_steps_hours(period->steps);

    charge_pods(totals, period, charges);
    add_charge(&accounts->unallocated,
               &(struct sw_charge){.whole_hours = charges->unallocated_hours}, period);
    accounts->unallocated.idle_hours += charges->unallocated_idle_hours;
    accounts->allocated_hours += capacity - charges->unallocated_hours;
    accounts->active_hours += active;
    accounts->hours_by_source[period->source] += capacity;
    totals->capacity_hours += capacity;
    totals->covered_hours += covered;
    if (!isnan(period->gpu_hourly)) {
        accounts->bill += capacity * period->gpu_hourly;
        accounts->estimated_bill += period->is_estimated ? capacity * period->gpu_hourly : 0;
        totals->measured_bill += covered * period->gpu_hourly;
        totals->priced_active_hours += active;
    }
}

static void add_nodes(struct totals *totals)
{
    const struct sw_join *join = totals->join;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_node_periods *periods = sw_node_periods_of(join, &scratch);

    for (size_t i = 0; i < join->nodes.count; i++) {
        SW_AUTO_ARENA struct sw_arena of_node = {0};
        const struct sw_node_usage *node = join->nodes.items[i];
        const struct sw_period_charges *charges = sw_charges_of(join, node, &periods[i], &of_node);

        for (size_t j = 0; j < periods[i].count; j++)
            add_period(totals, node, &periods[i].items[j], &charges[j]);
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

    add_nodes(&totals);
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
