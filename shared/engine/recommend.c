#include "shared/engine/recommend.h"

#include <inttypes.h>

#include "shared/base/buf.h"
#include "shared/engine/layout.h"

/* The workloads of the intensity that decides. */
struct deciders {
    enum sw_intensity intensity;
    size_t count;
    double memory_need_mib; /* the largest that half a card holds, if any does */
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

static double half_card_mib(const struct draft *draft)
{
    int64_t mib = draft->node->supports_mig ? 0 : draft->hardware->card_mib / 2;

    for (size_t i = 0; draft->node->supports_mig && i < draft->hardware->model->profiles.count; i++)
        if (draft->hardware->model->profiles.items[i].per_card >= 2)
            mib = SW_MAX(mib, draft->hardware->model->profiles.items[i].memory_mib);
    return (double)mib;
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

    double largest = 0;
    SW_EACH (stay, *draft->stays) {
        double need = stay->profile->memory_need_mib;

        if (!decides(draft, stay->profile))
            continue;
        largest = fmax(largest, need);
        if (need <= half_card_mib(draft))
            deciders->memory_need_mib = fmax(deciders->memory_need_mib, need);
        deciders->saturated_slices =
            SW_MAX(deciders->saturated_slices, saturated_slices(draft, stay->profile));
    }
    if (deciders->memory_need_mib == 0)
        deciders->memory_need_mib = largest;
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
                      profile->name, deciders->memory_need_mib / SW_MIB_PER_GIB);
        if (deciders->saturated_slices >= first->compute_slices)
            sw_buf_add(&draft->reason, ", and a smaller slice is saturated today");
        return;
    }

    keep_whole(draft);
    if (deciders->memory_need_mib <= half_card_mib(draft))
        sw_buf_add(&draft->reason, ", but one saturates even half a card");
    else
        sw_buf_printf(&draft->reason,
                      ", but the largest needs %.1f GiB, more than half a card holds",
                      deciders->memory_need_mib / SW_MIB_PER_GIB);
}

static int compare_descending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a < b) - (a > b);
}

/* The summed p95 if the heaviest pods land on one card. Free replicas go to more like the heaviest.
 */
static double worst_summed_load(const struct draft *draft, int64_t replicas,
                                bool (*counts)(const struct draft *, const struct sw_profile *))
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(double) loads = {0};
    double sum = 0;

    SW_EACH (stay, *draft->stays)
        for (int64_t pod = 0; counts(draft, stay->profile) && pod < SW_MIN(stay->gpus, replicas);
             pod++)
            *SW_PUSH(&scratch, loads) = stay->profile->load.p95;
    SW_SORT(loads, compare_descending);
    for (size_t i = 0; loads.count > 0 && i < (size_t)replicas; i++)
        sum += loads.items[i < loads.count ? i : 0];
    return sum;
}

/* The parts of a card's load can never add up to more than it, so a card that is always full says
 * nothing but that its pods want more. Returns the pods on each such card, or 0. */
static int64_t crowd_size(const struct draft *draft)
{
    int64_t pods = 0;
    bool crowded = false;

    SW_EACH (stay, *draft->stays) {
        pods += stay->is_there_now && stay->profile->shares ? stay->gpus : 0;
        crowded |= stay->is_there_now && stay->profile->is_crowded;
    }
    return crowded ? (pods + draft->hardware->cards - 1) / draft->hardware->cards : 0;
}

static bool forbids_time_slicing(struct draft *draft)
{
    const struct sw_profile *objector = draft->node->awaited_by;

    SW_EACH (stay, *draft->stays)
        if (!objector && stay->profile->must_not_share)
            objector = stay->profile;
    if (objector)
        sw_buf_printf(&draft->reason, ", but %s/%s%s must not share a GPU", objector->namespace,
                      objector->workload.name,
                      draft->node->awaited_by ? ", which is waiting for such a node," : "");
    return objector != NULL;
}

static void advise_for_no_workloads(struct draft *draft, int max_replicas)
{
    sw_buf_add(&draft->reason, "No GPU workloads were seen here");
    keep_whole(draft);
    if (forbids_time_slicing(draft))
        return;
    set_layout(draft, SW_SLICING_TIME, NULL, max_replicas);
    sw_buf_add(&draft->reason, "; time-slicing suits small jobs and is the easiest to undo");
}

static void choose_replicas(struct draft *draft, int max_replicas)
{
    double need = draft->deciders.memory_need_mib, card_mib = (double)draft->hardware->card_mib;

    keep_whole(draft);
    if (forbids_time_slicing(draft))
        return;

    int replicas = draft->deciders.intensity == SW_INTENSITY_LOW ? max_replicas : 2;
    int64_t crowd = crowd_size(draft);
    if (crowd > 0 && crowd <= replicas) {
        replicas = (int)crowd - 1;
        sw_buf_printf(&draft->reason, ", but %" PRId64 " to a card keep it full", crowd);
        if (replicas < 2)
            return;
    }
    for (; replicas >= 2; replicas--) {
        if (need * replicas <= card_mib && worst_summed_load(draft, replicas, decides) <= 100) {
            set_layout(draft, SW_SLICING_TIME, NULL, replicas);
            sw_buf_printf(&draft->reason, "; %d fit on one card, at up to %.1f GiB each", replicas,
                          need / SW_MIB_PER_GIB);
            return;
        }
    }
    if (need * 2 > card_mib)
        sw_buf_printf(&draft->reason,
                      ", but the largest needs %.1f GiB, more than half a card holds",
                      need / SW_MIB_PER_GIB);
    else
        sw_buf_printf(&draft->reason, ", but two of them add up to %.0f%% of a card",
                      worst_summed_load(draft, 2, decides));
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
    if (result->profile && profile->intensity > draft->deciders.intensity &&
        profile->load.mean >
            2 * 100 * sw_mig_profile_share(draft->hardware->model, result->profile->name))
        return "does over twice the work that a slice can";
    if (result->profile && saturated_slices(draft, profile) >= result->profile->compute_slices)
        return "saturates a slice of this size";
    return NULL;
}

static bool fits(const struct draft *draft, const struct sw_profile *profile)
{
    return !why_displaced(draft, profile);
}

/* A workload counts for the share of the time that it was there, so that those that ran one after
 * another are not added up. */
struct packing {
    double held, held_by_displaced, whole_cards, slices, work, busiest;
    const struct sw_stay *largest_displaced;
};

static struct packing pack(const struct draft *draft)
{
    struct packing packing = {0};

    SW_EACH (stay, *draft->stays) {
        double gpus = (double)stay->gpus * stay->presence, cards = stay->cards * stay->presence;
        const struct sw_stay *largest = packing.largest_displaced;

        packing.held += cards;
        packing.work += is_measured(stay->profile) ? stay->profile->load.mean * gpus : 0;
        if (fits(draft, stay->profile)) {
            packing.slices += gpus;
            packing.busiest = fmax(packing.busiest, stay->profile->load.p95);
            continue;
        }
        packing.held_by_displaced += cards;
        packing.whole_cards += gpus;
        if (!largest || cards > largest->cards * largest->presence)
            packing.largest_displaced = stay;
    }
    return packing;
}

/* Sums of shares of a card are not exact. */
static double round_up(double cards)
{
    return ceil(cards - 1e-6);
}

static void warn_of_slow_peaks(struct draft *draft, const struct packing *packing)
{
    const struct sw_recommendation *result = &draft->result;

    if (result->profile) {
        double slice_percent =
            100 * sw_mig_profile_share(draft->hardware->model, result->profile->name);

        if (packing->busiest > slice_percent)
            sw_buf_printf(&draft->reason,
                          ". The busiest reaches %.0f%% of a card at p95, above a slice's %.0f%%, "
                          "so its peaks will run slower",
                          packing->busiest, slice_percent);
        return;
    }

    double summed = worst_summed_load(draft, result->slices_per_gpu, fits);
    if (summed > 100) {
        sw_buf_printf(
            &draft->reason,
            ". If the busiest meet on one card they want %.0f%% of it at p95, and will run slower",
            summed);
    }
}

/* For all the displaced that are there now; and for the largest of those that come and go, if that
 * takes no slice from a pod that is running. One card is always left to slice. */
static int64_t cards_to_keep_whole(const struct draft *draft)
{
    int64_t per_gpu = draft->result.slices_per_gpu, slices = 0, whole = 0;

    SW_EACH (stay, *draft->stays)
        *(fits(draft, stay->profile) ? &slices : &whole) += stay->is_there_now ? stay->gpus : 0;

    int64_t spare = draft->hardware->cards - SW_MAX((slices + per_gpu - 1) / per_gpu, 1);
    SW_EACH (stay, *draft->stays)
        if (!fits(draft, stay->profile) && stay->gpus <= spare)
            whole = SW_MAX(whole, stay->gpus);
    return SW_MIN(whole, draft->hardware->cards - 1);
}

/* The work stays the same; the cards that hold it change. */
static void weigh_layout(struct draft *draft)
{
    struct sw_recommendation *result = &draft->result;
    const struct packing packing = pack(draft);

    if (packing.largest_displaced && packing.held_by_displaced * 2 >= packing.held) {
        const struct sw_profile *largest = packing.largest_displaced->profile;

        sw_buf_printf(&draft->reason,
                      ". But workloads that no slice could hold take half of the GPUs in use, or "
                      "more: %s/%s %s",
                      largest->namespace, largest->workload.name, why_displaced(draft, largest));
        keep_whole(draft);
        return;
    }
    SW_EACH (stay, *draft->stays)
        if (!fits(draft, stay->profile))
            *SW_PUSH(draft->arena, result->displaced) =
                (struct sw_displaced){stay->profile, why_displaced(draft, stay->profile), false};

    result->whole_cards = result->profile ? cards_to_keep_whole(draft) : 0;

    double before = fmax(1, round_up(packing.held));
    double after = fmax(1, round_up(fmax(packing.whole_cards, (double)result->whole_cards) +
                                    round_up(packing.slices) / (double)result->slices_per_gpu));
    result->gain = fmax(0, fmin(100, packing.work / after) - packing.work / before);
    result->cards_freed = (int64_t)fmax(0, fmin(before, (double)draft->hardware->cards) - after);
    warn_of_slow_peaks(draft, &packing);
}

/* Fewer, larger slices than today's may not hold all that runs on the node now. */
static void list_overflow(struct draft *draft)
{
    struct sw_recommendation *result = &draft->result;
    bool sliced = result->mode != SW_SLICING_NONE;
    int64_t room = result->total_slices - result->whole_cards * result->slices_per_gpu;

    SW_EACH (stay, *draft->stays) {
        if (!stay->is_there_now || (sliced && !fits(draft, stay->profile)))
            continue;
        if (stay->gpus <= room)
            room -= stay->gpus;
        else
            *SW_PUSH(draft->arena, result->displaced) =
                (struct sw_displaced){stay->profile, "finds no room left on this node", true};
    }
}

/* For what runs now: a layout made to measure cannot wait for workloads that may never return. */
static void offer_mixed_layout(struct draft *draft)
{
    struct sw_recommendation *result = &draft->result;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    double held = 0, uniform_cards = 0;
    sw_stays present = {0};

    SW_EACH (stay, *draft->stays) {
        if (!stay->is_there_now)
            continue;
        *SW_PUSH(&scratch, present) = *stay;
        held += stay->cards;
        uniform_cards +=
            (double)stay->gpus /
            (result->profile && fits(draft, stay->profile) ? (double)result->slices_per_gpu : 1);
    }

    const sw_card_layouts cards = sw_layout_mixed(draft->hardware->model, &present, draft->arena);
    bool better = result->displaced.count > 0 || (double)cards.count < round_up(uniform_cards);
    if (better && cards.count > 0 && cards.items[0].slices.count > 0 &&
        cards.count <= (size_t)draft->hardware->cards) {
        result->mixed = cards;
        result->mixed_cards_freed = (int64_t)fmax(0, round_up(held) - (double)cards.count);
    }
}

static bool is_in_place(const struct sw_host *host, const struct sw_recommendation *result)
{
    int64_t whole_cards = 0;
    bool any = false;

    SW_EACH (offer, host->offers) {
        bool isolated = offer->sharing <= SW_SHARING_UNKNOWN;
        bool same_profile =
            sw_equal(offer->mig_profile, result->profile ? result->profile->name : "");
        bool same_sharing = result->mode == SW_SLICING_TIME
                                ? offer->sharing == SW_SHARING_TIME_SLICING &&
                                      offer->replicas == result->slices_per_gpu
                                : isolated;
        bool kept_for_displaced =
            result->profile && result->displaced.count > 0 && isolated && !*offer->mig_profile;

        any |= same_profile && same_sharing;
        whole_cards += kept_for_displaced ? offer->count : 0;
        if (!(same_profile && same_sharing) && !kept_for_displaced)
            return false;
    }
    return any && whole_cards >= result->whole_cards;
}

/* Why there can be no advice, or NULL. */
static const char *why_no_advice(const struct draft *draft,
                                 const struct sw_engine_settings *settings)
{
    const struct sw_node_advice *node = draft->node;
    double held = 0, unmeasured = 0;

    SW_EACH (stay, *draft->stays) {
        held += stay->cards * stay->presence;
        unmeasured += is_measured(stay->profile) ? 0 : stay->cards * stay->presence;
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
    if (draft->stays->count == 0 && node->names_pods)
        return "No data: pods have held its GPUs, but their series have no utilisation.";
    if (draft->stays->count == 0 && node->utilization.p95 >= settings->idle_below)
        return "No data: its GPUs were busy, but the exporter does not say for which pods.";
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
        weigh_layout(draft);
    list_overflow(draft);
    if (draft->node->supports_mig)
        offer_mixed_layout(draft);
}

struct sw_recommendation sw_recommend(const struct sw_node_advice *node,
                                      const struct sw_engine_settings *settings,
                                      struct sw_arena *arena)
{
    SW_CLEANUP(draft_done)
    struct draft draft = {
        .node = node, .hardware = &node->host->hardware, .stays = &node->residents, .arena = arena};
    const char *obstacle = why_no_advice(&draft, settings);

    if (obstacle)
        return (struct sw_recommendation){
            .mode = SW_SLICING_NO_ADVICE, .reason = obstacle, .gain = NAN};

    if (node->residents.count > 0)
        advise_for_workloads(&draft, settings->max_replicas);
    else
        advise_for_no_workloads(&draft, settings->max_replicas);
    draft.result.reason = sw_arena_printf(arena, "%s.", draft.reason.data);
    draft.result.in_place = is_in_place(node->host, &draft.result);
    return draft.result;
}
