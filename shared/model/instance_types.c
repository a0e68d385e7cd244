#include "shared/model/instance_types.h"

#include <inttypes.h>

#define T4 "t4", 16384
#define T4G "t4g", 16384
#define A10G "a10g", 22888
#define L4 "l4", 22888
#define L40S "l40s", 45776
#define RTX_4500 "rtx-pro-4500", 32768
#define RTX_6000 "rtx-pro-server-6000", 98304

/* A row has the GPUs' model, memory and number, and then the vCPUs and the GiB of memory. The
 * fractional families g6f and gr6f are left out, because Karpenter counts no GPU on them. */
/* clang-format off */
static const struct sw_instance_type aws_types[] = {
    {"g4dn.xlarge", {T4, 1}, 4, 16},          {"g4dn.2xlarge", {T4, 1}, 8, 32},
    {"g4dn.4xlarge", {T4, 1}, 16, 64},        {"g4dn.8xlarge", {T4, 1}, 32, 128},
    {"g4dn.12xlarge", {T4, 4}, 48, 192},      {"g4dn.16xlarge", {T4, 1}, 64, 256},
    {"g4dn.metal", {T4, 8}, 96, 384},
    {"g5.xlarge", {A10G, 1}, 4, 16},          {"g5.2xlarge", {A10G, 1}, 8, 32},
    {"g5.4xlarge", {A10G, 1}, 16, 64},        {"g5.8xlarge", {A10G, 1}, 32, 128},
    {"g5.12xlarge", {A10G, 4}, 48, 192},      {"g5.16xlarge", {A10G, 1}, 64, 256},
    {"g5.24xlarge", {A10G, 4}, 96, 384},      {"g5.48xlarge", {A10G, 8}, 192, 768},
    {"g5g.xlarge", {T4G, 1}, 4, 8},           {"g5g.2xlarge", {T4G, 1}, 8, 16},
    {"g5g.4xlarge", {T4G, 1}, 16, 32},        {"g5g.8xlarge", {T4G, 1}, 32, 64},
    {"g5g.16xlarge", {T4G, 2}, 64, 128},      {"g5g.metal", {T4G, 2}, 64, 128},
    {"g6.xlarge", {L4, 1}, 4, 16},            {"g6.2xlarge", {L4, 1}, 8, 32},
    {"g6.4xlarge", {L4, 1}, 16, 64},          {"g6.8xlarge", {L4, 1}, 32, 128},
    {"g6.12xlarge", {L4, 4}, 48, 192},        {"g6.16xlarge", {L4, 1}, 64, 256},
    {"g6.24xlarge", {L4, 4}, 96, 384},        {"g6.48xlarge", {L4, 8}, 192, 768},
    {"gr6.4xlarge", {L4, 1}, 16, 128},        {"gr6.8xlarge", {L4, 1}, 32, 256},
    {"g6e.xlarge", {L40S, 1}, 4, 32},         {"g6e.2xlarge", {L40S, 1}, 8, 64},
    {"g6e.4xlarge", {L40S, 1}, 16, 128},      {"g6e.8xlarge", {L40S, 1}, 32, 256},
    {"g6e.12xlarge", {L40S, 4}, 48, 384},     {"g6e.16xlarge", {L40S, 1}, 64, 512},
    {"g6e.24xlarge", {L40S, 4}, 96, 768},     {"g6e.48xlarge", {L40S, 8}, 192, 1536},
    {"g7.2xlarge", {RTX_4500, 1}, 8, 32},     {"g7.4xlarge", {RTX_4500, 1}, 16, 64},
    {"g7.8xlarge", {RTX_4500, 1}, 32, 128},   {"g7.12xlarge", {RTX_4500, 2}, 48, 192},
    {"g7.24xlarge", {RTX_4500, 4}, 96, 384},  {"g7.48xlarge", {RTX_4500, 8}, 192, 768},
    {"g7e.2xlarge", {RTX_6000, 1}, 8, 64},    {"g7e.4xlarge", {RTX_6000, 1}, 16, 128},
    {"g7e.8xlarge", {RTX_6000, 1}, 32, 256},  {"g7e.12xlarge", {RTX_6000, 2}, 48, 512},
    {"g7e.24xlarge", {RTX_6000, 4}, 96, 1024}, {"g7e.48xlarge", {RTX_6000, 8}, 192, 2048},
    {"p3dn.24xlarge", {"v100", 32768, 8}, 96, 768},
    {"p4d.24xlarge", {"a100", 40960, 8}, 96, 1152},
    {"p4de.24xlarge", {"a100", 81920, 8}, 96, 1152},
    {"p5.4xlarge", {"h100", 81920, 1}, 16, 256},
    {"p5.48xlarge", {"h100", 81920, 8}, 192, 2048},
    {"p5e.48xlarge", {"h200", 144384, 8}, 192, 2048},
    {"p5en.48xlarge", {"h200", 144384, 8}, 192, 2048},
    {"p6-b200.48xlarge", {"b200", 183359, 8}, 192, 2048},
    {"p6-b300.48xlarge", {"b300", 275040, 8}, 192, 4096},
};

static const struct sw_instance_type azure_types[] = {
    {"Standard_NC4as_T4_v3", {"T4", 16384, 1}, 4, 0},        {"Standard_NC8as_T4_v3", {"T4", 16384, 1}, 8, 0},
    {"Standard_NC16as_T4_v3", {"T4", 16384, 1}, 16, 0},      {"Standard_NC64as_T4_v3", {"T4", 16384, 4}, 64, 0},
    {"Standard_NC6s_v3", {"V100", 16384, 1}, 6, 0},          {"Standard_NC12s_v3", {"V100", 16384, 2}, 12, 0},
    {"Standard_NC24s_v3", {"V100", 16384, 4}, 24, 0},
    {"Standard_NV36ads_A10_v5", {"A10", 24576, 1}, 36, 0},   {"Standard_NV72ads_A10_v5", {"A10", 24576, 2}, 72, 0},
    {"Standard_NC24ads_A100_v4", {"A100", 81920, 1}, 24, 0}, {"Standard_NC48ads_A100_v4", {"A100", 81920, 2}, 48, 0},
    {"Standard_NC96ads_A100_v4", {"A100", 81920, 4}, 96, 0},
    {"Standard_ND96asr_v4", {"A100", 40960, 8}, 96, 0},      {"Standard_ND96amsr_A100_v4", {"A100", 81920, 8}, 96, 0},
    {"Standard_NC40ads_H100_v5", {"H100", 95830, 1}, 40, 0}, {"Standard_NC80adis_H100_v5", {"H100", 95830, 2}, 80, 0},
    {"Standard_ND96isr_H100_v5", {"H100", 81920, 8}, 96, 0}, {"Standard_ND96isr_H200_v5", {"H200", 144384, 8}, 96, 0},
};
/* clang-format on */

enum {
    AWS,
    EKS_AUTO_MODE,
    AZURE,
};

const struct sw_cloud sw_clouds[SW_CLOUD_COUNT] = {
    [AWS] = {"karpenter.k8s.aws", "instance-", {aws_types, SW_COUNT(aws_types)}},
    [EKS_AUTO_MODE] = {"eks.amazonaws.com", "instance-", {aws_types, SW_COUNT(aws_types)}},
    [AZURE] = {"karpenter.azure.com", "sku-", {azure_types, SW_COUNT(azure_types)}},
};

const struct sw_cloud *sw_cloud_find(const char *group, const sw_selector_term *requirements)
{
    for (const struct sw_cloud *cloud = sw_clouds; cloud < sw_clouds + SW_CLOUD_COUNT; cloud++)
        if (sw_streq(group, cloud->group))
            return cloud;
    if (sw_is_set(group))
        return NULL;
    SW_EACH (requirement, *requirements) {
        for (const struct sw_cloud *cloud = sw_clouds; cloud < sw_clouds + SW_CLOUD_COUNT; cloud++)
            if (sw_startswith(requirement->key, cloud->group))
                return cloud;
        SW_EACH (value, requirement->values)
            if (sw_startswith(*value, "Standard_"))
                return &sw_clouds[AZURE];
    }
    return &sw_clouds[AWS];
}

struct labeller {
    const struct sw_cloud *cloud;
    struct sw_arena *arena;
    sw_labels labels;
};

static void add_text(struct labeller *out, const char *property, const char *value)
{
    sw_labels_set(
        &out->labels, out->arena,
        sw_arena_printf(out->arena, "%s/%s%s", out->cloud->group, out->cloud->stem, property),
        value);
}

static void add_number(struct labeller *out, const char *property, int64_t value)
{
    add_text(out, property, sw_arena_printf(out->arena, "%" PRId64, value));
}

/* The name "gr6.4xlarge" has the category gr, the generation 6, the family gr6 and a size. */
static void add_aws_labels(struct labeller *out, const struct sw_instance_type *type)
{
    size_t category = strcspn(type->name, "0123456789"), family = strcspn(type->name, ".");

    add_text(out, "category", sw_arena_slice(out->arena, type->name, category));
    add_text(out, "generation", sw_arena_slice(out->arena, type->name + category, 1));
    add_text(out, "family", sw_arena_slice(out->arena, type->name, family));
    add_text(out, "size", type->name + family + 1);
    add_number(out, "memory", type->memory_gib * 1024);
    add_number(out, "gpu-memory", type->gpus.gpu_mib);
}

sw_labels sw_instance_type_labels(const struct sw_cloud *cloud, const struct sw_instance_type *type,
                                  struct sw_arena *arena)
{
    struct labeller out = {.cloud = cloud, .arena = arena};

    sw_labels_set(&out.labels, arena, SW_LABEL_INSTANCE_TYPE, type->name);
    sw_labels_set(&out.labels, arena, "kubernetes.io/arch",
                  sw_startswith(type->name, "g5g.") ? "arm64" : "amd64");
    add_text(&out, "gpu-manufacturer", "nvidia");
    add_text(&out, "gpu-name", type->gpus.product);
    add_number(&out, "gpu-count", type->gpus.count);
    add_number(&out, "cpu", type->cpus);
    if (cloud == &sw_clouds[AZURE]) {
        add_text(&out, "name", type->name);
        add_text(&out, "family", "N");
    } else {
        add_aws_labels(&out, type);
    }
    return out.labels;
}

bool sw_instance_type_is_allowed(const sw_labels *labels, const sw_selector_term *requirements)
{
    SW_EACH (requirement, *requirements) {
        const char *value = sw_labels_get(labels, requirement->key);

        /* To AWS, an accelerator is a chip such as Trainium, and never a GPU. */
        bool is_known = value || strstr(requirement->key, "/instance-accelerator-");
        if (is_known && !sw_requirement_accepts(requirement, value))
            return false;
    }
    return true;
}

bool sw_instance_label_names_gpus(const char *key, const char *value)
{
    if (sw_startswith_one_of(value, SW_TEXTS("radeon", "g4ad", "g6f", "gr6f")) ||
        strstr(value, "MI300") || strstr(value, "V710"))
        return false;
    if (sw_endswith(key, "-gpu-name"))
        return true;
    if (!sw_streq(key, SW_LABEL_INSTANCE_TYPE) && !sw_endswith(key, "/instance-family") &&
        !sw_endswith(key, "/sku-name"))
        return false;

    size_t category = strcspn(value, "0123456789");
    return sw_startswith_one_of(value, SW_TEXTS("Standard_NC", "Standard_ND", "Standard_NV")) ||
           (category == 1 && strchr("gp", value[0])) ||
           (category == 2 && sw_startswith(value, "gr"));
}
