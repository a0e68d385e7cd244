#include "shared/engine/advice/recommend.h"

#include <inttypes.h>

#include "shared/engine/advice/layout_trial.h"

static void proposal_done(struct sw_proposal *proposal)
{
    sw_buf_done(&proposal->reason);
}

static bool decides(const struct sw_proposal *proposal, const struct sw_workload_profile *profile)
{
    return sw_profile_is_measured(profile) && profile->intensity == proposal->deciders.intensity &&
           profile->gpus_per_pod <= 1;
}

static double half_card_mib(const struct sw_proposal *proposal)
{
    int64_t mib = proposal->node->supports_mig ? 0 : proposal->hardware->gpu_mib / 2;

    for (size_t i = 0;
         proposal->node->supports_mig && i < proposal->hardware->model->profiles.count; i++)
        if (proposal->hardware->model->profiles.items[i].per_gpu >= 2)
            mib = SW_MAX(mib, proposal->hardware->model->profiles.items[i].memory_mib);
    return (double)mib;
}

static void find_deciders(struct sw_proposal *proposal)
{
    struct sw_deciders *deciders = &proposal->deciders;
    size_t counts[SW_INTENSITY_COUNT] = {0};

    SW_EACH (stay, *proposal->stays)
        if (stay->profile->status != SW_STATUS_NO_DATA)
            counts[stay->profile->intensity]++;
    for (enum sw_intensity intensity = 0; intensity < SW_INTENSITY_COUNT; intensity++)
        if (counts[intensity] >= deciders->count)
            *deciders = (struct sw_deciders){.intensity = intensity, .count = counts[intensity]};

    double largest = 0;
    SW_EACH (stay, *proposal->stays) {
        double need = stay->profile->memory_need_mib;

        if (!decides(proposal, stay->profile))
            continue;
        largest = fmax(largest, need);
        if (need <= half_card_mib(proposal))
            deciders->memory_need_mib = fmax(deciders->memory_need_mib, need);
        deciders->saturated_slices = SW_MAX(deciders->saturated_slices,
                                            sw_proposal_saturated_slices(proposal, stay->profile));
    }
    if (deciders->memory_need_mib == 0)
        deciders->memory_need_mib = largest;
}

static void choose_profile(struct sw_proposal *proposal)
{
    const struct sw_deciders *deciders = &proposal->deciders;
    const struct sw_mig_profile *first = NULL;

    SW_EACH (profile, proposal->hardware->model->profiles) {
        if (profile->per_gpu < 2 ||
            (deciders->intensity == SW_INTENSITY_MEDIUM && profile->per_gpu > 2))
            continue;
        first = first ? first : profile;
        if (deciders->memory_need_mib > (double)profile->memory_mib ||
            deciders->saturated_slices >= profile->compute_slices)
            continue;

        sw_proposal_set(proposal, SW_SLICING_MIG, profile, profile->per_gpu);
        sw_buf_printf(&proposal->reason, "; a %s slice holds the %.1f GiB that the largest needs",
                      profile->name, deciders->memory_need_mib / SW_MIB_PER_GIB);
        if (deciders->saturated_slices >= first->compute_slices)
            sw_buf_add(&proposal->reason, ", and a smaller slice is saturated today");
        return;
    }

    sw_proposal_keep_whole(proposal);
    if (deciders->memory_need_mib <= half_card_mib(proposal))
        sw_buf_add(&proposal->reason, ", but one saturates even half a card");
    else
        sw_buf_printf(&proposal->reason,
                      ", but the largest needs %.1f GiB, more than half a card holds",
                      deciders->memory_need_mib / SW_MIB_PER_GIB);
}

/* The parts of a card's load can never add up to more than it, so a card that is always full says
 * nothing but that its pods want more. Returns the pods on each such card, or 0. */
static int64_t crowd_size(const struct sw_proposal *proposal)
{
    int64_t pods = 0;
    bool crowded = false;

    SW_EACH (stay, *proposal->stays) {
        pods += stay->is_there_now && stay->profile->shares ? stay->gpus : 0;
        crowded |= stay->is_there_now && stay->profile->is_crowded;
    }
    return crowded ? (pods + proposal->hardware->gpus - 1) / proposal->hardware->gpus : 0;
}

static bool forbids_time_slicing(struct sw_proposal *proposal)
{
    const struct sw_workload_profile *objector = proposal->node->awaited_by;

    SW_EACH (stay, *proposal->stays)
        if (!objector && stay->profile->must_not_share)
            objector = stay->profile;
    if (objector)
        sw_buf_printf(&proposal->reason, ", but %s/%s%s must not share a GPU", objector->namespace,
                      objector->workload.name,
                      proposal->node->awaited_by ? ", which is waiting for such a node," : "");
    return objector != NULL;
}

static bool would_take_replicas(const struct sw_stay *stay)
{
    const struct sw_workload_profile *profile = stay->profile;

    return stay->is_there_now && !profile->shares && profile->gpus_per_pod == 1 &&
           profile->intensity != SW_INTENSITY_HIGH;
}

/* Each workload may fit under its namespace's cap, and yet not all of them. */
static bool would_pass_a_cap(struct sw_proposal *proposal)
{
    SW_EACH (stay, *proposal->stays) {
        int64_t wanted = 0;

        SW_EACH (other, *proposal->stays)
            if (would_take_replicas(other) &&
                sw_streq(other->profile->namespace, stay->profile->namespace))
                wanted += other->gpus;
        if (would_take_replicas(stay) && wanted > stay->profile->replicas_left) {
            sw_buf_printf(&proposal->reason,
                          ", but %" PRId64 " more replicas would take namespace %s past its cap",
                          wanted, stay->profile->namespace);
            return true;
        }
    }
    return false;
}

static void advise_for_no_workloads(struct sw_proposal *proposal, int max_replicas)
{
    sw_buf_add(&proposal->reason, "No GPU workloads were seen here");
    sw_proposal_keep_whole(proposal);
    if (forbids_time_slicing(proposal))
        return;
    sw_proposal_set(proposal, SW_SLICING_TIME, NULL, max_replicas);
    sw_buf_add(&proposal->reason, "; time-slicing suits small jobs and is the easiest to undo");
}

static void choose_replicas(struct sw_proposal *proposal, int max_replicas)
{
    double need = proposal->deciders.memory_need_mib, gpu_mib = (double)proposal->hardware->gpu_mib;

    sw_proposal_keep_whole(proposal);
    if (forbids_time_slicing(proposal) || would_pass_a_cap(proposal))
        return;

    int replicas = proposal->deciders.intensity == SW_INTENSITY_LOW ? max_replicas : 2;
    int64_t crowd = crowd_size(proposal);
    if (crowd > 0 && crowd <= replicas) {
        replicas = (int)crowd - 1;
        sw_buf_printf(&proposal->reason, ", but %" PRId64 " to a card keep it full", crowd);
        if (replicas < 2)
            return;
    }
    for (; replicas >= 2; replicas--) {
        if (need * replicas <= gpu_mib &&
            sw_proposal_worst_load(proposal, replicas, decides) <= 100) {
            sw_proposal_set(proposal, SW_SLICING_TIME, NULL, replicas);
            sw_buf_printf(&proposal->reason, "; %d fit on one card, at up to %.1f GiB each",
                          replicas, need / SW_MIB_PER_GIB);
            return;
        }
    }
    if (need * 2 > gpu_mib)
        sw_buf_printf(&proposal->reason,
                      ", but the largest needs %.1f GiB, more than half a card holds",
                      need / SW_MIB_PER_GIB);
    else
        sw_buf_printf(&proposal->reason, ", but two of them add up to %.0f%% of a card",
                      sw_proposal_worst_load(proposal, 2, decides));
}

static bool is_in_place(const struct sw_node_info *info, const struct sw_recommendation *result)
{
    int64_t whole_cards = 0, slices = 0;
    bool any = false;

    SW_EACH (resource, info->resources) {
        bool isolated = !sw_is_surely_shared(resource->sharing);
        bool same_profile =
            sw_streq(resource->mig_profile, result->profile ? result->profile->name : "");
        bool same_sharing = result->mode == SW_SLICING_TIME
                                ? resource->sharing == SW_SHARING_TIME_SLICING &&
                                      resource->replicas == result->slices_per_gpu
                                : isolated;
        bool kept_for_displaced =
            result->profile && result->displaced.count > 0 && isolated && !*resource->mig_profile;

        any |= same_profile && same_sharing;
        slices += same_profile ? resource->devices : 0;
        whole_cards += kept_for_displaced ? resource->count : 0;
        if (!(same_profile && same_sharing) && !kept_for_displaced)
            return false;
    }

    bool is_partly_sliced = result->profile && slices > 0 &&
                            slices < (info->hardware.gpus - whole_cards) * result->slices_per_gpu;
    return any && whole_cards >= result->whole_cards && !is_partly_sliced;
}

/* Why there can be no advice, or NULL. */
static const char *why_no_advice(const struct sw_proposal *proposal,
                                 const struct sw_engine_settings *settings)
{
    const struct sw_node_advice *node = proposal->node;
    double held = 0, unmeasured = 0;

    SW_EACH (stay, *proposal->stays) {
        held += stay->cards * stay->presence;
        unmeasured += sw_profile_is_measured(stay->profile) ? 0 : stay->cards * stay->presence;
    }
    bool mostly_unmeasured = proposal->stays->count > 0 && unmeasured * 2 >= held;

    if (node->unsliceable)
        return sw_arena_printf(proposal->arena, "No advice: %s.", node->unsliceable);
    if (node->telemetry == SW_TELEMETRY_UNAVAILABLE ||
        (mostly_unmeasured && node->telemetry == SW_TELEMETRY_NO_SERIES))
        return sw_arena_printf(proposal->arena, "No data: %s.", node->telemetry_note);
    if (mostly_unmeasured)
        return "No data: the pods that hold half of its GPUs in use, or more, have no telemetry "
               "yet.";
    if (proposal->stays->count == 0 && node->names_pods)
        return "No data: pods have held its GPUs, but their series have no utilisation.";
    if (proposal->stays->count == 0 ? node->utilization.p95 >= settings->idle_below
                                    : node->unexplained_cards >= held)
        return "No data: its GPUs were busy, but the exporter does not say for which pods.";
    return NULL;
}

static void advise_for_workloads(struct sw_proposal *proposal, int max_replicas)
{
    size_t seen = proposal->node->workloads;

    find_deciders(proposal);
    sw_buf_printf(&proposal->reason, "%zu of %zu workload%s %s of %s intensity",
                  proposal->deciders.count, seen, sw_plural(seen),
                  proposal->deciders.count == 1 ? "is" : "are",
                  sw_intensity_name(proposal->deciders.intensity));
    if (proposal->deciders.intensity == SW_INTENSITY_HIGH) {
        sw_proposal_keep_whole(proposal);
        sw_buf_add(&proposal->reason, ", which takes a whole card");
    } else if (proposal->node->supports_mig) {
        choose_profile(proposal);
    } else {
        choose_replicas(proposal, max_replicas);
    }
    sw_proposal_weigh(proposal);
}

struct sw_recommendation sw_recommend(const struct sw_node_advice *node,
                                      const struct sw_engine_settings *settings,
                                      struct sw_arena *arena)
{
    SW_CLEANUP(proposal_done)
    struct sw_proposal proposal = {
        .node = node, .hardware = &node->info->hardware, .stays = &node->residents, .arena = arena};
    const char *obstacle = why_no_advice(&proposal, settings);

    if (obstacle)
        return (struct sw_recommendation){
            .mode = SW_SLICING_NO_ADVICE, .reason = obstacle, .gain = NAN};

    if (node->residents.count > 0)
        advise_for_workloads(&proposal, settings->max_replicas);
    else
        advise_for_no_workloads(&proposal, settings->max_replicas);
    proposal.result.reason = sw_arena_printf(arena, "%s.", proposal.reason.data);
    proposal.result.in_place = is_in_place(node->info, &proposal.result);
    return proposal.result;
}
