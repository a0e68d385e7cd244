#include "shared/engine/advice/recommend.h"

#include <inttypes.h>

#include "shared/base/time_text.h"
#include "shared/engine/advice/benefit.h"

/* What decides whether the node may be time-sliced, and into how many replicas at most. */
struct sharing_limits {
    const struct sw_workload_advice *workloads;
    const struct sw_workload_profile *waiting;
    int max_replicas;
};

/* Is the layout sized for this workload? */
static bool sets_size(const struct sw_layout_trial *trial,
                      const struct sw_workload_profile *profile)
{
    return sw_profile_is_measured(profile) && profile->intensity == trial->majority.intensity &&
           profile->units_per_pod <= 1;
}

static bool fits_half_a_gpu(const struct sw_layout_trial *trial, double memory_mib)
{
    const struct sw_hardware *hardware = trial->hardware;
    struct sw_device_size half = {hardware->model, (double)hardware->gpu_mib, NULL, 2};

    if (!sw_supports_mig(hardware))
        return sw_memory_fits(trial->settings, memory_mib, &half);
    SW_EACH (slice, hardware->model->profiles) {
        half = sw_slice_size(hardware->model, slice);
        if (slice->per_gpu >= 2 && sw_memory_fits(trial->settings, memory_mib, &half))
            return true;
    }
    return false;
}

/* These are the figures of the workloads that the layout is sized for. */
static double sizing_load(const struct sw_layout_trial *trial,
                          const struct sw_workload_profile *profile)
{
    return sets_size(trial, profile) ? profile->load.p95 : NAN;
}

static double sizing_memory(const struct sw_layout_trial *trial,
                            const struct sw_workload_profile *profile)
{
    return sets_size(trial, profile) ? sw_layout_memory_need(trial->settings, profile) : NAN;
}

static double memory_within_half(const struct sw_layout_trial *trial,
                                 const struct sw_workload_profile *profile)
{
    double need = sizing_memory(trial, profile);

    return fits_half_a_gpu(trial, need) ? need : NAN;
}

static double saturated_size(const struct sw_layout_trial *trial,
                             const struct sw_workload_profile *profile)
{
    return sets_size(trial, profile) ? (double)sw_trial_saturated_size(trial, profile) : NAN;
}

/* Both are 0 for a workload that may slow, and for one that no slice holds, which is displaced. */
static double protected_size(const struct sw_layout_trial *trial,
                             const struct sw_workload_profile *profile)
{
    if (!sets_size(trial, profile))
        return NAN;
    if (!sw_must_not_slow(profile) || !sw_supports_mig(trial->hardware))
        return 0;
    SW_EACH (slice, trial->hardware->model->profiles) {
        const struct sw_device_size device = sw_slice_size(trial->hardware->model, slice);

        if (slice->per_gpu >= 2 && sw_layout_holds(trial->settings, profile, &device))
            return slice->compute_slices;
    }
    return 0;
}

static double protected_load(const struct sw_layout_trial *trial,
                             const struct sw_workload_profile *profile)
{
    double size = protected_size(trial, profile);

    return size > 0 ? sw_device_need_of(trial->settings, profile).load : size;
}

/* Each workload counts for the time that it was there. A tie goes to the higher intensity. */
static void find_majority(struct sw_layout_trial *trial)
{
    struct sw_majority *majority = &trial->majority;
    size_t counts[SW_INTENSITY_COUNT] = {0};
    double presence[SW_INTENSITY_COUNT] = {0};

    SW_EACH (workload, trial->node->workloads) {
        if (workload->profile->status != SW_STATUS_NO_DATA) {
            counts[workload->profile->intensity]++;
            presence[workload->profile->intensity] += workload->presence;
        }
    }
    for (enum sw_intensity intensity = 0; intensity < SW_INTENSITY_COUNT; intensity++)
        if (presence[intensity] >= presence[majority->intensity])
            *majority = (struct sw_majority){.intensity = intensity, .count = counts[intensity]};
    for (enum sw_intensity intensity = 0; intensity < SW_INTENSITY_COUNT; intensity++)
        majority->is_outnumbered |= counts[intensity] > majority->count;

    double largest = sw_trial_largest(trial, sizing_memory);
    majority->saturated_compute_slices = (int)sw_trial_largest(trial, saturated_size);
    majority->protected_compute_slices = (int)sw_trial_largest(trial, protected_size);
    majority->protected_load = sw_trial_largest(trial, protected_load);
    majority->memory_need_mib = fmin(largest, sw_trial_largest(trial, memory_within_half));
    if (majority->memory_need_mib == 0)
        majority->memory_need_mib = largest;
    majority->has_larger = largest > majority->memory_need_mib;
}

static void explain_too_much_memory(struct sw_layout_trial *trial)
{
    sw_message_gib(&trial->reason, ", but the largest needs ", trial->majority.memory_need_mib);
    sw_buf_add(&trial->reason.text, ", more than half a GPU holds");
}

/* Takes the smallest MIG profile that holds the majority; at least half a GPU for medium intensity.
 */
static void choose_mig_profile(struct sw_layout_trial *trial)
{
    const struct sw_majority *majority = &trial->majority;
    const struct sw_mig_profile *smallest = NULL;

    SW_EACH (slice, trial->hardware->model->profiles) {
        if (slice->per_gpu < 2 ||
            (majority->intensity == SW_INTENSITY_MEDIUM && slice->per_gpu > 2))
            continue;

        const struct sw_device_size device = sw_slice_size(trial->hardware->model, slice);
        smallest = smallest ? smallest : slice;
        if (!sw_memory_fits(trial->settings, majority->memory_need_mib, &device) ||
            majority->saturated_compute_slices >= slice->compute_slices ||
            majority->protected_compute_slices > slice->compute_slices)
            continue;
        sw_trial_set_layout(trial, SW_SLICING_MIG, slice, slice->per_gpu);
        if (majority->memory_need_mib > 0) {
            sw_buf_printf(&trial->reason.text, "; a %s slice", slice->name);
            sw_message_gib(&trial->reason, " holds the ", majority->memory_need_mib);
            sw_buf_add(&trial->reason.text, majority->has_larger
                                                ? " needed by the largest that fits half a GPU"
                                                : " that the largest needs");
        }
        if (majority->saturated_compute_slices >= smallest->compute_slices)
            sw_buf_add(&trial->reason.text, ", and a smaller slice is saturated today");
        else if (majority->protected_compute_slices > smallest->compute_slices)
            sw_message_percent(&trial->reason, ", and covers a p95 load of ",
                               majority->protected_load);
        return;
    }
    if (fits_half_a_gpu(trial, majority->memory_need_mib))
        sw_buf_add(&trial->reason.text, ", but one of them saturates even half a GPU");
    else
        explain_too_much_memory(trial);
}

/* This and explain_exceeded_cap() add to the reason, and return true, if there is one to explain.
 */
static bool explain_forbidden_sharing(struct sw_layout_trial *trial,
                                      const struct sharing_limits *limits)
{
    const struct sw_workload_profile *found = limits->waiting;

    double presence = 0;

    /* One that has left and runs elsewhere now loses nothing here. */
    SW_EACH (workload, trial->node->workloads) {
        if (found || !limits->workloads[workload->profile->index].must_not_share)
            continue;
        presence += workload->profile->placed.count == 0 ? workload->presence : 0;
        if (sw_needs_room(workload) || presence >= SW_MIN_PRESENCE)
            found = workload->profile;
    }
    if (found)
        sw_buf_printf(&trial->reason.text, ", but %s/%s%s must not share a GPU", found->namespace,
                      found->workload.name,
                      limits->waiting ? ", which is pending and selects this node," : "");
    return found != NULL;
}

bool sw_would_take_replicas(const struct sw_node_workload *workload)
{
    const struct sw_workload_profile *profile = workload->profile;

    return workload->is_there_now && !profile->shares && profile->units_per_pod == 1 &&
           profile->intensity != SW_INTENSITY_HIGH;
}

/* Each workload may fit under its namespace's cap although they do not all fit together. */
static bool explain_exceeded_cap(struct sw_layout_trial *trial, const struct sharing_limits *limits)
{
    SW_EACH (workload, trial->node->workloads) {
        const struct sw_workload_profile *profile = workload->profile;
        int64_t wanted = 0;

        SW_EACH (other, trial->node->workloads)
            if (sw_would_take_replicas(other) &&
                sw_streq(other->profile->namespace, profile->namespace))
                wanted += other->units;
        if (sw_would_take_replicas(workload) &&
            wanted > limits->workloads[profile->index].replicas_left) {
            sw_buf_printf(&trial->reason.text,
                          ", but %" PRId64 " more replicas would take namespace %s past its cap",
                          wanted, profile->namespace);
            return true;
        }
    }
    return false;
}

/* Takes the most replicas at which the majority's memory and p95 load still fit on one GPU. */
static void choose_replicas(struct sw_layout_trial *trial, const struct sharing_limits *limits)
{
    double need = trial->majority.memory_need_mib, gpu_mib = (double)trial->hardware->gpu_mib;
    int replicas = trial->majority.intensity == SW_INTENSITY_LOW ? limits->max_replicas : 2;
    int64_t crowd = sw_pods_per_crowded_gpu(trial);

    if (explain_forbidden_sharing(trial, limits) || explain_exceeded_cap(trial, limits))
        return;
    if (crowd > 0 && crowd <= replicas) {
        replicas = (int)crowd - 1;
        sw_buf_printf(&trial->reason.text,
                      ", but the %" PRId64 " pods on each GPU already keep it full", crowd);
        if (replicas < 2)
            return;
    }
    for (; replicas >= 2; replicas--) {
        const struct sw_device_size device = {trial->hardware->model, gpu_mib, NULL, replicas};

        if (sw_memory_fits(trial->settings, need, &device) &&
            sw_trial_worst_load(trial, replicas, sizing_load) <= 100) {
            sw_trial_set_layout(trial, SW_SLICING_TIME, NULL, replicas);
            sw_buf_printf(&trial->reason.text, "; %d fit on one GPU", replicas);
            if (need > 0)
                sw_message_gib(&trial->reason, ", each with up to ", need);
            return;
        }
    }
    if (!fits_half_a_gpu(trial, need)) {
        explain_too_much_memory(trial);
    } else {
        sw_message_percent(&trial->reason, ", but two of them add up to ",
                           sw_trial_worst_load(trial, 2, sizing_load));
        sw_buf_add(&trial->reason.text, " of a GPU");
    }
}

static void choose_for_empty_node(struct sw_layout_trial *trial,
                                  const struct sharing_limits *limits)
{
    sw_buf_add(&trial->reason.text,
               trial->node->workloads.count == 0
                   ? "No GPU workloads were seen here"
                   : "No GPU workload is here or expected back, and it was empty most of the time");
    if (!explain_forbidden_sharing(trial, limits)) {
        sw_trial_set_layout(trial, SW_SLICING_TIME, NULL, limits->max_replicas);
        trial->result.suits_any_layout = true;
        sw_buf_add(&trial->reason.text,
                   trial->result.uses_mps
                       ? "; GPU replicas suit small jobs"
                       : "; time-slicing suits small jobs and is the easiest to undo");
    }
}

static void choose_for_workloads(struct sw_layout_trial *trial, const struct sharing_limits *limits)
{
    size_t seen = trial->node->workloads_with_data;

    find_majority(trial);
    sw_buf_printf(&trial->reason.text, "%zu of %zu workload%s %s of %s intensity",
                  trial->majority.count, seen, sw_plural(seen),
                  trial->majority.count == 1 ? "is" : "are",
                  sw_intensity_names[trial->majority.intensity]);
    if (trial->majority.is_outnumbered)
        sw_buf_add(&trial->reason.text, " (the others were here for less time)");
    if (trial->majority.intensity == SW_INTENSITY_HIGH)
        sw_buf_add(&trial->reason.text, ", which takes a whole GPU");
    else if (sw_supports_mig(trial->hardware))
        choose_mig_profile(trial);
    else
        choose_replicas(trial, limits);
    sw_trial_evaluate(trial);
}

static bool is_seldom_used(const struct sw_node_profile *node)
{
    double presence = 0;

    SW_EACH (workload, node->workloads)
        presence += sw_needs_room(workload) ? 1 : workload->presence;
    return presence < SW_MIN_PRESENCE;
}

/* The trial starts with whole GPUs, which stay unless something smaller is chosen. Workloads that
 * were seldom there and are gone can suggest a layout, but cannot keep the GPUs whole. */
static void choose_layout(struct sw_layout_trial *trial, const struct sharing_limits *limits)
{
    sw_trial_keep_whole(trial);
    if (trial->node->workloads.count > 0)
        choose_for_workloads(trial, limits);
    if (trial->result.mode == SW_SLICING_NONE && is_seldom_used(trial->node)) {
        sw_message_builder_done(&trial->reason);
        sw_trial_keep_whole(trial);
        choose_for_empty_node(trial, limits);
    }
}

static void keep_mps(struct sw_layout_trial *trial)
{
    sw_trial_set_layout(trial, SW_SLICING_TIME, NULL, sw_trial_present_replicas(trial));
    sw_buf_add(&trial->reason.text, "MPS shares its GPUs and overloads none. Unlike time-slicing, "
                                    "it limits each pod's memory");
}

/* A node that keeps more GPUs whole than is advised still counts as set up that way, and the result
 * then has the node's own number. */
static void compare_with_node(const struct sw_node_info *node, struct sw_recommendation *result)
{
    const struct sw_mig_profile *slice = result->mig_profile;
    int64_t whole_gpus = 0, slices = 0;
    bool has_layout = false;

    SW_EACH (resource, node->resources) {
        bool is_isolated = !sw_is_surely_shared(resource->sharing);
        bool same_sharing =
            result->mode == SW_SLICING_TIME
                ? resource->sharing ==
                          (result->uses_mps ? SW_SHARING_MPS : SW_SHARING_TIME_SLICING) &&
                      SW_MAX(resource->replicas, 1) == result->slices_per_gpu
                : is_isolated;

        if (same_sharing && sw_streq(resource->mig_profile, slice ? slice->name : "")) {
            has_layout = true;
            slices += resource->devices;
        } else if (slice && (result->displaced.count > 0 || result->whole_gpus > 0) &&
                   is_isolated && !sw_is_set(resource->mig_profile)) {
            whole_gpus += resource->count;
        } else {
            return;
        }
    }

    bool is_partly_sliced =
        slice && slices > 0 && slices < (node->hardware.gpus - whole_gpus) * result->slices_per_gpu;
    result->in_place = has_layout && whole_gpus >= result->whole_gpus && !is_partly_sliced;
    if (result->in_place)
        result->whole_gpus = SW_MIN(whole_gpus, node->hardware.gpus - 1);
}

/* Where the DRA driver divides a GPU on request, the claims decide how the node is set up. */
static bool claims_follow_advice(const struct sw_node_profile *node,
                                 const struct sw_recommendation *result)
{
    SW_EACH (workload, node->workloads) {
        const struct sw_workload_profile *profile = workload->profile;
        bool is_sliced = result->mode != SW_SLICING_NONE && !sw_find_displaced(result, profile);
        const struct sw_mig_profile *slice = is_sliced ? result->mig_profile : NULL;
        double part = is_sliced ? 1 / (double)result->slices_per_gpu : 1;

        if (workload->is_there_now &&
            (!sw_streq(profile->mig_profile, slice ? slice->name : "") ||
             (!slice && fabs(workload->physical_gpus / (double)workload->units - part) > 0.01)))
            return false;
    }
    return true;
}

static const char *why_unsliceable(const struct sw_cluster_state *cluster,
                                   const struct sw_node_info *node)
{
    const struct sw_hardware *hardware = &node->hardware;
    bool has_nvidia_plugin = false, has_fractions = hardware->hami;
    const struct sw_pod *pod;

    SW_COW_MATCHES (pod, cluster->placed_pods, node->meta.name)
        has_fractions |= sw_pod_fraction(pod, node) != NULL;
    SW_EACH (resource, node->resources)
        has_nvidia_plugin |= sw_resource_is_nvidia(resource->name);

    if (has_fractions || !has_nvidia_plugin)
        return "a fractional scheduler divides its GPUs";
    if (hardware->several_models)
        return "its GPUs are of several models";
    if (!sw_is_set(hardware->product))
        return "neither a label nor a DCGM series names its GPU model";
    if (hardware->model && hardware->model->unified_memory)
        return "its GPU shares the system's memory, so DCGM does not show what each workload needs";
    if (sw_node_outnumbers_its_series(node))
        return "no label says whether its GPUs are shared, and DCGM shows fewer than it offers";
    if (!hardware->model && !(hardware->mig_disallowed && hardware->gpu_mib > 0))
        return "its GPU model is not in the catalogue";
    return hardware->gpus == 0 ? "no label gives its number of GPUs" : NULL;
}

/* Why the telemetry is too thin to advise from, or NULL if it is not. */
static const char *why_no_data(const struct sw_node_profile *node, double idle_below)
{
    bool has_workloads = node->workloads.count > 0;
    double held = 0, unmeasured = 0;

    SW_EACH (workload, node->workloads) {
        held += workload->physical_gpus * workload->presence;
        if (!sw_profile_is_measured(workload->profile))
            unmeasured += workload->physical_gpus * workload->presence;
    }

    bool is_mostly_unmeasured = has_workloads && unmeasured * 2 >= held;
    if (node->telemetry == SW_TELEMETRY_UNAVAILABLE ||
        (is_mostly_unmeasured && node->telemetry == SW_TELEMETRY_NO_SERIES))
        return node->telemetry_message;
    if (is_mostly_unmeasured)
        return "the pods that hold half of its GPUs in use, or more, have no telemetry yet";
    if (!has_workloads && node->names_pods)
        return "pods have held its GPUs, but their series have no utilisation";
    if (has_workloads ? node->unexplained_gpus >= held : node->utilization.p95 >= idle_below)
        return "its GPUs were busy, but the exporter does not say for which pods";
    return NULL;
}

/* Confidence grows until there are ten workloads and a whole day of history. */
static double confidence(const struct sw_node_profile *node)
{
    size_t steps = 0;

    SW_EACH (workload, node->workloads)
        steps += workload->profile->utilization.samples;
    if (node->utilization.samples > 0)
        steps = SW_MIN(steps, node->utilization.samples);
    return fmin(1, (double)node->workloads_with_data / 10) *
           fmin(1, (double)steps * SW_STEP_SECONDS / SW_DAY);
}

/* The GPUs are freed only for the hours that the node's workloads really hold them. */
static double monthly_savings(const struct sw_settings *settings,
                              const struct sw_node_profile *node,
                              const struct sw_workload_advice *workloads, int64_t gpus_freed)
{
    struct sw_mean paid_share = {0};

    SW_EACH (workload, node->workloads)
        if (workload->is_there_now)
            sw_mean_add(&paid_share, workloads[workload->profile->index].cost->paid_share,
                        workload->physical_gpus);
    return (double)gpus_freed * sw_gpu_monthly_cost(settings, node->info) *
           fmax(sw_mean_of(&paid_share), 0);
}

static struct sw_layout_trial new_trial(const struct sw_usage *usage,
                                        const struct sw_node_profile *node, struct sw_arena *arena)
{
    return (struct sw_layout_trial){
        .settings = &usage->cluster->settings->engine,
        .node = node,
        .hardware = &node->info->hardware,
        .sharing =
            sw_node_is_dra(node->info) ? SW_SHARING_NONE : sw_node_sharing(node->info, usage->now),
        .arena = arena,
        .result = {.mode = SW_SLICING_NO_ADVICE, .gain = NAN},
    };
}

/* Compares the trial's layout, if it has one, with the node's own. */
static struct sw_recommendation finish_trial(struct sw_layout_trial *trial,
                                             const struct sw_usage *usage,
                                             const struct sw_workload_advice *workloads)
{
    const struct sw_node_profile *node = trial->node;
    struct sw_recommendation *result = &trial->result;

    if (result->mode != SW_SLICING_NO_ADVICE) {
        if (node->info->dra.has_dynamic_mig ||
            (node->info->dra.has_parts && !sw_node_has_mig(node->info)))
            result->in_place = claims_follow_advice(node, result);
        else
            compare_with_node(node->info, result);
        if (!result->in_place)
            sw_trial_state_speed(trial);
        result->confidence = confidence(node);
        result->benefit = sw_benefit_of(trial, workloads);
    }
    if (result->benefit == SW_BENEFIT_NONE)
        result->gpus_freed = 0;
    result->reason = sw_message_finish(&trial->reason, ".", trial->arena);
    result->monthly_savings =
        monthly_savings(usage->cluster->settings, node, workloads, result->gpus_freed);
    return *result;
}

struct sw_node_advice sw_advise_node(const struct sw_usage *usage,
                                     const struct sw_node_profile *node,
                                     const struct sw_workload_advice *workloads,
                                     const struct sw_workload_profile *waiting,
                                     struct sw_arena *arena)
{
    struct sw_layout_trial trial = new_trial(usage, node, arena);
    const char *unsliceable = why_unsliceable(usage->cluster, node->info);
    const char *no_data =
        usage->is_partial ? SW_PARTIAL_NOTICE : why_no_data(node, trial.settings->idle_below);

    if (unsliceable)
        sw_buf_printf(&trial.reason.text, "No advice: %s", unsliceable);
    else if (no_data)
        sw_buf_printf(&trial.reason.text, "No data: %s", no_data);
    else if (trial.sharing == SW_SHARING_MPS && !is_seldom_used(node) &&
             sw_node_is_healthy(&trial, workloads))
        keep_mps(&trial);
    else
        choose_layout(&trial,
                      &(struct sharing_limits){workloads, waiting, trial.settings->max_replicas});
    return (struct sw_node_advice){.info = node->info,
                                   .profile = node,
                                   .unsliceable = unsliceable,
                                   .recommendation = finish_trial(&trial, usage, workloads)};
}

struct sw_recommendation sw_try_layout(const struct sw_usage *usage,
                                       const struct sw_node_advice *node,
                                       const struct sw_workload_advice *workloads,
                                       const struct sw_recommendation *layout,
                                       struct sw_arena *arena)
{
    struct sw_layout_trial trial = new_trial(usage, node->profile, arena);

    trial.least_whole_gpus = layout->whole_gpus;
    sw_trial_set_layout(&trial, layout->mode, layout->mig_profile, layout->slices_per_gpu);
    sw_buf_printf(&trial.reason.text, "The pool's nodes call for %s",
                  sw_layout_text(layout, arena));
    if (node->recommendation.suits_any_layout) {
        trial.result.suits_any_layout = true;
        trial.result.whole_gpus = layout->whole_gpus;
    } else {
        sw_trial_evaluate(&trial);
    }
    return finish_trial(&trial, usage, workloads);
}
