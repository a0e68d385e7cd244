#include "shared/engine/recommend.h"

#include <inttypes.h>

#include "shared/base/buf.h"

#define MIB_PER_GIB 1024.0

/* The workloads of the intensity that decides. */
struct deciders {
    enum sw_intensity intensity;
    size_t count;
    double memory_need_mib; /* the largest, among those that a slice could hold at all */
    int saturated_slices;   /* the compute slices of the largest profile that one saturates */
};

struct draft {
    const struct sw_node_advice *node;
    const struct sw_hardware *hardware;
    const sw_stays *stays;
    struct sw_arena *arena;
    struct deciders deciders;
    struct sw_recommendation result;
    struct sw_buf reason;
};

static void draft_done(struct draft *draft)
{
    sw_buf_done(&draft->reason);
}

/* Without a memory figure nothing can be sized. */
static bool is_measured(const struct sw_profile *profile)
{
    return profile->status != SW_STATUS_NO_DATA && !isnan(profile->memory_need_mib);
}

static bool decides(const struct draft *draft, const struct sw_profile *profile)
{
    return is_measured(profile) && profile->intensity == draft->deciders.intensity &&
           profile->gpus_per_pod <= 1;
}

static int saturated_slices(const struct draft *draft, const struct sw_profile *profile)
{
    const struct sw_mig_profile *slice =
        sw_mig_profile_find(draft->hardware->model, profile->mig_profile);

    return slice && profile->saturates_slice ? slice->compute_slices : 0;
}

static void find_deciders(struct draft *draft)
{
    struct deciders *deciders = &draft->deciders;
    size_t counts[SW_INTENSITY_COUNT] = {0};

    SW_EACH (stay, *draft->stays)
        if (stay->profile->status != SW_STATUS_NO_DATA)
            counts[stay->profile->intensity]++;
    for (enum sw_intensity intensity = 0; intensity < SW_INTENSITY_COUNT; intensity++)
        if (counts[intensity] >= deciders->count)
            *deciders = (struct deciders){.intensity = intensity, .count = counts[intensity]};

    SW_EACH (stay, *draft->stays) {
        if (decides(draft, stay->profile)) {
            deciders->memory_need_mib =
                fmax(deciders->memory_need_mib, stay->profile->memory_need_mib);
            deciders->saturated_slices =
                SW_MAX(deciders->saturated_slices, saturated_slices(draft, stay->profile));
        }
    }
}

static void set_layout(struct draft *draft, enum sw_slicing mode,
                       const struct sw_mig_profile *profile, int64_t per_gpu)
{
    draft->result = (struct sw_recommendation){
        .mode = mode,
        .profile = profile,
        .slices_per_gpu = per_gpu,
        .total_slices = per_gpu * draft->hardware->cards,
    };
}

static void keep_whole(struct draft *draft)
{
    set_layout(draft, SW_SLICING_NONE, NULL, 1);
}

static void choose_profile(struct draft *draft)
{
    const struct deciders *deciders = &draft->deciders;
    const struct sw_mig_profile *first = NULL;

    SW_EACH (profile, draft->hardware->model->profiles) {
        if (profile->per_card < 2 ||
            (deciders->intensity == SW_INTENSITY_MEDIUM && profile->per_card > 2))
            continue;
        first = first ? first : profile;
        if (deciders->memory_need_mib > (double)profile->memory_mib ||
            deciders->saturated_slices >= profile->compute_slices)
            continue;

        set_layout(draft, SW_SLICING_MIG, profile, profile->per_card);
        sw_buf_printf(&draft->reason, "; a %s slice holds the %.1f GiB that the largest needs",
                      profile->name, deciders->memory_need_mib / MIB_PER_GIB);
        if (deciders->saturated_slices >= first->compute_slices)
            sw_buf_add(&draft->reason, ", and a smaller slice is saturated today");
        return;
    }

    const struct sw_mig_profile *half = first;
    SW_EACH (profile, draft->hardware->model->profiles)
        half = profile->per_card == 2 ? profile : half;
    keep_whole(draft);
    if (half && deciders->memory_need_mib <= (double)half->memory_mib)
        sw_buf_add(&draft->reason, ", but one saturates even half a card");
    else
        sw_buf_printf(&draft->reason,
                      ", but the largest needs %.1f GiB, more than half a card holds",
                      deciders->memory_need_mib / MIB_PER_GIB);
}

static int compare_descending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a < b) - (a > b);
}

/* The summed p95 if the heaviest pods land on one card. Free replicas go to more like the heaviest.
 */
static double worst_summed_load(const struct draft *draft, int64_t replicas)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(double) loads = {0};
    double sum = 0;

    SW_EACH (stay, *draft->stays)
        for (int64_t pod = 0; decides(draft, stay->profile) && pod < SW_MIN(stay->gpus, replicas);
             pod++)
            *SW_PUSH(&scratch, loads) = stay->profile->load.p95;
    SW_SORT(loads, compare_descending);
    for (size_t i = 0; loads.count > 0 && i < (size_t)replicas; i++)
        sum += loads.items[i < loads.count ? i : 0];
    return sum;
}

static void choose_replicas(struct draft *draft, int max_replicas)
{
    double need = draft->deciders.memory_need_mib, card_mib = (double)draft->hardware->card_mib;

    keep_whole(draft);
    SW_EACH (stay, *draft->stays) {
        if (stay->profile->must_not_share) {
            sw_buf_printf(&draft->reason,
                          ", but %s/%s must not share a GPU, and this card has no MIG",
                          stay->profile->namespace, stay->profile->workload.name);
            return;
        }
    }
    for (int replicas = draft->deciders.intensity == SW_INTENSITY_LOW ? max_replicas : 2;
         replicas >= 2; replicas--) {
        if (need * replicas <= card_mib && worst_summed_load(draft, replicas) <= 100) {
            set_layout(draft, SW_SLICING_TIME, NULL, replicas);
            sw_buf_printf(&draft->reason, "; %d fit on one card, at up to %.1f GiB each", replicas,
                          need / MIB_PER_GIB);
            return;
        }
    }
    if (need * 2 > card_mib)
        sw_buf_printf(&draft->reason,
                      ", but the largest needs %.1f GiB, more than half a card holds",
                      need / MIB_PER_GIB);
    else
        sw_buf_printf(&draft->reason, ", but two of them add up to %.0f%% of a card",
                      worst_summed_load(draft, 2));
}

/* Why the layout cannot hold a workload, or NULL if it can. */
static const char *why_displaced(const struct draft *draft, const struct sw_profile *profile)
{
    const struct sw_recommendation *result = &draft->result;
    double slice_mib = result->profile
                           ? (double)result->profile->memory_mib
                           : (double)draft->hardware->card_mib / (double)result->slices_per_gpu;

    if (profile->gpus_per_pod > 1)
        return "uses several GPUs";
    if (!is_measured(profile))
        return "has no telemetry";
    if (profile->intensity == SW_INTENSITY_HIGH)
        return "has high intensity";
    if (profile->memory_need_mib > slice_mib)
        return "needs more memory than a slice has";
    if (result->profile && saturated_slices(draft, profile) >= result->profile->compute_slices)
        return "saturates a slice of this size";
    return NULL;
}

/* Packs what was seen into the layout. The work stays the same; the cards that hold it change. */
static void pack(struct draft *draft)
{
    struct sw_recommendation *result = &draft->result;
    double held = 0, held_by_displaced = 0, whole_cards = 0, slices = 0, work = 0, busiest = 0;

    SW_EACH (stay, *draft->stays) {
        const char *reason = why_displaced(draft, stay->profile);

        held += stay->cards;
        work += is_measured(stay->profile) ? stay->profile->load.mean * (double)stay->gpus : 0;
        if (reason) {
            *SW_PUSH(draft->arena, result->displaced) =
                (struct sw_displaced){stay->profile, reason};
            held_by_displaced += stay->cards;
            whole_cards += (double)stay->gpus;
        } else {
            slices += (double)stay->gpus;
            busiest = fmax(busiest, stay->profile->load.p95);
        }
    }
    if (held_by_displaced * 2 >= held) {
        size_t count = result->displaced.count;

        keep_whole(draft);
        sw_buf_printf(
            &draft->reason,
            ". But %zu workload%s that no slice could hold take%s half of the GPUs in use, or more",
            count, sw_plural(count), count == 1 ? "s" : "");
        return;
    }

    double cards_after = whole_cards + ceil(slices / (double)result->slices_per_gpu);
    result->gain = fmax(0, fmin(100, work / cards_after) - work / ceil(held - 1e-9));

    double slice_percent =
        result->profile ? 100 * sw_mig_profile_share(draft->hardware->model, result->profile->name)
                        : 100;
    if (busiest > slice_percent)
        sw_buf_printf(&draft->reason,
                      ". The busiest reaches %.0f%% of a card at p95, above a slice's %.0f%%, so "
                      "its peaks will run slower",
                      busiest, slice_percent);
}

static bool is_in_place(const struct sw_host *host, const struct sw_recommendation *result)
{
    SW_EACH (offer, host->offers) {
        bool same_profile =
            sw_equal(offer->mig_profile, result->profile ? result->profile->name : "");
        bool same_sharing = result->mode == SW_SLICING_TIME
                                ? offer->sharing == SW_SHARING_TIME_SLICING &&
                                      offer->replicas == result->slices_per_gpu
                                : offer->sharing <= SW_SHARING_UNKNOWN;

        if (!same_profile || !same_sharing)
            return false;
    }
    return true;
}

/* Why there can be no advice, or NULL. */
static const char *why_no_advice(const struct draft *draft)
{
    const struct sw_node_advice *node = draft->node;
    double held = 0, unmeasured = 0;

    SW_EACH (stay, *draft->stays) {
        held += stay->cards;
        unmeasured += is_measured(stay->profile) ? 0 : stay->cards;
    }
    bool mostly_unmeasured = draft->stays->count > 0 && unmeasured * 2 >= held;

    if (node->unsliceable)
        return sw_arena_printf(draft->arena, "No advice: %s.", node->unsliceable);
    if (node->telemetry == SW_TELEMETRY_UNAVAILABLE ||
        (mostly_unmeasured && node->telemetry == SW_TELEMETRY_NO_SERIES))
        return sw_arena_printf(draft->arena, "No data: %s.", node->telemetry_note);
    if (mostly_unmeasured)
        return "No data: the pods that hold half of its GPUs in use, or more, have no telemetry "
               "yet.";
    return NULL;
}

static void advise_for_workloads(struct draft *draft, int max_replicas)
{
    size_t seen = draft->node->workloads;

    find_deciders(draft);
    sw_buf_printf(&draft->reason, "%zu of %zu workload%s %s of %s intensity", draft->deciders.count,
                  seen, sw_plural(seen), draft->deciders.count == 1 ? "is" : "are",
                  sw_intensity_name(draft->deciders.intensity));
    if (draft->deciders.intensity == SW_INTENSITY_HIGH) {
        keep_whole(draft);
        sw_buf_add(&draft->reason, ", which takes a whole card");
    } else if (draft->node->supports_mig) {
        choose_profile(draft);
    } else {
        choose_replicas(draft, max_replicas);
    }
    if (draft->result.mode != SW_SLICING_NONE)
        pack(draft);
}

struct sw_recommendation sw_recommend(const struct sw_node_advice *node, const sw_stays *stays,
                                      const struct sw_engine_settings *settings,
                                      struct sw_arena *arena)
{
    SW_CLEANUP(draft_done)
    struct draft draft = {
        .node = node, .hardware = &node->host->hardware, .stays = stays, .arena = arena};
    const char *obstacle = why_no_advice(&draft);

    if (obstacle)
        return (struct sw_recommendation){
            .mode = SW_SLICING_NO_ADVICE, .reason = obstacle, .gain = NAN};

    if (stays->count > 0) {
        advise_for_workloads(&draft, settings->max_replicas);
    } else {
        set_layout(&draft, SW_SLICING_TIME, NULL, settings->max_replicas);
        sw_buf_add(&draft.reason, "No GPU workloads were seen here; time-slicing suits small jobs "
                                  "and is the easiest to undo");
    }
    draft.result.reason = sw_arena_printf(arena, "%s.", draft.reason.data);
    draft.result.in_place = is_in_place(node->host, &draft.result);
    return draft.result;
}
