#include "shared/engine/usage/fit.h"

#include "shared/base/map.h"
#include "shared/engine/usage/least_squares.h"

enum figure {
    LOAD,
    MEMORY,
    FIGURE_COUNT,
};

/* In points of a whole GPU, or in MiB. */
static const struct scale {
    float range;   /* the most that a pod is taken to use */
    float typical; /* what a pod that nothing is known about may use */

    /* A pod's use is taken to vary by this share, until a few steps have shown how it does. */
    float variation;

    /* A workload is identified if its standard error is within the larger of these two. */
    float error, relative_error;
} scales[FIGURE_COUNT] = {
    [LOAD] = {100, 15, 0.2F, 4, 0.15F},
    [MEMORY] = {80 * 1024, 1024, 0.05F, 300, 0.1F},
};

/* The errors of the parts of the day average out, so each may be this many times as large. */
#define DAY_PART_ALLOWANCE 2.5F

/* Sizing allows for this many standard errors. */
#define MARGIN 3

/* A normal distribution's p95 is this many standard deviations above its mean. */
#define P95_DEVIATIONS 1.645F

/* For the weights, a pod is taken to differ by this share from its workload's usual use, both
 * permanently and from one sample to the next. */
#define POD_DIFFERENCE 0.2F

/* Neighbouring steps are alike, so this many count as one independent sample. */
#define STEPS_PER_SAMPLE 3

/* The load of a period whose devices were full more often than this says too little of demand. */
#define MAX_SATURATED_SHARE 0.25F

/* Memory that the known pods do not explain is a sign of an unseen pod, beyond this much. */
#define UNEXPLAINED_MIB 150

/* The whole window is not fitted if more than this share of the pods' time is likely to be missing.
 */
#define MAX_UNSEEN_SHARE 0.2

/* A standard error shrinks as equations are added, even if most of them are wrong. So the fit must
 * also explain the memory in this share of a workload's steps. */
#define MIN_EXPLAINED_SHARE 0.25F

/* What one pod of a workload uses in one part of the day. */
struct unknown {
    uint32_t index;
    bool is_identified;
    float mean[FIGURE_COUNT], error[FIGURE_COUNT];
    float load_variance;
    float steps[FIGURE_COUNT], explained_steps; /* in its equations */
};

struct sw_fitted_workload {
    struct unknown by_day_part[SW_DAY_PARTS];
};

struct equation {
    const struct sw_period *period;
    const struct sw_period_totals *totals;
    size_t day_part;
    uint64_t source_id;

    /* It falls from 1 towards 0 as it gets likelier that a pod was there that we never saw. */
    float trust;

    /* Sums over the period's pods. */
    float expected[FIGURE_COUNT], identified[FIGURE_COUNT], load_variance;
    float unidentified_pods;
};

struct sw_fitted_period {
    const struct sw_period *period;
    const struct equation *by_day_part[SW_DAY_PARTS];
};

struct fitter {
    const struct sw_history *history;
    bool is_for_scores; /* It covers only the steps that the watch saw, and splits no totals. */
    struct sw_arena *arena, *scratch;
    struct sw_map workloads; /* by the workload's key and the GPU model */
    SW_LIST(struct unknown *) unknowns;
    SW_LIST(uint64_t) ids; /* of the unknowns */
    SW_LIST(struct equation *) equations;
    sw_terms terms;

    const struct sw_system *system;
    struct sw_observation *observations;
    float *sums; /* for each equation */
};

static const struct sw_moments *moments_of(const struct equation *equation, enum figure figure)
{
    return figure == LOAD ? &equation->totals->load : &equation->totals->memory_mib;
}

static void ensure_unknowns(struct fitter *fitter, struct sw_pod_usage *pod, const char *model)
{
    if (pod->fitted)
        return;

    const char *key = sw_arena_printf(fitter->scratch, "%s %s", pod->workload->key, model);
    pod->fitted = sw_map_get(&fitter->workloads, key);
    if (pod->fitted)
        return;

    struct sw_fitted_workload *workload = SW_NEW(fitter->arena, struct sw_fitted_workload, 1);
    for (size_t part = 0; part < SW_DAY_PARTS; part++) {
        workload->by_day_part[part].index = (uint32_t)fitter->unknowns.count;
        *SW_PUSH(fitter->scratch, fitter->unknowns) = &workload->by_day_part[part];
        *SW_PUSH(fitter->scratch, fitter->ids) = sw_hash(key) + part;
    }
    sw_map_set(&fitter->workloads, fitter->scratch, key, workload);
    pod->fitted = workload;
}

static const struct equation *add_equation(struct fitter *fitter, const struct sw_period *period,
                                           size_t part, uint64_t source_id)
{
    struct equation *equation = SW_NEW(fitter->arena, struct equation, 1);
    size_t first = fitter->terms.count;

    *equation = (struct equation){period, period->totals[part], part, source_id, .trust = 1};
    SW_EACH (pod, period->pods) {
        uint32_t unknown = (*pod)->fitted->by_day_part[part].index;
        size_t i = first;

        while (i < fitter->terms.count && fitter->terms.items[i].unknown != unknown)
            i++;
        if (i == fitter->terms.count)
            *SW_PUSH(fitter->scratch, fitter->terms) =
                (struct sw_term){(uint32_t)fitter->equations.count, unknown, 0};
        fitter->terms.items[i].count++;
    }
    *SW_PUSH(fitter->scratch, fitter->equations) = equation;
    return equation;
}

static void add_node(struct fitter *fitter, const struct sw_node_usage *node)
{
    struct sw_span_filter filter = {fitter->history->first_step, false};

    if (fitter->is_for_scores)
        filter = (struct sw_span_filter){SW_MAX(filter.first_step, node->watched_step), true};

    const sw_periods periods = sw_periods_of(node, fitter->history, &filter, fitter->arena);

    SW_EACH (period, periods) {
        struct sw_fitted_period *fitted = SW_NEW(fitter->arena, struct sw_fitted_period, 1);
        const struct sw_device *first = period->devices.items[0];

        fitted->period = period;
        SW_EACH (pod, period->pods)
            ensure_unknowns(fitter, *pod, first->model_name);
        for (size_t part = 0; part < SW_DAY_PARTS; part++)
            if (period->totals[part])
                fitted->by_day_part[part] = add_equation(
                    fitter, period, part, sw_hash(node->name) * 31 + sw_hash(first->id));
        if (fitter->is_for_scores)
            continue;
        SW_EACH (device, period->devices)
            *SW_PUSH(fitter->arena, (*device)->periods) = fitted;
    }
}

static float square(float value)
{
    return value * value;
}

/* Each pod that starts or ends may miss its usual use by all of it. Those misses add up over the
 * pods of one step, and average out over the steps of a period. */
static float unsettled_variance(const struct equation *equation)
{
    return equation->totals->unsettled * fminf(equation->totals->unsettled, 1);
}

/* The weight depends on how much data there is and not on its values, which would bias the fit. */
static struct sw_observation observe(const struct equation *equation, enum figure figure)
{
    const struct scale *scale = &scales[figure];
    const struct sw_moments *seen = moments_of(equation, figure);
    const struct sw_period *period = equation->period;
    float saturated = figure == LOAD ? equation->totals->saturated : 0;
    if (seen->steps == 0 || saturated > MAX_SATURATED_SHARE * (float)period->devices.count)
        return (struct sw_observation){0};

    float pods = (float)period->pods.count, each = seen->mean / pods;
    float samples = fmaxf(1, seen->steps / STEPS_PER_SAMPLE);
    float variance =
        ((seen->steps - 1) * seen->variance + pods * square(scale->variation * each)) / seen->steps;
    float missed_pods = unsettled_variance(equation) + square(saturated);

    return (struct sw_observation){
        .total = seen->mean,
        .weight =
            equation->trust / (pods * square(POD_DIFFERENCE) * (1 + 1 / samples) + missed_pods),
        .noise = sqrtf(variance / samples + missed_pods * square(fmaxf(each, scale->typical))),
        .id = equation->source_id + (uint64_t)period->steps.to * SW_DAY_PARTS + equation->day_part,
        .source_id = equation->source_id,
    };
}

static void solve(struct fitter *fitter, enum figure figure, enum sw_effort effort, float *values)
{
    for (size_t i = 0; i < fitter->equations.count; i++)
        fitter->observations[i] = observe(fitter->equations.items[i], figure);
    sw_system_solve(fitter->system, fitter->observations, scales[figure].range, effort, values,
                    fitter->sums);
}

/* How far the period's memory may be from what is expected, with no pod to blame. */
static float memory_tolerance(const struct equation *equation)
{
    return UNEXPLAINED_MIB + scales[MEMORY].variation * equation->totals->memory_mib.mean /
                                 sqrtf((float)equation->period->pods.count);
}

/* The exporter may never name a pod, and once that pod is gone nothing shows that it was there but
 * its memory. Every pod is known at the last step, so what is in use then is not a stranger's. */
static float trust_in(const struct fitter *fitter, const struct equation *equation,
                      float expected_mib, float leniency)
{
    const struct sw_period *period = equation->period;
    const struct sw_moments *seen = &equation->totals->memory_mib;

    if (period->steps.to == fitter->history->last_step)
        expected_mib =
            sw_larger(expected_mib, sw_period_sample_at(period, period->steps.to).sum.memory_mib);
    if (!(seen->mean > expected_mib))
        return 1;

    float excess = (seen->mean - expected_mib) / (leniency * memory_tolerance(equation));
    return 1 / square(1 + square(excess));
}

/* Iteratively reweighted least squares. The test for unseen pods starts lenient, since the first
 * fit spreads their memory over the known ones. */
static void find_unseen_pods(struct fitter *fitter, float *memory_mib)
{
    static const float leniencies[] = {8, 4, 2, 1.5F, 1.5F, 1.5F, 1.5F};

    for (size_t round = 0; round < SW_COUNT(leniencies); round++) {
        solve(fitter, MEMORY, SW_ROUGH, memory_mib);
        for (size_t i = 0; i < fitter->equations.count; i++) {
            struct equation *equation = fitter->equations.items[i];

            equation->trust = trust_in(fitter, equation, fitter->sums[i], leniencies[round]);
        }
    }
}

static void fit_figure(struct fitter *fitter, enum figure figure, float *values)
{
    float *errors = SW_NEW(fitter->scratch, float, fitter->unknowns.count);

    solve(fitter, figure, SW_THOROUGH, values);
    for (size_t i = 0; i < fitter->equations.count; i++) {
        fitter->equations.items[i]->expected[figure] = fitter->sums[i];
        fitter->observations[i].misfit = fitter->observations[i].total - fitter->sums[i];
    }
    sw_system_errors(fitter->system, fitter->observations, scales[figure].range, fitter->ids.items,
                     errors);
    for (size_t i = 0; i < fitter->unknowns.count; i++) {
        fitter->unknowns.items[i]->mean[figure] = values[i];
        fitter->unknowns.items[i]->error[figure] = errors[i];
    }
}

/* Variances add up as means do. They tell whose the swings of a device's load are. */
static void fit_load_variances(struct fitter *fitter)
{
    float *variances = SW_NEW(fitter->scratch, float, fitter->unknowns.count);

    for (size_t i = 0; i < fitter->equations.count; i++) {
        const struct equation *equation = fitter->equations.items[i];
        const struct sw_moments *load = &equation->totals->load;

        fitter->observations[i] = observe(equation, LOAD);
        fitter->observations[i].total = load->variance;
        fitter->observations[i].weight *= load->steps > 1 ? (load->steps - 1) / load->steps : 0;
    }
    sw_system_solve(fitter->system, fitter->observations, square(scales[LOAD].range) / 4,
                    SW_THOROUGH, variances, fitter->sums);
    for (size_t i = 0; i < fitter->equations.count; i++)
        fitter->equations.items[i]->load_variance = fitter->sums[i];
    for (size_t i = 0; i < fitter->unknowns.count; i++)
        fitter->unknowns.items[i]->load_variance = variances[i];
}

static bool is_precise(enum figure figure, float mean, float error)
{
    return error <= fmaxf(scales[figure].error, scales[figure].relative_error * mean);
}

/* Where DCGM gave no memory figures at all, load alone decides. */
static bool is_usable(const struct unknown *part)
{
    return is_precise(LOAD, part->mean[LOAD], part->error[LOAD] / DAY_PART_ALLOWANCE) &&
           (part->steps[MEMORY] == 0 ||
            is_precise(MEMORY, part->mean[MEMORY], part->error[MEMORY] / DAY_PART_ALLOWANCE)) &&
           part->explained_steps >= MIN_EXPLAINED_SHARE * part->steps[MEMORY];
}

/* `parts` are one workload's. The usable ones are identified if their mean is precise. */
static void identify_workload(struct unknown *const *parts)
{
    bool is_identified = true;

    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        float steps = 0, sum = 0, squares = 0;

        for (size_t i = 0; i < SW_DAY_PARTS; i++) {
            float weight = is_usable(parts[i]) ? parts[i]->steps[figure] : 0;

            steps += weight;
            sum += weight * parts[i]->mean[figure];
            squares += square(weight * parts[i]->error[figure]);
        }
        is_identified &= steps == 0 || is_precise(figure, sum / steps, sqrtf(squares) / steps);
    }
    for (size_t i = 0; i < SW_DAY_PARTS; i++)
        parts[i]->is_identified = is_identified && is_usable(parts[i]);
}

static void identify(struct fitter *fitter)
{
    SW_EACH (term, fitter->terms) {
        const struct equation *equation = fitter->equations.items[term->equation];
        const struct sw_moments *seen = &equation->totals->memory_mib;
        struct unknown *unknown = fitter->unknowns.items[term->unknown];

        unknown->steps[LOAD] += equation->totals->load.steps;
        unknown->steps[MEMORY] += seen->steps;
        if (fabsf(seen->mean - equation->expected[MEMORY]) <= 2 * memory_tolerance(equation))
            unknown->explained_steps += seen->steps;
    }
    for (size_t i = 0; i < fitter->unknowns.count; i += SW_DAY_PARTS)
        identify_workload(&fitter->unknowns.items[i]);
    SW_EACH (term, fitter->terms) {
        struct equation *equation = fitter->equations.items[term->equation];
        const struct unknown *unknown = fitter->unknowns.items[term->unknown];

        if (!unknown->is_identified)
            equation->unidentified_pods += term->count;
        for (enum figure figure = 0; unknown->is_identified && figure < FIGURE_COUNT; figure++)
            equation->identified[figure] += term->count * unknown->mean[figure];
    }
}

static bool has_recorded_runs(const struct sw_node_usage *node)
{
    SW_EACH (run, node->runs)
        if (run->record)
            return true;
    return false;
}

/* The pods that exist show how many the exporter leaves unnamed for each that it names. Where no
 * runs are on record, as many are missing for each named pod that has gone. */
static bool misses_too_many_pods(const sw_node_usage_list *nodes)
{
    double named = 0, unnamed = 0, unrecorded = 0, all = 0;

    SW_EACH (node, *nodes) {
        bool is_recorded = has_recorded_runs(*node);

        SW_EACH (pod, (*node)->pods) {
            double hours = (*pod)->held.shares ? sw_steps_hours((*pod)->steps) : 0;

            all += hours;
            if ((*pod)->possible_devices.count > 0)
                unnamed += hours;
            else if ((*pod)->pod)
                named += hours;
            else if (!is_recorded)
                unrecorded += hours;
        }
    }
    return unrecorded * unnamed > MAX_UNSEEN_SHARE * all * named;
}

void sw_fit_shared_use(const sw_node_usage_list *nodes, const struct sw_history *history,
                       struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct fitter fitter = {.history = history,
                            .arena = arena,
                            .scratch = &scratch,
                            .is_for_scores = misses_too_many_pods(nodes)};

    SW_EACH (node, *nodes)
        add_node(&fitter, *node);
    if (fitter.equations.count == 0)
        return;

    float *memory_mib = SW_NEW(&scratch, float, fitter.unknowns.count);

    fitter.system =
        sw_system_new(&fitter.terms, fitter.equations.count, fitter.unknowns.count, &scratch);
    fitter.observations = SW_NEW(&scratch, struct sw_observation, fitter.equations.count);
    fitter.sums = SW_NEW(&scratch, float, fitter.equations.count);
    find_unseen_pods(&fitter, memory_mib);
    fit_figure(&fitter, MEMORY, memory_mib);
    fit_figure(&fitter, LOAD, SW_NEW(&scratch, float, fitter.unknowns.count));
    fit_load_variances(&fitter);
    identify(&fitter);
}

struct sw_sample sw_fitted_use_of(const struct sw_pod_usage *pod)
{
    const struct unknown *best = NULL;

    for (size_t i = 0; pod->fitted && i < SW_DAY_PARTS; i++) {
        const struct unknown *part = &pod->fitted->by_day_part[i];

        if (part->steps[LOAD] > 0 && (!best || part->error[LOAD] < best->error[LOAD]))
            best = part;
    }
    if (!best || !(best->error[LOAD] <= scales[LOAD].typical))
        return (struct sw_sample){NAN, NAN};

    bool has_memory = best->steps[MEMORY] > 0 && best->error[MEMORY] <= scales[MEMORY].typical;
    return (struct sw_sample){best->mean[LOAD] + P95_DEVIATIONS * sqrtf(best->load_variance),
                              has_memory ? best->mean[MEMORY] : NAN};
}

static const struct equation *equation_at(const struct sw_device *device, int64_t step)
{
    for (size_t low = 0, high = device->periods.count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct sw_fitted_period *fitted = device->periods.items[middle];

        if (step < fitted->period->steps.from)
            high = middle;
        else if (step > fitted->period->steps.to)
            low = middle + 1;
        else
            return fitted->by_day_part[sw_day_part_of(step)];
    }
    return NULL;
}

static bool has_unseen_pod(const struct equation *equation)
{
    return equation->trust < 0.5F;
}

/* What the period's pods used between them. What the fit does not explain is not put down to the
 * identified pods if an unseen or an unidentified one was there. */
static float use_of_all(const struct equation *equation, enum figure figure)
{
    if (has_unseen_pod(equation) || equation->unidentified_pods > 0)
        return sw_larger(equation->expected[figure], moments_of(equation, figure)->mean);
    return equation->expected[figure];
}

/* The share of the period's totals that goes with this much use. */
static float share_of(const struct equation *equation, enum figure figure, float use)
{
    float all = use_of_all(equation, figure);

    return all > 0 ? use / all : 1 / (float)equation->period->pods.count;
}

/* This keeps a NaN, which stands for no data. */
static float at_least(float value, float least)
{
    return value < least ? least : value;
}

/* No data can show that a neighbour used what the fit does not explain, so each pod is sized as if
 * that were its own. Only load's swings are divided, with twice the pod's fitted share. */
static void split_by_fit(const struct equation *equation, const struct unknown *unknown,
                         struct sw_sample sum, struct sw_fitted_part *part)
{
    const struct sw_moments *load = &equation->totals->load;
    float share = share_of(equation, LOAD, unknown->mean[LOAD]);
    float variance = sw_larger(load->variance, equation->load_variance);
    float swing = sum.utilization - load->mean, swing_share = share, largest_swing_share = 1;

    if (equation->load_variance > 0) {
        float unexplained = variance - equation->load_variance;

        swing_share = sqrtf(unknown->load_variance / equation->load_variance);
        largest_swing_share = 2 * sqrtf((unknown->load_variance + unexplained) / variance);
        largest_swing_share = SW_MIN(1, SW_MAX(share, largest_swing_share));
    }
    part->likely.utilization = at_least(share * load->mean + swing_share * swing, 0);
    part->likely.memory_mib = share_of(equation, MEMORY, unknown->mean[MEMORY]) * sum.memory_mib;
    if (has_unseen_pod(equation) ||
        (equation->period->borders_gone_pod &&
         sum.memory_mib > equation->expected[MEMORY] + 2 * memory_tolerance(equation)))
        part->likely = (struct sw_sample){unknown->mean[LOAD], unknown->mean[MEMORY]};
    part->at_most.utilization = unknown->mean[LOAD] + MARGIN * unknown->error[LOAD] +
                                at_least(load->mean - equation->expected[LOAD], 0) +
                                largest_swing_share * at_least(swing, 0);
    part->at_most.memory_mib = unknown->mean[MEMORY] + MARGIN * unknown->error[MEMORY] +
                               at_least(sum.memory_mib - equation->expected[MEMORY], 0);
}

static float even_share(const struct equation *equation, enum figure figure)
{
    float rest = at_least(use_of_all(equation, figure) - equation->identified[figure], 0);

    return share_of(equation, figure, rest / equation->unidentified_pods);
}

/* A pod that is not identified is never sized below its even split of the whole. */
static void split_evenly(const struct equation *equation, struct sw_sample sum,
                         struct sw_fitted_part *part)
{
    float pods = (float)equation->period->pods.count;

    part->likely = (struct sw_sample){even_share(equation, LOAD) * sum.utilization,
                                      even_share(equation, MEMORY) * sum.memory_mib};
    part->at_most = (struct sw_sample){sum.utilization / pods, sum.memory_mib / pods};
}

bool sw_fitted_part_at(const struct sw_pod_usage *pod, const struct sw_device *device, int64_t step,
                       const struct sw_sample *measured, struct sw_fitted_part *part)
{
    const struct equation *equation = equation_at(device, step);
    if (!equation || !pod->fitted ||
        equation->unidentified_pods >= (float)equation->period->pods.count)
        return false;

    const struct unknown *unknown = &pod->fitted->by_day_part[equation->day_part];
    const struct sw_period_sample sample =
        measured && equation->period->devices.count == 1
            ? (struct sw_period_sample){.sum = {measured->utilization * (float)device->gpu_share,
                                                measured->memory_mib},
                                        .busiest = *measured}
            : sw_period_sample_at(equation->period, step);
    if (isnan(sample.sum.utilization) ||
        (isnan(sample.sum.memory_mib) && !isnan(sample.busiest.memory_mib)))
        return false;

    part->is_own = unknown->is_identified;
    part->busiest = sample.busiest;
    if (unknown->is_identified)
        split_by_fit(equation, unknown, sample.sum, part);
    else
        split_evenly(equation, sample.sum, part);
    part->at_most.utilization = at_least(part->at_most.utilization, part->likely.utilization);
    part->at_most.memory_mib = at_least(part->at_most.memory_mib, part->likely.memory_mib);
    return true;
}
