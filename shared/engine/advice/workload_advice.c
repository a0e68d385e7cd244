#include "shared/engine/advice/workload_advice.h"

#include "shared/engine/advice/layout_fit.h"
#include "shared/engine/advice/server_memory.h"
#include "shared/engine/usage/hints.h"
#include "shared/policy/verdict.h"

struct advisor {
    const struct sw_cluster_state *cluster;
    int64_t now;
    struct sw_cap_tally *tally;
    const struct sw_workload_profile *profile;
    struct sw_device_need need;
    double monthly_cost;
    struct sw_workload_advice *result;
    struct sw_arena *arena;
};

const char *const sw_suggestion_names[] = {"scale-to-zero", "time-slicing", "mig", "smaller-gpu"};

/* Asks the policy whether each of the workload's pods could have one time-sliced GPU replica. */
static void judge_replicas(const struct advisor *a)
{
    const struct sw_workload_profile *profile = a->profile;
    const struct sw_pod *newest = NULL;

    SW_EACH (placed, profile->placed)
        if (!newest || sw_pod_is_older(newest, placed->pod))
            newest = placed->pod;
    if (!newest || profile->units_per_pod != 1 ||
        newest->gpu->demand.count + newest->gpu->claimed.count != 1)
        return;

    struct sw_policy_input input = sw_cap_tally_input(a->tally, newest, SW_STAGE_PLACEMENT);
    a->result->replicas_left = sw_verdict_replicas_left(&input);
    if (!profile->shares)
        input.replicas_in_use += profile->units - 1;

    const struct sw_rule *rule =
        newest->gpu->demand.count > 0
            ? sw_verdict_forbids_sharing(&input, newest->gpu->demand.items[0].resource, false)
            : sw_verdict_forbids_shared_claims(&input);
    a->result->must_not_share |= rule != NULL;
}

static bool shares_against_a_rule(const struct advisor *a)
{
    SW_EACH (placed, a->profile->placed) {
        if (placed->shares && placed->node) {
            const struct sw_policy_input input =
                sw_cap_tally_input(a->tally, placed->pod, SW_STAGE_PLACEMENT);

            return sw_violates_any_rule(&input, placed->node);
        }
    }
    return false;
}

/* `savings` is for a month of what the workload holds now. It saves that only at its real hours. */
static void suggest(const struct advisor *a, enum sw_suggestion_kind kind, const char *target,
                    double savings, struct sw_message message)
{
    *SW_PUSH(a->arena, a->result->suggestions) =
        (struct sw_suggestion){kind, target, savings * a->result->cost->paid_share, message};
}

static bool fits(const struct advisor *a, const struct sw_device_size *device)
{
    return sw_fits_device(&a->cluster->settings->engine, &a->need, device);
}

/* Ends a suggestion's message with the workload's need, its speed on the device, and what a server
 * that reserves memory must be set to. */
static struct sw_message finish_for_device(const struct advisor *a,
                                           struct sw_message_builder *message,
                                           const struct sw_device_size *device)
{
    const struct sw_reserved_memory *server = a->profile->reserved_memory;
    double fraction = sw_server_fraction_on(a->profile, sw_device_memory_of(*device));

    sw_message_gib(message, ": it needs ", a->need.memory_mib);
    sw_message_percent(message, " and ", a->need.load);
    sw_buf_add(&message->text,
               device->model == a->need.model ? " of a GPU" : " of its present GPU");
    sw_message_percent(message, ". It should keep ",
                       sw_speed_percent(sw_speed_on_device(&a->need, device)));
    sw_buf_add(&message->text, SW_OF_ITS_SPEED);
    if (server && isnan(fraction))
        sw_buf_printf(&message->text, ". Leave %s at %g", server->setting, server->fraction);
    else if (server)
        sw_buf_printf(&message->text, ". Set %s to %g", server->setting, fraction);
    return sw_message_finish(message, ".", a->arena);
}

static void suggest_scale_to_zero(const struct advisor *a)
{
    double peak = a->profile->busiest_utilization.peak;
    struct sw_message_builder message = {0};

    if (peak < a->cluster->settings->engine.idle_below) {
        suggest(a, SW_SUGGEST_SCALE_TO_ZERO, "", a->monthly_cost,
                (struct sw_message){.text = "Idle: scale it to zero while it is not needed."});
        return;
    }
    sw_message_percent(&message, "Idle except for rare busy spells of up to ", peak);
    suggest(a, SW_SUGGEST_SCALE_TO_ZERO, "", a->result->cost->unused_monthly,
            sw_message_finish(&message, ": scale it to zero between them.", a->arena));
}

static void suggest_time_slicing(const struct advisor *a)
{
    const struct sw_workload_profile *profile = a->profile;
    struct sw_message_builder message = {0};

    if (a->result->must_not_share || sw_is_set(profile->mig_profile))
        return;
    for (int replicas = a->cluster->settings->engine.max_replicas; replicas >= 2; replicas--) {
        const struct sw_device_size device = {a->need.model, profile->memory_total_mib, NULL,
                                              replicas};

        if (!fits(a, &device))
            continue;
        sw_buf_printf(&message.text, "Use a GPU time-sliced into %d replicas", replicas);
        suggest(a, SW_SUGGEST_TIME_SLICING, sw_arena_printf(a->arena, "%d replicas", replicas),
                a->monthly_cost * (1 - 1.0 / replicas), finish_for_device(a, &message, &device));
        return;
    }
}

static void suggest_mig(const struct advisor *a)
{
    const struct sw_workload_profile *profile = a->profile;
    const struct sw_hardware *hardware = &profile->typical_node->hardware;
    double held = sw_mig_profile_share(hardware->model, profile->mig_profile);
    struct sw_message_builder message = {0};

    if (!sw_supports_mig(hardware))
        return;
    SW_EACH (slice, hardware->model->profiles) {
        double share = sw_mig_profile_share(hardware->model, slice->name);
        const struct sw_device_size device = sw_slice_size(hardware->model, slice);

        if (slice->per_gpu < 2 || share >= held || !fits(a, &device))
            continue;
        sw_buf_printf(&message.text, "Use a %s MIG slice", slice->name);
        suggest(a, SW_SUGGEST_MIG, slice->name, a->monthly_cost * (1 - share / held),
                finish_for_device(a, &message, &device));
        return;
    }
}

/* The cheapest whole GPU of a model in this cluster, or NaN if none has a price. */
static double cheapest_gpu(const struct advisor *a, const struct sw_gpu_model *model, bool *present)
{
    double cheapest = NAN;

    *present = false;
    SW_EACH (equivalent, a->cluster->equivalence->all) {
        const struct sw_node_info *node = equivalent->nodes.items[0];

        if (node->hardware.model == model && sw_node_whole_gpus(node, a->now)) {
            *present = true;
            cheapest = fmin(cheapest, sw_gpu_monthly_cost(a->cluster->settings, node));
        }
    }
    return cheapest;
}

static struct sw_device_size whole_gpu_of(const struct sw_gpu_model *model)
{
    return (struct sw_device_size){model, (double)model->memory_mib, NULL, 1};
}

static bool fits_smaller_model(const struct advisor *a, const struct sw_gpu_model *current,
                               const struct sw_gpu_model *smaller)
{
    const struct sw_device_size device = whole_gpu_of(smaller);
    bool is_smaller = smaller->memory_mib < current->memory_mib - sw_gpu_model_slack_mib(current) &&
                      smaller->tflops <= current->tflops;

    return is_smaller && !smaller->retired && fits(a, &device);
}

/* Prefers a model that the cluster has, and then the smallest. */
static void suggest_smaller_gpu(const struct advisor *a)
{
    const struct sw_workload_profile *profile = a->profile;
    const sw_gpu_models *models = &a->cluster->settings->models;
    const struct sw_gpu_model *current = profile->typical_node->hardware.model, *best = NULL;
    struct sw_message_builder message = {0};
    double best_savings = NAN;
    bool best_present = false;

    if (!current || sw_is_set(profile->mig_profile))
        return;
    for (size_t i = 0; sw_gpu_model_at(models, i); i++) {
        const struct sw_gpu_model *model = sw_gpu_model_at(models, i);
        if (!fits_smaller_model(a, current, model))
            continue;

        bool present;
        double savings =
            a->monthly_cost - (double)profile->units * cheapest_gpu(a, model, &present);
        if (savings <= 0)
            continue;
        if (!best || present > best_present ||
            (present == best_present && model->memory_mib < best->memory_mib)) {
            best = model;
            best_present = present;
            best_savings = savings;
        }
    }
    if (!best)
        return;

    const struct sw_device_size device = whole_gpu_of(best);
    sw_buf_printf(&message.text, "Move to a smaller GPU such as the %s", best->name);
    suggest(a, SW_SUGGEST_SMALLER_GPU, best->name, best_savings,
            finish_for_device(a, &message, &device));
}

static void add_suggestions(const struct advisor *a)
{
    const struct sw_workload_profile *profile = a->profile;

    if (profile->placed.count == 0 || sw_profile_has_too_little_data(profile) ||
        profile->has_partial_history)
        return;
    if (profile->status == SW_STATUS_IDLE && !profile->is_production)
        suggest_scale_to_zero(a);
    /* Nothing can be sized without memory figures, and nothing is smaller than a GPU replica. */
    if (profile->status != SW_STATUS_UNDER_USED || !profile->typical_node ||
        isnan(profile->memory_need_mib) || isnan(profile->memory_total_mib) || profile->shares)
        return;
    if (profile->busiest_utilization.p95 < a->cluster->settings->engine.under_used_below &&
        profile->units_per_pod == 1 && !profile->typical_node->hardware.hami) {
        suggest_mig(a); /* MIG comes first, because it isolates the workload. */
        suggest_time_slicing(a);
    }
    suggest_smaller_gpu(a);
}

static void explain_reserved_memory(const struct sw_workload_profile *profile,
                                    struct sw_message_builder *note)
{
    sw_buf_separate(&note->text, " ");
    sw_buf_printf(&note->text,
                  "%s reserves its GPU memory at start, so what it uses is not what it needs. ",
                  profile->reserved_memory->server);
    sw_buf_add(&note->text, isnan(profile->hinted_memory_mib)
                                ? "Give its need in the pod annotation " SW_HINT_MEMORY
                                  ", as in \"16Gi\"."
                                : "It is sized by its annotation " SW_HINT_MEMORY ".");
}

static struct sw_message note_of(const struct advisor *a)
{
    const struct sw_workload_profile *profile = a->profile;
    double under_used_below = a->cluster->settings->engine.under_used_below;
    struct sw_message_builder note = {0};

    if (sw_profile_has_too_little_data(profile) || profile->has_partial_history)
        return (struct sw_message){0};
    if (profile->status == SW_STATUS_IDLE && profile->is_production)
        sw_buf_add(&note.text, "Idle, but in production, where it may be a standby. Ask its owner "
                               "whether it is still needed.");
    if (!profile->shares && profile->utilization.p95 < under_used_below &&
        profile->busiest_utilization.p95 >= under_used_below) {
        sw_message_percent(&note, "Its load is uneven: it is sized by its busiest GPU, at ",
                           profile->busiest_utilization.p95);
        sw_buf_add(&note.text, ". Spread the work more evenly, or use fewer GPUs.");
    }
    if (profile->reserved_memory && profile->status == SW_STATUS_UNDER_USED && !profile->shares)
        explain_reserved_memory(profile, &note);
    return sw_message_finish(&note, "", a->arena);
}

struct sw_workload_advice sw_advise_workload(const struct sw_costs *costs,
                                             const struct sw_workload_profile *profile,
                                             struct sw_cap_tally *tally, struct sw_arena *arena)
{
    const struct sw_usage *usage = costs->usage;
    struct sw_workload_advice result = {
        .profile = profile,
        .cost = &costs->workloads[profile->index],
        .must_not_share = profile->is_production,
        .replicas_left = INT64_MAX,
    };
    const struct advisor a = {
        .cluster = usage->cluster,
        .now = usage->now,
        .tally = tally,
        .profile = profile,
        .need = sw_device_need_of(&usage->cluster->settings->engine, profile),
        .monthly_cost = result.cost->monthly,
        .result = &result,
        .arena = arena,
    };

    SW_EACH (pod, profile->pods)
        result.must_not_share |= sw_pod_refuses_sharing(*pod);
    judge_replicas(&a);
    result.shares_against_a_rule = result.must_not_share && shares_against_a_rule(&a);
    add_suggestions(&a);
    result.note = note_of(&a);
    return result;
}
