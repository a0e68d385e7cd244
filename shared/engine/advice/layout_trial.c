#include "shared/engine/advice/layout_trial.h"

#include "shared/engine/advice/server_memory.h"
#include "shared/engine/usage/hints.h"
#include "shared/model/capacity.h"

void sw_trial_set_layout(struct sw_layout_trial *trial, enum sw_slicing mode,
                         const struct sw_mig_profile *mig_profile, int64_t per_gpu)
{
    trial->result = (struct sw_recommendation){
        .mode = mode,
        .mig_profile = mig_profile,
        .slices_per_gpu = per_gpu,
        .total_slices = per_gpu * trial->hardware->gpus,
        .uses_mps = mode == SW_SLICING_TIME && trial->sharing == SW_SHARING_MPS,
    };
}

void sw_trial_keep_whole(struct sw_layout_trial *trial)
{
    sw_trial_set_layout(trial, SW_SLICING_NONE, NULL, 1);
}

int64_t sw_trial_present_replicas(const struct sw_layout_trial *trial)
{
    int64_t replicas = 1;

    SW_EACH (resource, trial->node->info->resources)
        replicas = SW_MAX(replicas, resource->replicas);
    return replicas;
}

int sw_trial_saturated_size(const struct sw_layout_trial *trial,
                            const struct sw_workload_profile *profile)
{
    const struct sw_mig_profile *slice =
        sw_mig_profile_find(trial->hardware->model, profile->mig_profile);

    return slice && profile->saturates_slice ? slice->compute_slices : 0;
}

static int compare_descending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a < b) - (a > b);
}

struct weighted_figure {
    double value; /* first, for sorting */
    double weight;
};

double sw_trial_largest(const struct sw_layout_trial *trial, sw_trial_figure *figure)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct weighted_figure) figures = {0};
    double total = 0, so_far = 0;

    SW_EACH (workload, trial->node->workloads) {
        const struct weighted_figure entry = {figure(trial, workload->profile),
                                              sw_needs_room(workload) ? 1 : workload->presence};

        if (!isnan(entry.value)) {
            *SW_PUSH(&scratch, figures) = entry;
            total += entry.weight;
        }
    }
    SW_SORT(figures, compare_descending);
    SW_EACH (entry, figures) {
        so_far += entry->weight;
        if (so_far >= SW_MIN_PRESENCE * fmin(1, total))
            return entry->value;
    }
    return 0;
}

double sw_trial_worst_load(const struct sw_layout_trial *trial, int64_t replicas,
                           sw_trial_figure *load)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(double) loads = {0};
    double sum = 0, largest = sw_trial_largest(trial, load);

    SW_EACH (workload, trial->node->workloads)
        if (load(trial, workload->profile) <= largest)
            for (int64_t pod = 0; pod < SW_MIN(workload->units, replicas); pod++)
                *SW_PUSH(&scratch, loads) = load(trial, workload->profile);
    SW_SORT(loads, compare_descending);
    for (size_t i = 0; loads.count > 0 && i < (size_t)replicas; i++)
        sum += loads.items[i < loads.count ? i : 0];
    return sum;
}

static double slice_percent(const struct sw_layout_trial *trial)
{
    return 100 * sw_mig_profile_share(trial->hardware->model, trial->result.mig_profile->name);
}

/* Why a slice or replica of the layout is too small for a workload, or NULL if it is not. */
static const char *why_too_small(const struct sw_layout_trial *trial,
                                 const struct sw_workload_profile *profile)
{
    const struct sw_mig_profile *slice = trial->result.mig_profile;
    const struct sw_device_size device = sw_advised_device(&trial->result, trial->hardware);
    bool lacks_memory =
        !sw_memory_fits(trial->settings, sw_layout_memory_need(trial->settings, profile), &device);

    if (trial->result.mode == SW_SLICING_NONE)
        return NULL;
    if (profile->units_per_pod > 1)
        return "uses several GPUs";
    if (!sw_profile_is_measured(profile))
        return "has no telemetry";
    if (profile->intensity == SW_INTENSITY_HIGH)
        return "has high intensity";
    if (lacks_memory && profile->reserved_memory && isnan(profile->hinted_memory_mib))
        return "reserves more memory than it would get, and has no " SW_HINT_MEMORY;
    if (lacks_memory)
        return slice ? "needs more memory than a slice has"
                     : "needs more memory than a GPU replica's share";
    if (slice && slice->per_gpu > 2 && profile->intensity > SW_INTENSITY_LOW &&
        profile->load.p95 > 2 * slice_percent(trial))
        return "does over twice the work that a slice can";
    if (slice && sw_trial_saturated_size(trial, profile) >= slice->compute_slices)
        return "saturates a slice of this size";
    if (!slice && profile->is_production)
        return "is in production";
    if (!sw_layout_holds(trial->settings, profile, &device))
        return slice && profile->is_production
                   ? "is in production, and would load a slice past the limit"
                   : "needs more compute at p95 than it would get";
    return NULL;
}

static bool suits(const struct sw_layout_trial *trial, const struct sw_workload_profile *profile)
{
    return !why_too_small(trial, profile);
}

static double load_if_suited(const struct sw_layout_trial *trial,
                             const struct sw_workload_profile *profile)
{
    return suits(trial, profile) ? profile->load.p95 : NAN;
}

/* The node's workloads, added up. Each counts for the share of the time that it was there, so that
 * those that ran one after another are not counted as running together. */
struct demand {
    double held, held_by_displaced; /* physical GPUs, today */
    double whole_gpus, slices;      /* in the layout */
    double work;                    /* the summed mean load */
    const struct sw_node_workload *largest_displaced;
};

static struct demand demand_of(const struct sw_layout_trial *trial)
{
    struct demand demand = {0};

    SW_EACH (workload, trial->node->workloads) {
        const struct sw_node_workload *largest = demand.largest_displaced;
        double units = (double)workload->units * workload->presence;
        double held = workload->physical_gpus * workload->presence;

        demand.held += held;
        if (sw_profile_is_measured(workload->profile))
            demand.work += workload->profile->mean_load.mean * units;
        if (suits(trial, workload->profile)) {
            demand.slices += units;
            continue;
        }
        demand.held_by_displaced += held;
        demand.whole_gpus += units;
        if (!largest || held > largest->physical_gpus * largest->presence)
            demand.largest_displaced = workload;
    }
    return demand;
}

/* Sums of shares of a GPU are not exact. */
static double round_up(double gpus)
{
    return ceil(gpus - 1e-6);
}

static void warn_of_slow_peaks(struct sw_layout_trial *trial)
{
    double busiest = sw_trial_largest(trial, load_if_suited);

    if (!trial->result.mig_profile) {
        double summed = sw_trial_worst_load(trial, trial->result.slices_per_gpu, load_if_suited);

        if (summed > 100) {
            sw_message_percent(&trial->reason, ". If the busiest meet on one GPU they need ",
                               summed);
            sw_buf_add(&trial->reason.text, " of it at p95, and will run slower");
        }
    } else if (busiest > slice_percent(trial)) {
        sw_message_percent(&trial->reason, ". The busiest reaches ", busiest);
        sw_buf_printf(&trial->reason.text,
                      " of a GPU at p95, above a slice's %.0f%%, so its peaks will run slower",
                      slice_percent(trial));
    }
}

static double slowdown_if_suited(const struct sw_layout_trial *trial,
                                 const struct sw_workload_profile *profile)
{
    const struct sw_device_need need = sw_device_need_of(trial->settings, profile);
    const struct sw_device_size device = sw_advised_device(&trial->result, trial->hardware);

    return suits(trial, profile) ? 1 - sw_speed_on_device(&need, &device) : NAN;
}

void sw_trial_state_speed(struct sw_layout_trial *trial)
{
    if (trial->result.mode == SW_SLICING_NONE || trial->result.suits_any_layout)
        return;
    sw_message_percent(&trial->reason, ". The slowest workload should keep ",
                       sw_speed_percent(1 - sw_trial_largest(trial, slowdown_if_suited)));
    sw_buf_add(&trial->reason.text, SW_OF_ITS_SPEED);
}

static bool rests_on_even_split(const struct sw_layout_trial *trial)
{
    const struct sw_device_size device = sw_advised_device(&trial->result, trial->hardware);

    SW_EACH (workload, trial->node->workloads)
        if (sw_needs_room(workload) && suits(trial, workload->profile) &&
            !sw_memory_fits(trial->settings,
                            sw_device_need_of(trial->settings, workload->profile).memory_mib,
                            &device))
            return true;
    return false;
}

/* The GPUs that the layout takes for the workloads that need room. One GPU is always sliced. */
struct room {
    int64_t whole_gpus, sliced_gpus;
};

static struct room room_needed(const struct sw_layout_trial *trial)
{
    int64_t per_gpu = trial->result.slices_per_gpu, slices = 0, whole = 0;

    SW_EACH (workload, trial->node->workloads) {
        if (sw_needs_room(workload) && suits(trial, workload->profile))
            slices += workload->units;
        else if (sw_needs_room(workload))
            whole += workload->units;
    }
    return (struct room){whole, SW_MAX((slices + per_gpu - 1) / per_gpu, 1)};
}

/* Keeps enough for all the displaced workloads that need room. It also keeps enough for the largest
 * that has left, if that takes no slice from the others. */
static int64_t gpus_to_keep_whole(const struct sw_layout_trial *trial)
{
    const struct room room = room_needed(trial);
    int64_t whole = SW_MAX(room.whole_gpus, trial->least_whole_gpus);
    int64_t spare = trial->hardware->gpus - room.sliced_gpus;

    SW_EACH (workload, trial->node->workloads)
        if (!suits(trial, workload->profile) && workload->units <= spare)
            whole = SW_MAX(whole, workload->units);
    return SW_MIN(whole, trial->hardware->gpus - 1);
}

/* Goes back to whole GPUs, and returns true, if the layout would displace too much. */
static bool fall_back_to_whole_gpus(struct sw_layout_trial *trial, const struct demand *demand)
{
    if (!demand->largest_displaced || demand->held_by_displaced * 2 < demand->held)
        return false;

    const struct sw_workload_profile *largest = demand->largest_displaced->profile;
    sw_buf_printf(
        &trial->reason.text,
        ". But workloads that need whole GPUs take half of the GPUs in use, or more: %s/%s %s",
        largest->namespace, largest->workload.name, why_too_small(trial, largest));
    sw_trial_keep_whole(trial);
    return true;
}

/* Does the same for a workload that is expected back, and would find its whole GPUs gone. Other
 * nodes are no answer, since each of them may be advised to slice its GPUs too. */
static bool keep_whole_for_next_run(struct sw_layout_trial *trial)
{
    const struct room room = room_needed(trial);

    if (trial->result.mig_profile && room.whole_gpus + room.sliced_gpus <= trial->hardware->gpus)
        return false;
    SW_EACH (workload, trial->node->workloads) {
        const struct sw_workload_profile *profile = workload->profile;
        bool had_whole_gpus = workload->physical_gpus >= (double)workload->units;

        if (workload->is_expected_back && had_whole_gpus && !suits(trial, profile)) {
            sw_buf_printf(
                &trial->reason.text, ". But %s/%s is expected to run here again, and it %s",
                profile->namespace, profile->workload.name, why_too_small(trial, profile));
            sw_trial_keep_whole(trial);
            return true;
        }
    }
    return false;
}

/* The gain comes from doing the same work on fewer GPUs. */
static void estimate_gain(struct sw_layout_trial *trial, const struct demand *demand)
{
    struct sw_recommendation *result = &trial->result;
    double before = fmax(1, round_up(demand->held));
    double sliced = round_up(demand->slices) / (double)result->slices_per_gpu;
    double after = fmax(1, round_up(fmax(demand->whole_gpus, (double)result->whole_gpus) + sliced));

    result->gpus_added = (int64_t)fmax(0, round_up(demand->whole_gpus + sliced) - before);
    result->gain = fmax(0, fmin(100, demand->work / after) - demand->work / before);
    result->gpus_freed = (int64_t)fmax(0, fmin(before, (double)trial->hardware->gpus) - after);
}

/* Takes what the workload holds from one of a capacity's groups, if it fits there. */
static bool place(struct sw_node_capacity *capacity, struct sw_device_group *group,
                  const struct sw_node_workload *workload)
{
    const struct sw_gpu_request request = {
        .group = group, .count = workload->units, .each = group->unit};
    bool fits = sw_capacity_holds_request(capacity, &request);

    if (fits)
        sw_capacity_take_request(capacity, request, SW_ANY_DEVICE);
    return fits;
}

/* Puts the workloads on the node as it would be after the change, and lists those without a slice.
 */
static void list_displaced(struct sw_layout_trial *trial)
{
    struct sw_recommendation *result = &trial->result;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_gpu_resource resources[] = {
        {.name = SW_GPU, .count = result->whole_gpus, .replicas = 1, .mig_profile = ""},
        {.name = SW_GPU, .count = sw_slices_advertised(result), .replicas = 1, .mig_profile = ""},
    };
    const struct sw_node_info changed = {.resources = {resources, SW_COUNT(resources)}};
    struct sw_node_capacity capacity = sw_capacity_empty(&changed, &scratch);
    struct sw_device_group *whole = &capacity.groups.items[0], *slices = &capacity.groups.items[1];

    SW_EACH (workload, trial->node->workloads) {
        const char *reason = why_too_small(trial, workload->profile);

        if (!reason)
            continue;
        /* A workload that has left is tried on the empty node, and takes nothing from the others.
         */
        bool stays = workload->is_there_now ? place(&capacity, whole, workload)
                                            : workload->units <= result->whole_gpus;
        *SW_PUSH(trial->arena, result->displaced) = (struct sw_displaced){
            workload->profile, reason, stays ? SW_KEEPS_WHOLE_GPUS : SW_NEEDS_WHOLE_GPUS,
            sw_needs_room(workload)};
    }
    SW_EACH (workload, trial->node->workloads)
        if (workload->is_there_now && suits(trial, workload->profile) &&
            !place(&capacity, slices, workload))
            *SW_PUSH(trial->arena, result->displaced) = (struct sw_displaced){
                workload->profile, "finds no room left on this node", SW_FINDS_NO_SLICE, true};
}

static void add_mixed_layout_if_better(struct sw_layout_trial *trial)
{
    struct sw_recommendation *result = &trial->result;
    const sw_gpu_layouts gpus = sw_mixed_layout(trial->settings, trial->hardware->model,
                                                &trial->node->workloads, trial->arena);
    double held = 0, uniform_gpus = 0;

    SW_EACH (workload, trial->node->workloads) {
        if (!sw_needs_room(workload))
            continue;
        held += workload->physical_gpus;
        uniform_gpus += (double)workload->units /
                        (suits(trial, workload->profile) ? (double)result->slices_per_gpu : 1);
    }

    bool is_better = result->displaced.count > 0 || (double)gpus.count < round_up(uniform_gpus);
    bool has_slices = gpus.count > 0 && gpus.items[0].slices.count > 0;
    if (is_better && has_slices && gpus.count <= (size_t)trial->hardware->gpus) {
        result->mixed = gpus;
        result->mixed_gpus_freed = (int64_t)fmax(0, round_up(held) - (double)gpus.count);
    }
}

static void add_server_setting(struct sw_layout_trial *trial, const char *start,
                               const struct sw_workload_profile *profile,
                               struct sw_device_size device)
{
    double fraction = sw_server_fraction_on(profile, sw_device_memory_of(device));

    if (!isnan(fraction))
        sw_buf_printf(&trial->reason.text, ". %s %s to %g for %s/%s", start,
                      profile->reserved_memory->setting, fraction, profile->namespace,
                      profile->workload.name);
}

static void add_server_settings(struct sw_layout_trial *trial)
{
    const struct sw_recommendation *result = &trial->result;
    const struct sw_workload_profile *previous = NULL;

    SW_EACH (workload, trial->node->workloads)
        if (result->mode != SW_SLICING_NONE && sw_needs_room(workload) &&
            suits(trial, workload->profile))
            add_server_setting(trial, "In this layout, set", workload->profile,
                               sw_advised_device(result, trial->hardware));
    SW_EACH (gpu, result->mixed) {
        SW_EACH (slice, gpu->slices) {
            if (slice->workload != previous)
                add_server_setting(trial, "For the mixed layout, set", slice->workload,
                                   sw_slice_size(trial->hardware->model, slice->mig_profile));
            previous = slice->workload;
        }
    }
}

void sw_trial_evaluate(struct sw_layout_trial *trial)
{
    const struct demand demand = demand_of(trial);

    if (trial->result.mode != SW_SLICING_NONE && !fall_back_to_whole_gpus(trial, &demand) &&
        !keep_whole_for_next_run(trial)) {
        trial->result.whole_gpus = trial->result.mig_profile ? gpus_to_keep_whole(trial) : 0;
        estimate_gain(trial, &demand);
        trial->result.rests_on_even_split = rests_on_even_split(trial);
        warn_of_slow_peaks(trial);
    }
    list_displaced(trial);
    if (sw_supports_mig(trial->hardware))
        add_mixed_layout_if_better(trial);
    add_server_settings(trial);
}
