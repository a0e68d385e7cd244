#include "shared/engine/advice/layout_trial.h"

#include <inttypes.h>

#include "shared/engine/advice/mixed_layout.h"

bool sw_profile_is_measured(const struct sw_workload_profile *profile)
{
    return profile->status != SW_STATUS_NO_DATA && !isnan(profile->memory_need_mib);
}

int sw_proposal_saturated_slices(const struct sw_proposal *proposal,
                                 const struct sw_workload_profile *profile)
{
    const struct sw_mig_profile *slice =
        sw_mig_profile_find(proposal->hardware->model, profile->mig_profile);

    return slice && profile->saturates_slice ? slice->compute_slices : 0;
}

void sw_proposal_set(struct sw_proposal *proposal, enum sw_slicing mode,
                     const struct sw_mig_profile *profile, int64_t per_gpu)
{
    proposal->result = (struct sw_recommendation){
        .mode = mode,
        .profile = profile,
        .slices_per_gpu = per_gpu,
        .total_slices = per_gpu * proposal->hardware->gpus,
    };
}

void sw_proposal_keep_whole(struct sw_proposal *proposal)
{
    sw_proposal_set(proposal, SW_SLICING_NONE, NULL, 1);
}

static int compare_descending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a < b) - (a > b);
}

double sw_proposal_worst_load(const struct sw_proposal *proposal, int64_t replicas,
                              bool (*counts)(const struct sw_proposal *,
                                             const struct sw_workload_profile *))
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(double) loads = {0};
    double sum = 0;

    SW_EACH (stay, *proposal->stays)
        for (int64_t pod = 0; counts(proposal, stay->profile) && pod < SW_MIN(stay->gpus, replicas);
             pod++)
            *SW_PUSH(&scratch, loads) = stay->profile->load.p95;
    SW_SORT(loads, compare_descending);
    for (size_t i = 0; loads.count > 0 && i < (size_t)replicas; i++)
        sum += loads.items[i < loads.count ? i : 0];
    return sum;
}

/* Why the layout cannot hold a workload, or NULL if it can. */
static const char *why_displaced(const struct sw_proposal *proposal,
                                 const struct sw_workload_profile *profile)
{
    const struct sw_recommendation *result = &proposal->result;
    double slice_mib = result->profile
                           ? (double)result->profile->memory_mib
                           : (double)proposal->hardware->gpu_mib / (double)result->slices_per_gpu;

    if (profile->gpus_per_pod > 1)
        return "uses several GPUs";
    if (!sw_profile_is_measured(profile))
        return "has no telemetry";
    if (profile->intensity == SW_INTENSITY_HIGH)
        return "has high intensity";
    if (profile->memory_need_mib > slice_mib)
        return "needs more memory than a slice has";
    if (result->profile && profile->intensity > proposal->deciders.intensity &&
        profile->load.mean >
            2 * 100 * sw_mig_profile_share(proposal->hardware->model, result->profile->name))
        return "does over twice the work that a slice can";
    if (result->profile &&
        sw_proposal_saturated_slices(proposal, profile) >= result->profile->compute_slices)
        return "saturates a slice of this size";
    return NULL;
}

static bool fits(const struct sw_proposal *proposal, const struct sw_workload_profile *profile)
{
    return !why_displaced(proposal, profile);
}

/* A workload counts for the share of the time that it was there, so that those that ran one after
 * another are not added up. */
struct packing {
    double held, held_by_displaced, whole_cards, slices, work, busiest;
    const struct sw_stay *largest_displaced;
};

static struct packing pack(const struct sw_proposal *proposal)
{
    struct packing packing = {0};

    SW_EACH (stay, *proposal->stays) {
        double gpus = (double)stay->gpus * stay->presence, cards = stay->cards * stay->presence;
        const struct sw_stay *largest = packing.largest_displaced;

        packing.held += cards;
        packing.work += sw_profile_is_measured(stay->profile) ? stay->profile->load.mean * gpus : 0;
        if (fits(proposal, stay->profile)) {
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

static void warn_of_slow_peaks(struct sw_proposal *proposal, const struct packing *packing)
{
    const struct sw_recommendation *result = &proposal->result;

    if (result->profile) {
        double slice_percent =
            100 * sw_mig_profile_share(proposal->hardware->model, result->profile->name);

        if (packing->busiest > slice_percent)
            sw_buf_printf(&proposal->reason,
                          ". The busiest reaches %.0f%% of a card at p95, above a slice's %.0f%%, "
                          "so its peaks will run slower",
                          packing->busiest, slice_percent);
        return;
    }

    double summed = sw_proposal_worst_load(proposal, result->slices_per_gpu, fits);
    if (summed > 100) {
        sw_buf_printf(
            &proposal->reason,
            ". If the busiest meet on one card they want %.0f%% of it at p95, and will run slower",
            summed);
    }
}

/* For all the displaced that are there now; and for the largest of those that come and go, if that
 * takes no slice from a pod that is running. One card is always left to slice. */
static int64_t cards_to_keep_whole(const struct sw_proposal *proposal)
{
    int64_t per_gpu = proposal->result.slices_per_gpu, slices = 0, whole = 0;

    SW_EACH (stay, *proposal->stays)
        *(fits(proposal, stay->profile) ? &slices : &whole) += stay->is_there_now ? stay->gpus : 0;

    int64_t spare = proposal->hardware->gpus - SW_MAX((slices + per_gpu - 1) / per_gpu, 1);
    SW_EACH (stay, *proposal->stays)
        if (!fits(proposal, stay->profile) && stay->gpus <= spare)
            whole = SW_MAX(whole, stay->gpus);
    return SW_MIN(whole, proposal->hardware->gpus - 1);
}

/* The work stays the same; the cards that hold it change. */
static void weigh_layout(struct sw_proposal *proposal)
{
    struct sw_recommendation *result = &proposal->result;
    const struct packing packing = pack(proposal);

    if (packing.largest_displaced && packing.held_by_displaced * 2 >= packing.held) {
        const struct sw_workload_profile *largest = packing.largest_displaced->profile;

        sw_buf_printf(&proposal->reason,
                      ". But workloads that no slice could hold take half of the GPUs in use, or "
                      "more: %s/%s %s",
                      largest->namespace, largest->workload.name, why_displaced(proposal, largest));
        sw_proposal_keep_whole(proposal);
        return;
    }
    SW_EACH (stay, *proposal->stays)
        if (!fits(proposal, stay->profile))
            *SW_PUSH(proposal->arena, result->displaced) =
                (struct sw_displaced){stay->profile, why_displaced(proposal, stay->profile), false};

    result->whole_cards = result->profile ? cards_to_keep_whole(proposal) : 0;

    double before = fmax(1, round_up(packing.held));
    double after = fmax(1, round_up(fmax(packing.whole_cards, (double)result->whole_cards) +
                                    round_up(packing.slices) / (double)result->slices_per_gpu));
    result->gain = fmax(0, fmin(100, packing.work / after) - packing.work / before);
    result->cards_freed = (int64_t)fmax(0, fmin(before, (double)proposal->hardware->gpus) - after);
    warn_of_slow_peaks(proposal, &packing);
}

/* Fewer, larger slices than today's may not hold all that runs on the node now. */
static void list_overflow(struct sw_proposal *proposal)
{
    struct sw_recommendation *result = &proposal->result;
    bool sliced = result->mode != SW_SLICING_NONE;
    int64_t room = sw_slices_offered(result);

    SW_EACH (stay, *proposal->stays) {
        if (!stay->is_there_now || (sliced && !fits(proposal, stay->profile)))
            continue;
        if (stay->gpus <= room)
            room -= stay->gpus;
        else
            *SW_PUSH(proposal->arena, result->displaced) =
                (struct sw_displaced){stay->profile, "finds no room left on this node", true};
    }
}

/* For what runs now: a layout made to measure cannot wait for workloads that may never return. */
static void offer_mixed_layout(struct sw_proposal *proposal)
{
    struct sw_recommendation *result = &proposal->result;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    double held = 0, uniform_cards = 0;
    sw_stays present = {0};

    SW_EACH (stay, *proposal->stays) {
        if (!stay->is_there_now)
            continue;
        *SW_PUSH(&scratch, present) = *stay;
        held += stay->cards;
        uniform_cards +=
            (double)stay->gpus /
            (result->profile && fits(proposal, stay->profile) ? (double)result->slices_per_gpu : 1);
    }

    const sw_card_layouts cards =
        sw_layout_mixed(proposal->hardware->model, &present, proposal->arena);
    bool better = result->displaced.count > 0 || (double)cards.count < round_up(uniform_cards);
    if (better && cards.count > 0 && cards.items[0].slices.count > 0 &&
        cards.count <= (size_t)proposal->hardware->gpus) {
        result->mixed = cards;
        result->mixed_cards_freed = (int64_t)fmax(0, round_up(held) - (double)cards.count);
    }
}

void sw_proposal_weigh(struct sw_proposal *proposal)
{
    if (proposal->result.mode != SW_SLICING_NONE)
        weigh_layout(proposal);
    list_overflow(proposal);
    if (proposal->node->supports_mig)
        offer_mixed_layout(proposal);
}
