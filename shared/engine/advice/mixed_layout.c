#include "shared/engine/advice/mixed_layout.h"

/* More would not fit on any node, and a pod can ask for any number. */
enum {
    MAX_GPUS_PER_WORKLOAD = 256
};

/* The smallest slice for a workload, or NULL if it needs whole cards. */
static const struct sw_mig_profile *slice_for(const struct sw_gpu_model *model,
                                              const struct sw_workload_profile *profile)
{
    const struct sw_mig_profile *held = sw_mig_profile_find(model, profile->mig_profile);

    if (profile->status == SW_STATUS_NO_DATA || profile->gpus_per_pod > 1 ||
        profile->intensity == SW_INTENSITY_HIGH)
        return NULL;
    SW_EACH (slice, model->profiles) {
        /* As in the uniform layout, half a card is enough for any medium workload. */
        bool fast_enough = profile->load.p95 <= 100 * sw_mig_profile_share(model, slice->name) ||
                           slice->per_gpu == 2;
        bool outgrown =
            held && profile->saturates_slice && slice->compute_slices <= held->compute_slices;

        if (slice->per_gpu >= 2 && fast_enough && !outgrown &&
            profile->memory_need_mib <= (double)slice->memory_mib)
            return slice;
    }
    return NULL;
}

/* Slices can always be placed at legal starts if their compute and their memory both add up. */
static bool has_room(const struct sw_gpu_model *model, const struct sw_card_layout *card,
                     const struct sw_mig_profile *slice)
{
    const struct sw_mig_profile *whole = &model->profiles.items[model->profiles.count - 1];
    int compute = slice->compute_slices, memory = slice->memory_slices;

    SW_EACH (placed, card->slices) {
        compute += placed->profile->compute_slices;
        memory += placed->profile->memory_slices;
    }
    return compute <= whole->compute_slices && memory <= whole->memory_slices;
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct sw_planned_slice *a = left, *b = right;

    return a->profile != b->profile ? (a->profile < b->profile) - (a->profile > b->profile)
                                    : strcmp(a->workload->key, b->workload->key);
}

sw_card_layouts sw_layout_mixed(const struct sw_gpu_model *model, const sw_stays *stays,
                                struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct sw_planned_slice) wanted = {0};
    sw_card_layouts cards = {0};

    SW_EACH (stay, *stays) {
        const struct sw_mig_profile *slice = slice_for(model, stay->profile);

        for (int64_t i = 0; slice && i < SW_MIN(stay->gpus, MAX_GPUS_PER_WORKLOAD); i++)
            *SW_PUSH(&scratch, wanted) = (struct sw_planned_slice){slice, stay->profile};
    }
    SW_SORT(wanted, compare_largest_first);
    SW_EACH (slice, wanted) {
        struct sw_card_layout *first_fit = NULL;

        SW_EACH (card, cards)
            if (!first_fit && has_room(model, card, slice->profile))
                first_fit = card;
        if (!first_fit)
            first_fit = SW_PUSH(arena, cards);
        *SW_PUSH(arena, first_fit->slices) = *slice;
    }

    SW_EACH (stay, *stays)
        for (int64_t i = 0;
             !slice_for(model, stay->profile) && i < SW_MIN(stay->gpus, MAX_GPUS_PER_WORKLOAD); i++)
            SW_PUSH(arena, cards)->whole_for = stay->profile;
    return cards;
}
