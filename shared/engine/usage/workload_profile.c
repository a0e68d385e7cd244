#include "shared/engine/usage/workload_profile.h"

#include "shared/engine/advice/suggest.h"
#include "shared/engine/cost/price.h"
#include "shared/engine/usage/attribution.h"
#include "shared/engine/usage/stats.h"
#include "shared/policy/production.h"
#include "shared/policy/verdict.h"

/* A slice this busy at p95, or a shared card on average, is holding its workloads back. */
#define SATURATED_PERCENT 90.0

/* Of the time in which kernels run. */
#define LITTLE_SM_SHARE 0.25
#define LITTLE_BANDWIDTH_SHARE 0.05

enum {
    TREND_POINTS = 64
};

static float *unknown_steps(const struct sw_usage *usage, struct sw_arena *arena)
{
    float *values = SW_NEW(arena, float, usage->steps);

    for (size_t i = 0; i < usage->steps; i++)
        values[i] = NAN;
    return values;
}

static void fold_mean(float *mean, float value, float count)
{
    *mean = count == 1 ? value : *mean + (value - *mean) / count;
}

/* The device that the exporter named the tenant on last, or NULL. */
static const struct sw_device *latest_device(const struct sw_tenant *tenant)
{
    const struct sw_holding *latest = NULL;

    SW_EACH (holding, tenant->holdings)
        if (!latest || holding->to_step > latest->to_step)
            latest = holding;
    return latest ? latest->device : NULL;
}

/* The total memory of the largest device that the tenant may be using now. */
static double memory_total(const struct sw_tenant *tenant)
{
    const struct sw_node_info *info = tenant->site->info;
    const struct sw_device *latest = latest_device(tenant);
    double total = NAN;

    SW_EACH (device, tenant->site->devices)
        if (sw_tenant_may_use(tenant, *device) &&
            (!latest || sw_streq((*device)->mig_profile, latest->mig_profile)))
            total = fmax(total, (*device)->total_mib);
    return isnan(total) && info ? sw_node_device_mib(info, tenant->mig_profile) : total;
}

static void set_trend(struct sw_workload_profile *profile, const float *utilization, size_t steps,
                      struct sw_arena *arena)
{
    size_t stride = (steps + TREND_POINTS - 1) / TREND_POINTS;

    profile->trend.items = SW_NEW(arena, float, SW_MIN(steps, (size_t)TREND_POINTS));
    for (size_t start = 0; start < steps; start += stride) {
        struct sw_mean mean = {0};

        for (size_t i = start; i < SW_MIN(start + stride, steps); i++)
            sw_mean_add(&mean, utilization[i], 1);
        profile->trend.items[profile->trend.count++] = (float)sw_mean_of(&mean);
    }
}

/* A workload that moved between cards and slices is judged against `present`, which may be NULL.
 * Only the exporter's devices are compared, since it and the node can spell one profile in two
 * ways. */
static void measure(const struct sw_usage *usage, const struct sw_group *group,
                    const struct sw_device *present, struct sw_workload_profile *profile,
                    struct sw_arena *arena)
{
    const struct sw_engine_settings *settings = &usage->cluster->settings->engine;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    float *utilization = unknown_steps(usage, &scratch), *load = unknown_steps(usage, &scratch);
    float *memory = unknown_steps(usage, &scratch), *own_memory = unknown_steps(usage, &scratch);
    float *pods = SW_NEW(&scratch, float, usage->steps);
    float *as_now = unknown_steps(usage, &scratch);
    float *load_alone = unknown_steps(usage, &scratch),
          *memory_alone = unknown_steps(usage, &scratch);

    SW_EACH (tenant, group->tenants) {
        for (int64_t step = (*tenant)->from_step; step <= (*tenant)->to_step; step++) {
            const struct sw_reading reading = sw_tenant_at(*tenant, step);
            size_t i = (size_t)(step - usage->history->first_step);

            memory[i] = sw_larger(memory[i], reading.measured.memory_mib);
            own_memory[i] = sw_larger(own_memory[i], reading.own.memory_mib);
            if (!reading.is_upper_bound) {
                load_alone[i] = sw_larger(load_alone[i], reading.own.utilization);
                memory_alone[i] = sw_larger(memory_alone[i], reading.own.memory_mib);
            }
            if (isnan(reading.measured.utilization))
                continue;

            float scale = present ? (float)(reading.device->card_share / present->card_share) : 1;
            pods[i]++;
            fold_mean(&utilization[i], fminf(100, reading.measured.utilization * scale), pods[i]);
            fold_mean(&load[i], reading.own.utilization, pods[i]);
            profile->upper_bound |= reading.is_upper_bound;
            if ((*tenant)->shares == profile->shares && scale == 1 &&
                sw_streq((*tenant)->mig_profile, profile->mig_profile))
                as_now[i] = sw_larger(as_now[i], reading.measured.utilization);
        }
    }

    const struct sw_summary own = sw_summarize(own_memory, usage->steps);
    const struct sw_summary now = sw_summarize(as_now, usage->steps);

    profile->saturates_slice =
        *profile->mig_profile && !profile->shares && now.p95 >= SATURATED_PERCENT;
    profile->is_crowded = profile->shares && now.mean >= SATURATED_PERCENT;
    set_trend(profile, utilization, usage->steps, arena);
    profile->utilization = sw_summarize(utilization, usage->steps);
    profile->load = sw_summarize(load, usage->steps);
    profile->memory_mib = sw_summarize(memory, usage->steps);
    profile->memory_need_mib =
        (settings->memory_basis == SW_MEMORY_PEAK ? own.peak : own.p95) * settings->memory_margin;

    profile->best_load = sw_summarize(load_alone, usage->steps);
    profile->best_memory_mib = sw_summarize(memory_alone, usage->steps);
    if (profile->best_load.samples < SW_STEPS_PER_HOUR) {
        profile->best_load = profile->load;
        profile->best_memory_mib = own;
    }
}

static void add_hours(struct sw_mean *means, const struct sw_packed_series *hours)
{
    for (int64_t hour = hours->first; hour < hours->end; hour++) {
        float values[SW_ACTIVITY_COUNT];

        sw_packed_series_read(hours, hour, values);
        for (size_t i = 0; i < SW_ACTIVITY_COUNT; i++)
            sw_mean_add(&means[i], values[i], 1);
    }
}

static void measure_activity(const struct sw_group *group, struct sw_workload_profile *profile)
{
    struct sw_mean means[SW_ACTIVITY_COUNT] = {0};

    SW_EACH (tenant, group->tenants)
        SW_EACH (holding, (*tenant)->holdings)
            SW_EACH (series, holding->series)
                add_hours(means, &(*series)->hours);
    for (size_t i = 0; i < SW_ACTIVITY_COUNT; i++)
        profile->activity[i] = sw_mean_of(&means[i]);
}

/* Utilisation only says that some kernel ran. The profiling counters can stick at exactly 0 after
 * a fault, which proves nothing. */
static bool looks_busy(const struct sw_engine_settings *settings,
                       const struct sw_workload_profile *profile)
{
    double busy = profile->utilization.mean, sm = profile->activity[SW_SM_ACTIVE],
           bandwidth = profile->activity[SW_MEMORY_BANDWIDTH];

    if (!(busy >= settings->under_used_below) || profile->shares)
        return false;
    return sm > 0 ? sm < busy * LITTLE_SM_SHARE
                  : bandwidth > 0 && bandwidth < busy * LITTLE_BANDWIDTH_SHARE;
}

/* A few missing steps prove nothing either way, but most of the day must have been seen. */
static bool was_idle_for_a_day(const struct sw_usage *usage, const struct sw_tenant *tenant)
{
    const int64_t steps = 24 * (int64_t)SW_STEPS_PER_HOUR, first = sw_step_of(usage->now) - steps;
    int64_t seen = 0;

    if (!tenant->pod || tenant->from_step > first)
        return false;
    for (int64_t step = first; step <= tenant->to_step; step++) {
        float utilization = sw_tenant_at(tenant, step).measured.utilization;

        if (utilization >= usage->cluster->settings->engine.idle_below)
            return false;
        seen += !isnan(utilization);
    }
    return seen * 10 >= steps * 9;
}

static void classify(const struct sw_engine_settings *settings, struct sw_workload_profile *profile)
{
    double p95 = profile->utilization.p95;
    double memory_percent = 100 * profile->memory_mib.p95 / profile->memory_total_mib;

    if (profile->utilization.samples == 0)
        profile->status = SW_STATUS_NO_DATA;
    else if (p95 < settings->idle_below)
        profile->status = SW_STATUS_IDLE;
    else if (p95 < settings->under_used_below || memory_percent < settings->memory_under_used_below)
        profile->status = SW_STATUS_UNDER_USED;
    else
        profile->status = SW_STATUS_OK;

    profile->intensity = sw_intensity_of_load(settings, profile->load.p95);
}

/* Prefers a pod that runs now, then the latest; the name only makes the choice repeatable. */
static bool is_more_typical(const struct sw_tenant *a, const struct sw_tenant *b)
{
    if ((a->pod != NULL) != (b->pod != NULL))
        return a->pod != NULL;
    return a->to_step != b->to_step ? a->to_step > b->to_step
                                    : strcmp(a->site->name, b->site->name) < 0;
}

/* Returns its most typical tenant, or NULL. */
static const struct sw_tenant *describe_hardware(const struct sw_group *group,
                                                 struct sw_workload_profile *profile)
{
    const struct sw_tenant *typical = NULL;

    SW_EACH (tenant, group->tenants) {
        if (!typical || is_more_typical(*tenant, typical))
            typical = *tenant;
        profile->gpus_per_pod = SW_MAX(profile->gpus_per_pod, (*tenant)->gpus);
    }
    if (!typical) {
        SW_EACH (pod, group->pods)
            SW_EACH (demand, (*pod)->gpu->demand)
                profile->gpus_per_pod = SW_MAX(profile->gpus_per_pod, demand->count);
        return NULL;
    }

    profile->mig_profile = typical->mig_profile;
    profile->memory_total_mib = memory_total(typical);
    if (typical->site->info)
        profile->model = typical->site->info->hardware.product;
    if (!*profile->model && typical->site->devices.count > 0)
        profile->model = typical->site->devices.items[0]->model_name;
    return typical;
}

static void add_up_holdings(const struct sw_settings *settings, const struct sw_group *group,
                            struct sw_workload_profile *profile)
{
    double cost = 0;

    SW_EACH (tenant, group->tenants) {
        if (!(*tenant)->pod)
            continue;
        profile->placed_pods++;
        profile->shares |= (*tenant)->shares;
        profile->gpus += (*tenant)->gpus;
        profile->cards += (*tenant)->cards;
        cost += (*tenant)->cards * sw_card_monthly_cost(settings, (*tenant)->site->info);
    }
    profile->monthly_cost = profile->gpus > 0 ? cost : NAN;
}

/* Would the webhook refuse the workload's pods one time-sliced replica each? */
static void judge_replicas(const struct sw_usage *usage, struct sw_workload_profile *profile)
{
    const struct sw_pod *pod = NULL;

    SW_EACH (candidate, profile->pods)
        if (sw_pod_is_placed(*candidate) && (!pod || sw_pod_is_older(pod, *candidate)))
            pod = *candidate;
    if (!pod || profile->gpus_per_pod != 1 || pod->gpu->demand.count != 1)
        return;

    struct sw_policy_input input =
        sw_policy_input_of(usage->cluster, pod, SW_STAGE_PLACEMENT, usage->now);
    profile->replicas_left = sw_verdict_replicas_left(&input);
    if (!profile->shares)
        input.replicas_in_use += profile->gpus - 1;
    profile->must_not_share |=
        sw_verdict_forbids_sharing(&input, pod->gpu->demand.items[0].resource);
}

static bool shares_against_a_rule(const struct sw_usage *usage, const struct sw_group *group)
{
    SW_EACH (tenant, group->tenants) {
        if ((*tenant)->pod && (*tenant)->shares && (*tenant)->site->info) {
            const struct sw_policy_input input =
                sw_policy_input_of(usage->cluster, (*tenant)->pod, SW_STAGE_PLACEMENT, usage->now);

            return sw_violates_any_rule(&input, (*tenant)->site->info);
        }
    }
    return false;
}

struct sw_workload_profile *sw_profile_new(const struct sw_usage *usage,
                                           const struct sw_group *group, struct sw_arena *arena)
{
    struct sw_workload_profile *profile = SW_NEW(arena, struct sw_workload_profile, 1);

    *profile = (struct sw_workload_profile){
        .key = sw_workload_key(arena, group->namespace, group->workload),
        .namespace = group->namespace,
        .workload = {group->workload.kind, sw_arena_text(arena, group->workload.name)},
        .pods = {group->pods.items, group->pods.count},
        .model = "",
        .mig_profile = "",
        .memory_total_mib = NAN,
        .replicas_left = INT64_MAX,
        .must_not_share = sw_is_production(usage->cluster, group->namespace),
    };
    SW_MOVE(arena, profile->pods);
    SW_EACH (pod, group->pods)
        profile->must_not_share |= sw_pod_refuses_sharing(*pod);
    const struct sw_tenant *typical = describe_hardware(group, profile);
    add_up_holdings(usage->cluster->settings, group, profile);
    measure(usage, group, typical ? latest_device(typical) : NULL, profile, arena);
    measure_activity(group, profile);
    classify(&usage->cluster->settings->engine, profile);
    profile->looks_busy = looks_busy(&usage->cluster->settings->engine, profile);
    profile->unused_monthly_cost = profile->monthly_cost * (1 - profile->utilization.mean / 100);
    judge_replicas(usage, profile);
    profile->shares_against_a_rule = profile->must_not_share && shares_against_a_rule(usage, group);
    SW_EACH (tenant, group->tenants)
        if (was_idle_for_a_day(usage, *tenant))
            *SW_PUSH(arena, profile->idle_for_a_day) = (*tenant)->pod;
    sw_suggest(usage->cluster, typical ? typical->site->info : NULL, profile, usage->now, arena);
    return profile;
}
