#include "shared/engine/cost/accounts.h"

#include "shared/engine/cost/price.h"
#include "shared/engine/usage/attribution.h"
#include "shared/engine/usage/stats.h"

#define MEMORY_FULL_SHARE 0.95
#define USE_WEIGHT 0.5 /* of a replica's charge; the rest follows what was reserved */

struct books {
    struct sw_accounts *accounts;
    const struct sw_usage *usage;
    const char *label;
    struct sw_map by_name;

    double steps_at[101]; /* card-steps by their utilisation, in whole per cent */
    struct sw_mean idle, memory_full, job_cost;
    double measured_bill, priced_active_hours, capacity_hours, covered_hours;
};

void sw_accounts_done(struct sw_accounts *accounts)
{
    sw_arena_done(&accounts->arena);
}

static const char *owner_of(const struct books *books, const struct sw_group *group)
{
    const struct sw_namespace *namespace =
        sw_cluster_get(books->usage->cluster, SW_KIND_NAMESPACE, group->namespace);
    const char *value = NULL;

    if (!books->label)
        return group->namespace;
    SW_EACH (pod, group->pods)
        value = value ? value : sw_labels_get(&(*pod)->gpu->labels, books->label);
    if (!value && namespace)
        value = sw_labels_get(&namespace->labels, books->label);
    return value && *value ? value : "(no label)";
}

static struct sw_account *account_named(struct books *books, const char *name)
{
    struct sw_arena *arena = &books->accounts->arena;
    struct sw_account *account = sw_map_get(&books->by_name, name);

    if (!account) {
        account = *SW_PUSH(arena, books->accounts->owners) = SW_NEW(arena, struct sw_account, 1);
        account->name = name;
        sw_map_set(&books->by_name, arena, name, account);
    }
    return account;
}

static void charge(struct sw_account *account, double *kind, double hours, double hourly)
{
    *kind += hours;
    if (isnan(hourly))
        account->unpriced_hours += hours;
    else
        account->cost += hours * hourly;
}

static double hours_between(int64_t from_step, int64_t to_step)
{
    return (double)SW_MAX(to_step - from_step + 1, 0) / SW_STEPS_PER_HOUR;
}

static double total_of(struct sw_held held)
{
    return held.whole + held.slices + held.replicas;
}

static double used_hours(const struct sw_tenant *tenant)
{
    double sum = 0;

    for (int64_t step = tenant->from_step; step <= tenant->to_step; step++)
        sum += fmax(0, sw_tenant_at(tenant, step).own.utilization);
    return sum / 100 / SW_STEPS_PER_HOUR;
}

/* Returns the card-hours for which the site has data, and stores the active ones. */
static double measure_site(struct books *books, const struct sw_site *site, double *active)
{
    const struct sw_history *history = books->usage->history;
    double idle_below = books->usage->cluster->settings->engine.idle_below, steps = 0, work = 0;

    SW_EACH (entry, site->devices) {
        const struct sw_device *device = *entry;

        for (int64_t step = history->first_step; step <= history->last_step; step++) {
            const struct sw_sample sample = sw_series_list_at(&device->series, step);

            if (!sw_sample_exists(sample) || sw_device_is_sliced_at(site, device, step))
                continue;
            if (!isnan(sample.memory_mib) && !isnan(device->total_mib))
                sw_mean_add(&books->memory_full,
                            sample.memory_mib >= device->total_mib * MEMORY_FULL_SHARE,
                            device->card_share);
            if (isnan(sample.utilization))
                continue;
            books->steps_at[lroundf(sample.utilization)] += device->card_share;
            sw_mean_add(&books->idle, sample.utilization < idle_below, device->card_share);
            steps += device->card_share;
            work += device->card_share * sample.utilization / 100;
        }
    }
    *active = work / SW_STEPS_PER_HOUR;
    return steps / SW_STEPS_PER_HOUR;
}

/* A node is billed from its creation, or from its first data if that is earlier. One that is gone
 * is known only by its data. */
static double capacity_hours(const struct sw_usage *usage, const struct sw_site *site,
                             double measured)
{
    if (!site->info || site->info->hardware.gpus == 0)
        return measured;

    int64_t from = sw_step_of(site->info->meta.created);
    SW_EACH (device, site->devices)
        SW_EACH (series, (*device)->series)
            from = SW_MIN(from, (*series)->steps.first);
    return (double)site->info->hardware.gpus *
           hours_between(SW_MAX(from, usage->history->first_step), usage->history->last_step);
}

/* The share of its billed time in which a node sent utilisation at all. */
static double coverage(const struct sw_usage *usage, const struct sw_site *site, double capacity)
{
    double steps = 0;

    if (!site->info || site->info->hardware.gpus == 0 || capacity == 0)
        return 1;
    for (int64_t step = usage->history->first_step; step <= usage->history->last_step; step++) {
        bool seen = false;

        SW_EACH (device, site->devices)
            seen = seen || !isnan(sw_series_list_at(&(*device)->series, step).utilization);
        steps += seen;
    }
    return steps / SW_STEPS_PER_HOUR * (double)site->info->hardware.gpus / capacity;
}

static bool is_finished_job(const struct sw_tenant *tenant)
{
    return !tenant->pod && sw_endswith(tenant->group->workload.kind, "Job");
}

static void book_site(struct books *books, const struct sw_site *site, struct sw_map *jobs_seen)
{
    struct sw_accounts *accounts = books->accounts;
    double hourly =
        sw_card_monthly_cost(books->usage->cluster->settings, site->info) / SW_HOURS_A_MONTH;
    double active, measured = measure_site(books, site, &active),
                   capacity = capacity_hours(books->usage, site, measured);
    double reserved = 0, shared_reserved = 0, shared_used = 0;

    SW_EACH (tenant, site->tenants) {
        double hours = total_of(sw_tenant_held(*tenant));

        reserved += hours;
        shared_reserved += (*tenant)->shares ? hours : 0;
        shared_used += (*tenant)->shares ? used_hours(*tenant) : 0;
    }

    /* A step in which a card changes hands is claimed by both pods. */
    double scale = reserved > capacity ? capacity / reserved : 1;
    SW_EACH (entry, site->tenants) {
        const struct sw_tenant *tenant = *entry;
        struct sw_account *account = account_named(books, owner_of(books, tenant->group));
        struct sw_held held = sw_tenant_held(tenant);

        if (tenant->shares && shared_used > 0)
            held.replicas +=
                USE_WEIGHT * (shared_reserved * used_hours(tenant) / shared_used - held.replicas);
        charge(account, &account->whole_hours, held.whole * scale, hourly);
        charge(account, &account->mig_hours, held.slices * scale, hourly);
        charge(account, &account->replica_hours, held.replicas * scale, hourly);
        if (!is_finished_job(tenant))
            continue;

        /* Each pod of a CronJob is taken for one run; a Job's pods are one run together. */
        const char *key =
            sw_workload_key(&accounts->arena, tenant->group->namespace, tenant->group->workload);
        bool is_new =
            sw_streq(tenant->group->workload.kind, "CronJob") || !sw_map_get(jobs_seen, key);
        sw_map_set(jobs_seen, &accounts->arena, key, key);
        accounts->finished_jobs += is_new;
        if (!isnan(hourly)) {
            books->job_cost.sum += total_of(held) * scale * hourly;
            books->job_cost.weight += is_new;
        }
    }

    charge(&accounts->unallocated, &accounts->unallocated.whole_hours, capacity - reserved * scale,
           hourly);
    accounts->allocated_hours += reserved * scale;
    accounts->active_hours += active;
    accounts->bill += isnan(hourly) ? 0 : capacity * hourly;

    double covered = capacity * coverage(books->usage, site, capacity);
    books->capacity_hours += capacity;
    books->covered_hours += covered;
    if (!isnan(hourly)) {
        books->measured_bill += covered * hourly;
        books->priced_active_hours += active;
    }
}

static double percentile(const struct books *books, double share)
{
    double seen = 0;

    for (size_t percent = 0; percent < SW_COUNT(books->steps_at) && books->idle.weight > 0;
         percent++) {
        seen += books->steps_at[percent];
        if (seen >= share * books->idle.weight)
            return (double)percent;
    }
    return NAN;
}

static int compare_accounts(const void *a, const void *b)
{
    return strcmp((*(struct sw_account *const *)a)->name, (*(struct sw_account *const *)b)->name);
}

struct sw_accounts sw_accounts_of(const struct sw_advice *advice, const char *label)
{
    SW_CLEANUP(sw_usage_done)
    struct sw_usage usage = sw_usage_join(advice->cluster, advice->history, advice->now);
    struct sw_accounts accounts = {.unallocated.name = SW_UNALLOCATED};
    struct books books = {.accounts = &accounts, .usage = &usage, .label = label};
    struct sw_map jobs = {0};

    SW_EACH (site, usage.sites)
        book_site(&books, *site, &jobs);
    SW_SORT(accounts.owners, compare_accounts);
    accounts.utilization_median = percentile(&books, 0.5);
    accounts.utilization_p95 = percentile(&books, 0.95);
    accounts.idle_percent = 100 * sw_mean_of(&books.idle);
    accounts.memory_full_percent = 100 * sw_mean_of(&books.memory_full);
    accounts.active_hours = books.idle.weight > 0 ? accounts.active_hours : NAN;
    accounts.cost_per_active_hour =
        books.priced_active_hours > 0 ? books.measured_bill / books.priced_active_hours : NAN;
    accounts.coverage_percent =
        books.capacity_hours > 0 ? 100 * books.covered_hours / books.capacity_hours : NAN;
    accounts.cost_per_finished_job = sw_mean_of(&books.job_cost);
    return accounts;
}
