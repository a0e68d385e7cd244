#include "shared/engine/usage/workload_profile.h"

#include "shared/engine/usage/fit.h"
#include "shared/engine/usage/hints.h"
#include "shared/engine/usage/location.h"
#include "shared/policy/production.h"

/* A slice that is this busy at p95, or a shared GPU on average, is slowing its workloads down. */
#define SATURATED_PERCENT 90.0

/* A workload does little if its SM activity or bandwidth is below this share of its utilisation. */
#define LITTLE_SM_SHARE 0.25
#define LITTLE_BANDWIDTH_SHARE 0.05

/* The fit stands for a workload only if it covers this share of its pods' steps. The rest may be
 * its busiest hours. */
#define MIN_KNOWN_SHARE 0.9

#define TREND_POINTS ((size_t)64)

const char *const sw_status_names[] = {"no-data", "idle", "under-used", "ok"};

const char *const sw_intensity_names[] = {"low", "medium", "high"};

enum sw_intensity sw_intensity_of_load(const struct sw_engine_settings *settings, double load)
{
    if (load < settings->low_below)
        return SW_INTENSITY_LOW;
    return load < settings->medium_below ? SW_INTENSITY_MEDIUM : SW_INTENSITY_HIGH;
}

/* The device on which the exporter last named the pod, or NULL. */
static const struct sw_device *latest_device(const struct sw_pod_usage *usage)
{
    const struct sw_device_allocation *latest = NULL;

    SW_EACH (allocation, usage->allocations)
        if (!latest || allocation->steps.to > latest->steps.to)
            latest = allocation;
    return latest ? latest->device : NULL;
}

/* The total memory of the largest device that the pod may be using now. */
static double memory_total(const struct sw_pod_usage *usage)
{
    const struct sw_node_info *node = usage->node->info;
    const struct sw_device *latest = latest_device(usage);
    double total = NAN;

    SW_EACH (device, usage->node->devices)
        if (sw_pod_may_be_on(usage, *device) &&
            (!latest || sw_streq((*device)->mig_profile, latest->mig_profile)))
            total = fmax(total, (*device)->total_mib);
    return isnan(total) && node ? sw_node_device_mib(node, usage->held.mig_profile) : total;
}

/* Prefers a pod that runs now, and then the latest. The node's name makes the choice repeatable. */
static bool is_more_typical(const struct sw_pod_usage *a, const struct sw_pod_usage *b)
{
    if ((a->pod != NULL) != (b->pod != NULL))
        return a->pod != NULL;
    if (a->steps.to != b->steps.to)
        return a->steps.to > b->steps.to;
    return strcmp(a->node->name, b->node->name) < 0;
}

/* Returns the pod that stands for the workload, or NULL if none has ever been placed. */
static const struct sw_pod_usage *describe_hardware(const struct sw_workload_usage *workload,
                                                    struct sw_workload_profile *profile)
{
    const struct sw_pod_usage *typical = NULL;

    SW_EACH (usage, workload->pod_usages) {
        if (!typical || is_more_typical(*usage, typical))
            typical = *usage;
        profile->units_per_pod = SW_MAX(profile->units_per_pod, (*usage)->held.units);
    }
    if (!typical) {
        SW_EACH (pod, workload->pods)
            profile->units_per_pod =
                SW_MAX(profile->units_per_pod, sw_allocation_total(*pod, NULL).units);
        return NULL;
    }

    const struct sw_node_usage *node = typical->node;
    profile->typical_node = node->info;
    profile->mig_profile = typical->held.mig_profile;
    profile->memory_total_mib = memory_total(typical);
    if (node->info)
        profile->model = node->info->hardware.product;
    if (!sw_is_set(profile->model) && node->devices.count > 0)
        profile->model = node->devices.items[0]->model_name;
    return typical;
}

/* A few missing steps prove nothing either way, but nine tenths of the day must have data. */
static bool was_idle_for_a_day(const struct sw_join *join, const struct sw_pod_usage *usage)
{
    const int64_t steps = 24 * (int64_t)SW_STEPS_PER_HOUR, first = sw_step_of(join->now) - steps;
    int64_t seen = 0;

    if (usage->steps.from > first)
        return false;
    for (int64_t step = first; step <= usage->steps.to; step++) {
        float utilization = sw_pod_sample_at(usage, step).measured.utilization;

        if (utilization >= join->cluster->settings->engine.idle_below)
            return false;
        seen += !isnan(utilization);
    }
    return seen * 10 >= steps * 9;
}

static void add_placed_pods(const struct sw_join *join, const struct sw_workload_usage *workload,
                            struct sw_workload_profile *profile, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    SW_EACH (entry, workload->pod_usages) {
        const struct sw_pod_usage *usage = *entry;
        if (!usage->pod)
            continue;

        *SW_PUSH(&scratch, profile->placed) =
            (struct sw_placed_pod){usage->pod, usage->node->info, usage->held.physical_gpus,
                                   usage->held.shares, was_idle_for_a_day(join, usage)};
        profile->shares |= usage->held.shares;
        profile->units += usage->held.units;
        profile->physical_gpus += usage->held.physical_gpus;
    }
    SW_MOVE(arena, profile->placed);
}

static int compare_starts(const void *left, const void *right)
{
    const struct sw_steps *a = left, *b = right;

    return (a->from > b->from) - (a->from < b->from);
}

static const struct sw_gpu_model *model_of(const struct sw_join *join,
                                           const struct sw_pod_usage *usage)
{
    const struct sw_device *device = latest_device(usage);

    if (usage->node->info)
        return usage->node->info->hardware.model;
    return device ? sw_gpu_model_find(&join->cluster->settings->models, device->model_name, 0)
                  : NULL;
}

static void add_periods(const struct sw_join *join, const struct sw_pod_usage *usage,
                        struct sw_workload_profile *profile, struct sw_arena *scratch)
{
    const struct sw_node_info *node = usage->node->info;
    const struct sw_gpu_model *model = model_of(join, usage);
    SW_LIST(struct sw_steps) spans = {0};
    struct sw_pod_period *last = NULL;

    SW_EACH (allocation, usage->allocations)
        *SW_PUSH(scratch, spans) = allocation->steps;
    if (usage->start_step <= usage->steps.to)
        *SW_PUSH(scratch, spans) = (struct sw_steps){usage->start_step, usage->steps.to};
    SW_SORT(spans, compare_starts);
    SW_EACH (span, spans) {
        if (last && span->from <= last->steps.to + 1) {
            last->steps.to = SW_MAX(last->steps.to, span->to);
            continue;
        }
        last = SW_PUSH(scratch, profile->periods);
        *last = (struct sw_pod_period){*span,
                                       usage->name,
                                       node,
                                       model,
                                       usage->held.mig_profile,
                                       (int32_t)usage->held.units,
                                       usage->held.shares};
    }
}

static const struct sw_reserved_memory *reserved_by(const struct sw_pod *pod)
{
    SW_EACH (container, pod->gpu->containers)
        if (container->reserved_memory && container->kind != SW_CONTAINER_INIT)
            return container->reserved_memory;
    return NULL;
}

/* The newest pod says how the workload is set up now. */
static void describe_server(struct sw_workload_profile *profile)
{
    const struct sw_pod *newest = NULL;

    SW_EACH (pod, profile->pods)
        if (reserved_by(*pod) && (!newest || sw_pod_is_older(newest, *pod)))
            newest = *pod;
    if (!newest)
        return;
    profile->reserved_memory = reserved_by(newest);
    profile->hinted_memory_mib = sw_hinted_memory_mib(newest);
}

/* A workload has one of each for every step. Each is the largest among its pods, unless it says
 * otherwise. */
enum column {
    UTILIZATION, /* the mean over its pods */
    MEAN_LOAD,   /* likewise */
    BUSIEST_UTILIZATION,
    LOAD,
    MEMORY,
    OWN_MEMORY,
    UNSHARED_LOAD, /* these two leave out figures that include other pods */
    UNSHARED_MEMORY,
    KNOWN_LOAD, /* these two leave out even splits; the load is the mean over its pods */
    KNOWN_MEMORY,
    UTILIZATION_AS_NOW, /* only on the kind of device that the workload has now */
    COLUMN_COUNT,
};

struct timeline {
    float *columns[COLUMN_COUNT];
    float *pods, *known_pods;         /* how many have gone into the means */
    struct sw_sample *unknown_bounds; /* what was measured where a pod had an even split; else 0 */
    double pod_steps[SW_OWN_METHOD_COUNT];
};

static void keep_larger(float *largest, float value)
{
    *largest = sw_larger(*largest, value);
}

static void add_to_mean(float *mean, float value, float count)
{
    *mean = count == 1 ? value : *mean + (value - *mean) / count;
}

/* A sample has the mean over a pod's GPUs. This is how many times as busy the busiest was. */
static float busiest_to_mean(const struct sw_pod_usage *usage, const struct sw_pod_sample *sample,
                             int64_t step)
{
    float busiest = sample->measured.utilization;

    if (usage->held.units < 2 || usage->held.shares || !(busiest > 0))
        return 1;
    SW_EACH (allocation, usage->allocations)
        if (sw_steps_cover(allocation->steps, step))
            busiest = sw_larger(busiest, sw_series_list_at(&allocation->series, step).utilization);
    return busiest / sample->measured.utilization;
}

/* Utilisation from before a move between GPUs and slices is scaled to `present`, the device that
 * the workload has now, which may be NULL. That is a device of the exporter's and not a resource of
 * the node's, since the two can spell one MIG profile differently. The load by which devices are
 * sized is also scaled to the present GPU model. */
static void add_pod_steps(struct timeline *timeline, const struct sw_join *join,
                          const struct sw_pod_usage *usage, const struct sw_device *present,
                          struct sw_workload_profile *profile)
{
    float *const *columns = timeline->columns;
    double on_model =
        profile->typical_node
            ? sw_load_on_model(1, model_of(join, usage), profile->typical_node->hardware.model)
            : NAN;
    float model_scale = isnan(on_model) ? 1 : (float)on_model;
    bool is_as_now = usage->held.shares == profile->shares &&
                     sw_streq(usage->held.mig_profile, profile->mig_profile);

    for (int64_t step = usage->steps.from; step <= usage->steps.to; step++) {
        const struct sw_pod_sample sample = sw_pod_sample_at(usage, step);
        size_t i = (size_t)(step - join->history->first_step);
        float skew = busiest_to_mean(usage, &sample, step);
        float load = sample.at_most.utilization * skew * model_scale;

        load = load > 100 ? 100 : load;

        keep_larger(&columns[MEMORY][i], sample.measured.memory_mib);
        keep_larger(&columns[OWN_MEMORY][i], sample.at_most.memory_mib);
        if (!sample.is_upper_bound) {
            keep_larger(&columns[UNSHARED_LOAD][i], load);
            keep_larger(&columns[UNSHARED_MEMORY][i], sample.own.memory_mib);
        }
        if (isnan(sample.measured.utilization))
            continue;

        float scale = present ? (float)(sample.device->gpu_share / present->gpu_share) : 1;
        timeline->pods[i]++;
        add_to_mean(&columns[UTILIZATION][i], fminf(100, sample.measured.utilization * scale),
                    timeline->pods[i]);
        add_to_mean(&columns[MEAN_LOAD][i], sample.own.utilization, timeline->pods[i]);
        keep_larger(&columns[BUSIEST_UTILIZATION][i],
                    fminf(100, sample.measured.utilization * skew * scale));
        keep_larger(&columns[LOAD][i], load);
        profile->upper_bound |= sample.is_upper_bound;
        timeline->pod_steps[sample.method]++;
        if (sample.method != SW_OWN_UNKNOWN) {
            add_to_mean(&columns[KNOWN_LOAD][i], sample.own.utilization, ++timeline->known_pods[i]);
            keep_larger(&columns[KNOWN_MEMORY][i], sample.own.memory_mib);
        } else {
            keep_larger(&timeline->unknown_bounds[i].utilization,
                        sample.measured.utilization * (float)sample.device->gpu_share);
            keep_larger(&timeline->unknown_bounds[i].memory_mib, sample.measured.memory_mib);
        }
        if (is_as_now && scale == 1)
            keep_larger(&columns[UTILIZATION_AS_NOW][i], sample.measured.utilization);
    }
}

static void set_trend(struct sw_workload_profile *profile, const float *utilization, size_t steps,
                      struct sw_arena *arena)
{
    size_t stride = (steps + TREND_POINTS - 1) / TREND_POINTS;

    profile->trend.items = SW_NEW(arena, float, SW_MIN(steps, TREND_POINTS));
    for (size_t start = 0; start < steps; start += stride) {
        struct sw_mean mean = {0};

        for (size_t i = start; i < SW_MIN(start + stride, steps); i++)
            sw_mean_add(&mean, utilization[i], 1);
        profile->trend.items[profile->trend.count++] = (float)sw_mean_of(&mean);
    }
}

static enum sw_own_method own_method_of(const struct timeline *timeline, bool has_run_alone)
{
    enum sw_own_method commonest = SW_OWN_DEDICATED;
    double known = 0;

    for (enum sw_own_method method = SW_OWN_DEDICATED; method < SW_OWN_METHOD_COUNT; method++) {
        known += timeline->pod_steps[method];
        if (timeline->pod_steps[method] > timeline->pod_steps[commonest])
            commonest = method;
    }

    double all = known + timeline->pod_steps[SW_OWN_UNKNOWN];
    return known > 0 && (has_run_alone || known >= MIN_KNOWN_SHARE * all) ? commonest
                                                                          : SW_OWN_UNKNOWN;
}

/* The steps that the fit could not split may be those where the workload was unlike itself. So a
 * workload that is sized by the fit keeps its upper bound there. */
static void bound_unknown_steps(const struct timeline *timeline, size_t steps)
{
    for (size_t i = 0; i < steps; i++) {
        const struct sw_sample bound = timeline->unknown_bounds[i];

        if (bound.utilization > 0)
            keep_larger(&timeline->columns[LOAD][i], bound.utilization);
        if (bound.memory_mib > 0)
            keep_larger(&timeline->columns[OWN_MEMORY][i], bound.memory_mib);
    }
}

/* Reorders `loads`, whose figures sw_summarize() has moved to the front. */
static double busy_load_of(float *loads, struct sw_summary all, double idle_below)
{
    size_t busy = 0;

    for (size_t i = 0; i < all.samples; i++)
        if (loads[i] >= idle_below)
            loads[busy++] = loads[i];
    return busy > 0 && 2 * busy < all.samples ? sw_summarize(loads, busy).p95 : all.p95;
}

static void measure(const struct sw_join *join, const struct sw_workload_usage *workload,
                    const struct sw_device *present, struct sw_workload_profile *profile,
                    struct sw_arena *arena)
{
    const struct sw_engine_settings *settings = &join->cluster->settings->engine;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct timeline timeline = {.pods = SW_NEW(&scratch, float, join->step_count),
                                .known_pods = SW_NEW(&scratch, float, join->step_count),
                                .unknown_bounds =
                                    SW_NEW(&scratch, struct sw_sample, join->step_count)};
    struct sw_summary summaries[COLUMN_COUNT];

    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        timeline.columns[column] = SW_NEW(&scratch, float, join->step_count);
        for (size_t i = 0; i < join->step_count; i++)
            timeline.columns[column][i] = NAN;
    }
    SW_EACH (usage, workload->pod_usages)
        add_pod_steps(&timeline, join, *usage, present, profile);
    if (timeline.pod_steps[SW_OWN_UNKNOWN] > 0 && own_method_of(&timeline, false) == SW_OWN_FIT)
        bound_unknown_steps(&timeline, join->step_count);
    set_trend(profile, timeline.columns[UTILIZATION], join->step_count, arena);
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        summaries[column] = sw_summarize(timeline.columns[column], join->step_count);

    const struct sw_summary own = summaries[OWN_MEMORY], as_now = summaries[UTILIZATION_AS_NOW];
    double used_mib = settings->memory_basis == SW_MEMORY_PEAK ? own.peak : own.p95;
    bool has_run_alone = summaries[UNSHARED_LOAD].samples >= SW_STEPS_PER_HOUR;

    profile->utilization = summaries[UTILIZATION];
    profile->memory_mib = summaries[MEMORY];
    profile->busiest_utilization = summaries[BUSIEST_UTILIZATION];
    profile->load = summaries[LOAD];
    profile->mean_load = summaries[MEAN_LOAD];
    profile->busy_load = busy_load_of(timeline.columns[LOAD], summaries[LOAD],
                                      settings->idle_below * (present ? present->gpu_share : 1));
    profile->memory_need_mib =
        (isnan(profile->hinted_memory_mib) ? used_mib : profile->hinted_memory_mib) *
        settings->memory_margin;
    profile->own =
        (struct sw_own_use){own_method_of(&timeline, has_run_alone), summaries[KNOWN_LOAD],
                            summaries[KNOWN_MEMORY], present ? present->gpu_share : 1};
    profile->expected_load = summaries[has_run_alone ? UNSHARED_LOAD : LOAD];
    profile->expected_memory_mib = summaries[has_run_alone ? UNSHARED_MEMORY : OWN_MEMORY];
    if (!has_run_alone && profile->own.method == SW_OWN_FIT) {
        profile->expected_load = profile->own.load;
        profile->expected_memory_mib = profile->own.memory_mib;
    } else if (profile->own.method == SW_OWN_UNKNOWN) {
        /* The largest of its pods' even splits would show their busiest neighbour. */
        profile->expected_load = summaries[MEAN_LOAD];
    }
    /* Two hours may miss the peak, and a score would choose a small device by it. With no samples
     * here, sw_estimate_usage() does not take the memory of `fitted_use` either. */
    if (profile->has_partial_history)
        profile->expected_memory_mib = (struct sw_summary){0, NAN, NAN, NAN};
    profile->saturates_slice =
        sw_is_set(profile->mig_profile) && !profile->shares && as_now.p95 >= SATURATED_PERCENT;
    profile->is_crowded = profile->shares && as_now.mean >= SATURATED_PERCENT;
}

static struct sw_sample fitted_use_of(const struct sw_join *join,
                                      const struct sw_workload_usage *workload,
                                      const struct sw_workload_profile *profile)
{
    const struct sw_node_info *typical = profile->typical_node;

    SW_EACH (usage, workload->pod_usages)
        if (profile->own.method == SW_OWN_UNKNOWN && typical && (*usage)->fitted &&
            model_of(join, *usage) == typical->hardware.model)
            return sw_fitted_use_of(*usage);
    return (struct sw_sample){NAN, NAN};
}

static void add_hours(struct sw_mean *means, const struct sw_packed_series *hours,
                      struct sw_steps steps)
{
    int64_t end = SW_MIN(hours->end, sw_hour_of(steps.to) + 1);

    for (int64_t hour = SW_MAX(hours->first, sw_hour_of(steps.from)); hour < end; hour++) {
        float values[SW_ACTIVITY_COUNT];

        sw_packed_series_read(hours, hour, values);
        for (size_t i = 0; i < SW_ACTIVITY_COUNT; i++)
            sw_mean_add(&means[i], values[i], 1);
    }
}

static void measure_activity(const struct sw_workload_usage *workload,
                             struct sw_workload_profile *profile)
{
    struct sw_mean means[SW_ACTIVITY_COUNT] = {0};

    SW_EACH (usage, workload->pod_usages)
        SW_EACH (allocation, (*usage)->allocations)
            SW_EACH (series, allocation->series)
                add_hours(means, &(*series)->hours, allocation->steps);
    for (size_t i = 0; i < SW_ACTIVITY_COUNT; i++)
        profile->activity[i] = sw_mean_of(&means[i]);
}

/* Utilisation only says that some kernel ran. The profiling counters can stick at exactly 0 after a
 * fault, so 0 proves nothing. */
static bool busy_but_does_little(const struct sw_engine_settings *settings,
                                 const struct sw_workload_profile *profile)
{
    double busy = profile->utilization.mean, sm = profile->activity[SW_SM_ACTIVE],
           bandwidth = profile->activity[SW_MEMORY_BANDWIDTH];

    if (isnan(busy) || busy < settings->under_used_below || profile->shares)
        return false;
    if (sm > 0)
        return sm < busy * LITTLE_SM_SHARE;
    return bandwidth > 0 && bandwidth < busy * LITTLE_BANDWIDTH_SHARE;
}

static enum sw_status status_of(const struct sw_engine_settings *settings,
                                const struct sw_workload_profile *profile)
{
    double p95 = profile->utilization.p95;
    double memory_percent = 100 * profile->memory_mib.p95 / profile->memory_total_mib;

    if (profile->utilization.samples == 0)
        return SW_STATUS_NO_DATA;
    if (profile->busiest_utilization.p95 < settings->idle_below)
        return SW_STATUS_IDLE;
    if (p95 < settings->under_used_below || memory_percent < settings->memory_under_used_below)
        return SW_STATUS_UNDER_USED;
    return SW_STATUS_OK;
}

struct sw_workload_profile sw_workload_profile_of(const struct sw_join *join,
                                                  const struct sw_workload_usage *workload,
                                                  struct sw_arena *arena)
{
    const struct sw_engine_settings *settings = &join->cluster->settings->engine;
    struct sw_workload_profile profile = {
        .key = sw_arena_text(arena, workload->key),
        .index = workload->index,
        .namespace = workload->namespace,
        .workload = {workload->workload.kind, sw_arena_text(arena, workload->workload.name)},
        .pods = workload->pods,
        .model = "",
        .mig_profile = "",
        .is_production = sw_is_production(join->cluster, workload->namespace),
        .has_partial_history = join->history->is_partial,
        .memory_total_mib = NAN,
        .hinted_memory_mib = NAN,
    };
    const struct sw_pod_usage *typical = describe_hardware(workload, &profile);
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    SW_MOVE(arena, profile.pods);
    describe_server(&profile);
    add_placed_pods(join, workload, &profile, arena);
    SW_EACH (usage, workload->pod_usages)
        add_periods(join, *usage, &profile, &scratch);
    SW_MOVE(arena, profile.periods);
    measure(join, workload, typical ? latest_device(typical) : NULL, &profile, arena);
    profile.fitted_use = fitted_use_of(join, workload, &profile);
    measure_activity(workload, &profile);
    profile.status = status_of(settings, &profile);
    profile.intensity = sw_intensity_of_load(settings, profile.load.p95);
    profile.busy_but_does_little = busy_but_does_little(settings, &profile);
    return profile;
}
