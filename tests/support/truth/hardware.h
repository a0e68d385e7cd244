/* hardware.h: the GPUs and instance types of generated fleets. The figures are kept apart from the
 * catalogue's on purpose, so that a wrong one there cannot excuse a wrong plan. */
#pragma once

#include "shared/model/sharing.h"

#define MIG_PROFILES 6

struct true_profile {
    const char *name;
    int compute, memory; /* slices, of 7 and of 8 */
    int mib;
};

struct true_model {
    const char *name, *product; /* as DCGM and as GPU feature discovery spell it */
    int mib;
    double tflops, bandwidth_gbs;
    const struct true_profile *profiles; /* MIG_PROFILES of them, or NULL */
};

struct true_type {
    const char *name;
    const struct true_model *model;
    int gpus, cpus, gib;
    double hourly_price;
};

/* The types of one model are adjacent. */
extern const struct true_type true_types[];
extern const size_t true_type_count;

/* How each GPU of a node is cut. */
struct true_layout {
    enum sw_sharing sharing;
    int replicas;             /* 1 unless it is shared */
    bool is_renamed;          /* its resources end in ".shared" */
    int slices[MIG_PROFILES]; /* how many of each of the model's profiles */
};

/* One unit of a GPU resource. */
struct true_device {
    const struct true_model *model;
    const struct true_profile *profile; /* NULL for a whole GPU */
    int replicas;
};

/* NULL if there is none of that name. */
const struct true_type *true_type_named(const char *name);

/* How many of the profiles it uses. */
int true_layout_profiles(const struct true_layout *layout);
bool true_layouts_equal(const struct true_layout *a, const struct true_layout *b);

/* Can a GPU of that model be cut so? */
bool true_layout_is_possible(const struct true_layout *layout, const struct true_model *model);

bool true_devices_equal(struct true_device a, struct true_device b);

/* The part of a GPU's compute, and the memory, of the GPU or slice, before replicas divide them. */
double true_device_compute(struct true_device device);
int true_device_mib(struct true_device device);

/* How many times as much of `to` a load takes that was measured on `from`, at worst. */
double true_slowdown(const struct true_model *from, const struct true_model *to);
