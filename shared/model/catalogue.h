/* catalogue.h: the GPU models that we know, and the MIG profiles of each. */
#pragma once

#include "shared/base/macros.h"

struct sw_mig_profile {
    const char *name; /* "3g.40gb" */
    int id;           /* for nvidia-smi mig -cgi */
    int compute_slices, memory_slices;
    int per_gpu;
    int64_t memory_mib; /* usable */
};

struct sw_gpu_model {
    const char *name;
    const char *words; /* all must be whole words of a product's name */
    int64_t memory_mib;
    int tflops, bandwidth_gbs;

    /* The smallest comes first, and the whole GPU last. Empty for a model without MIG. */
    SW_LIST(const struct sw_mig_profile) profiles;
    bool retired;        /* current CUDA has dropped it, so it is never suggested */
    bool unified_memory; /* it uses the system's, so `memory_mib` is 0 and DCGM measures none */
};

typedef SW_LIST(struct sw_gpu_model) sw_gpu_models;

/* Indexes the user's `own` models, followed by the built-in ones. NULL past the last. */
const struct sw_gpu_model *sw_gpu_model_at(const sw_gpu_models *own, size_t index);

/* Finds the model for a product label, a DCGM model name or a cloud's accelerator name. Where the
 * name leaves the size open, `memory_mib` (of one GPU; 0 if unknown) decides. NULL if not known. */
const struct sw_gpu_model *sw_gpu_model_find(const sw_gpu_models *own, const char *product,
                                             int64_t memory_mib);

/* Is each word of `words` a whole word of `product`, in any letter case? A word is a run of letters
 * and digits, so "NVIDIA-L4" and "NVIDIA L4" have the same ones. */
bool sw_product_has_words(const char *product, const char *words);

/* `name` may carry a suffix such as ".me" or ".shared". Returns NULL if `model` is NULL or has no
 * such profile. */
const struct sw_mig_profile *sw_mig_profile_find(const struct sw_gpu_model *model,
                                                 const char *name);

/* The share of a GPU's compute that a slice of this profile holds, from 0 to 1. */
double sw_mig_profile_share(const struct sw_gpu_model *model, const char *name);

/* A load grows as compute or bandwidth shrinks, whichever is worse. It is NaN between two models
 * whose speeds are not both known. Two NULL models count as the same one. */
double sw_load_on_model(double load, const struct sw_gpu_model *from,
                        const struct sw_gpu_model *to);

/* Drivers and vendors state one GPU's memory differently, by up to this much. */
static inline int64_t sw_gpu_model_slack_mib(const struct sw_gpu_model *model)
{
    return model->memory_mib / 8;
}
