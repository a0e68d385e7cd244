#include "tests/support/truth/hardware.h"

#include <math.h>

static const struct true_profile a100_40_profiles[MIG_PROFILES] = {
    {"1g.5gb", 1, 1, 4864},   {"1g.10gb", 1, 2, 9856},  {"2g.10gb", 2, 2, 9856},
    {"3g.20gb", 3, 4, 19968}, {"4g.20gb", 4, 4, 19968}, {"7g.40gb", 7, 8, 40192},
};
static const struct true_profile a100_80_profiles[MIG_PROFILES] = {
    {"1g.10gb", 1, 1, 9728},  {"1g.20gb", 1, 2, 19968}, {"2g.20gb", 2, 2, 19968},
    {"3g.40gb", 3, 4, 40192}, {"4g.40gb", 4, 4, 40192}, {"7g.80gb", 7, 8, 80640},
};
static const struct true_profile h100_profiles[MIG_PROFILES] = {
    {"1g.10gb", 1, 1, 9984},  {"1g.20gb", 1, 2, 20096}, {"2g.20gb", 2, 2, 20096},
    {"3g.40gb", 3, 4, 40320}, {"4g.40gb", 4, 4, 40320}, {"7g.80gb", 7, 8, 81152},
};

/* clang-format off */
static const struct true_model
    t4 = {"Tesla T4", "Tesla-T4", 15360, 65, 320},
    l4 = {"NVIDIA L4", "NVIDIA-L4", 23034, 121, 300},
    a10g = {"NVIDIA A10G", "NVIDIA-A10G", 23028, 70, 600},
    l40s = {"NVIDIA L40S", "NVIDIA-L40S", 46068, 362, 864},
    a100_40 = {"NVIDIA A100-SXM4-40GB", "NVIDIA-A100-SXM4-40GB", 40960, 312, 1555, a100_40_profiles},
    a100_80 = {"NVIDIA A100-SXM4-80GB", "NVIDIA-A100-SXM4-80GB", 81920, 312, 2039, a100_80_profiles},
    h100 = {"NVIDIA H100 80GB HBM3", "NVIDIA-H100-80GB-HBM3", 81559, 989, 3350, h100_profiles};

const struct true_type true_types[] = {
    {"g4dn.2xlarge",  &t4,      1,   8,   30,  0.752},
    {"g4dn.12xlarge", &t4,      4,  48,  180,  3.912},
    {"g6.xlarge",     &l4,      1,   4,   15,  0.805},
    {"g6.2xlarge",    &l4,      1,   8,   30,  0.978},
    {"g6.12xlarge",   &l4,      4,  48,  180,  4.602},
    {"g5.xlarge",     &a10g,    1,   4,   15,  1.006},
    {"g5.12xlarge",   &a10g,    4,  48,  180,  5.672},
    {"g6e.2xlarge",   &l40s,    1,   8,   60,  2.242},
    {"a2-highgpu-2g", &a100_40, 2,  24,  160,  7.347},
    {"p4d.24xlarge",  &a100_40, 8,  96, 1100, 21.958},
    {"a2-ultragpu-1g", &a100_80, 1, 12,  160,  5.069},
    {"a2-ultragpu-4g", &a100_80, 4, 48,  660, 20.275},
    {"p4de.24xlarge", &a100_80, 8,  96, 1100, 27.447},
    {"p5.4xlarge",    &h100,    1,  16,  240,  6.880},
    {"p5.48xlarge",   &h100,    8, 192, 2000, 55.040},
};
/* clang-format on */

const size_t true_type_count = SW_COUNT(true_types);

const struct true_type *true_type_named(const char *name)
{
    for (size_t i = 0; i < true_type_count; i++)
        if (sw_streq(true_types[i].name, name))
            return &true_types[i];
    return NULL;
}

int true_layout_profiles(const struct true_layout *layout)
{
    int profiles = 0;

    for (int i = 0; i < MIG_PROFILES; i++)
        profiles += layout->slices[i] > 0;
    return profiles;
}

bool true_layouts_equal(const struct true_layout *a, const struct true_layout *b)
{
    return a->sharing == b->sharing && a->replicas == b->replicas &&
           a->is_renamed == b->is_renamed && memcmp(a->slices, b->slices, sizeof a->slices) == 0;
}

bool true_layout_is_possible(const struct true_layout *layout, const struct true_model *model)
{
    int compute = 0, memory = 0;

    if ((layout->sharing == SW_SHARING_NONE) != (layout->replicas == 1))
        return false;
    if (true_layout_profiles(layout) == 0)
        return true;
    if (!model->profiles || layout->sharing == SW_SHARING_MPS)
        return false;
    for (int i = 0; i < MIG_PROFILES; i++) {
        compute += layout->slices[i] * model->profiles[i].compute;
        memory += layout->slices[i] * model->profiles[i].memory;
    }
    return compute <= 7 && memory <= 8;
}

bool true_devices_equal(struct true_device a, struct true_device b)
{
    return a.model == b.model && a.profile == b.profile && a.replicas == b.replicas;
}

double true_device_compute(struct true_device device)
{
    return device.profile ? device.profile->compute / 7.0 : 1;
}

int true_device_mib(struct true_device device)
{
    return device.profile ? device.profile->mib : device.model->mib;
}

double true_slowdown(const struct true_model *from, const struct true_model *to)
{
    return fmax(from->tflops / to->tflops, from->bandwidth_gbs / to->bandwidth_gbs);
}
