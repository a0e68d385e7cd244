/* node_resources.c: do the resources that a node offers agree with its labels and its series? */
#include <inttypes.h>

#include "shared/report/doctor/doctor.h"

/* One NVIDIA resource of one node, as the kubelet and the labels state it now. The inventory will
 * not do here, since it remembers what is missing and corrects what is wrong. */
struct stated_resource {
    const struct sw_node_info *node;
    const char *name, *subject;
    int64_t allocatable, capacity;
    int64_t devices, replicas; /* by the labels; 0 if they do not say */
};

static const char *label_of(const struct sw_node_info *node, const char *resource,
                            const char *property)
{
    return sw_labels_first(&node->labels, SW_TEXTS(sw_resource_label(resource, property).text));
}

static struct stated_resource stated_of(const struct sw_node_info *node, const char *name,
                                        struct sw_arena *arena)
{
    int64_t allocatable = sw_amounts_get(&node->object->allocatable, name);

    return (struct stated_resource){
        .node = node,
        .name = name,
        .subject = sw_arena_printf(arena, "%s (%s)", node->meta.name, name),
        .allocatable = allocatable,
        .capacity = SW_MAX(allocatable, sw_amounts_get(&node->object->capacity, name)),
        .devices = sw_labels_count(&node->labels, sw_resource_label(name, "count").text),
        .replicas = sw_labels_count(&node->labels, sw_resource_label(name, "replicas").text),
    };
}

/* Do the labels show slices on GPUs of the model that nvidia.com/gpu.count counts? */
static bool counts_sliced_gpus(const struct sw_node_info *node)
{
    SW_EACH (label, node->labels) {
        const char *rest = sw_startswith(label->value, node->hardware.product);

        if (sw_startswith(label->key, "nvidia.com/mig-") && sw_endswith(label->key, ".product") &&
            rest && sw_startswith(rest, "-MIG-"))
            return true;
    }
    return false;
}

/* The plugin offers a resource under one name. The labels tell which, if the node has both. */
static bool has_other_name_now(const struct stated_resource *resource, struct sw_arena *arena)
{
    const char *product = label_of(resource->node, resource->name, "product");
    bool is_renamed = sw_resource_is_shared(resource->name);
    bool renames = resource->replicas > 1 && !sw_endswith(product, "-SHARED");
    const char *other =
        is_renamed ? sw_arena_slice(arena, resource->name, sw_unshared_length(resource->name))
                   : sw_arena_printf(arena, "%s" SW_SHARED_SUFFIX, resource->name);

    return sw_is_set(product) && resource->replicas > 0 && is_renamed != renames &&
           sw_amounts_get(&resource->node->object->allocatable, other) > 0;
}

bool sw_is_leftover_resource(const struct sw_node_info *node, const char *name)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct stated_resource resource = stated_of(node, name, &scratch);

    if (has_other_name_now(&resource, &scratch))
        return true;

    /* Feature discovery labels each profile that exists. */
    if (sw_resource_mig_profile(name))
        return resource.devices == 0 && sw_labels_get(&node->labels, SW_LABEL_PRODUCT) &&
               sw_labels_get(&node->labels, "nvidia.com/mig.strategy");

    /* It gives 0 replicas if every GPU is sliced. A GPU with slices cannot be offered whole too. */
    return sw_streq(label_of(node, name, "count"), "0") ||
           sw_streq(label_of(node, name, "replicas"), "0") ||
           (resource.devices > 0 && counts_sliced_gpus(node) &&
            resource.capacity / SW_MAX(resource.replicas, 1) == resource.devices);
}

/* If some GPUs use MIG, the node rightly offers fewer whole GPUs than its label counts. */
static bool must_offer_all_counted(const struct sw_node_info *node,
                                   const struct sw_gpu_resource *resource)
{
    const char *layout = sw_labels_first(&node->labels, SW_TEXTS(SW_LABEL_MIG_CONFIG));

    if (sw_is_set(resource->mig_profile))
        return true;
    return !sw_node_has_mig(node) && sw_is_one_of(layout, SW_TEXTS("", "all-disabled"));
}

static void check_against_labels(struct sw_doctor_check *check,
                                 const struct stated_resource *stated,
                                 const struct sw_gpu_resource *resource)
{
    int64_t replicas = SW_MAX(stated->replicas, 1);
    bool must_offer_all = must_offer_all_counted(stated->node, resource);
    bool lacks_replicas = replicas > 1 && stated->capacity <= stated->devices && must_offer_all;
    bool too_many = (stated->capacity - 1) / replicas >= stated->devices;

    if (stated->devices == 0)
        return;
    /* If the node counts as unshared, its pool, its config or its series explain the difference. */
    if ((lacks_replicas || too_many) && resource->sharing != SW_SHARING_NONE)
        sw_doctor_warning(
            check, stated->subject,
            "The labels of these nodes contradict the GPUs that they offer, so they are treated as "
            "shared.",
            "Give GPU feature discovery the same config as the device plugin, and restart both. If "
            "a "
            "node has two GPU models and shares neither, declare its pool with \"sharing: none\".");
    else if (must_offer_all && stated->capacity / replicas < stated->devices)
        sw_doctor_warning(check, stated->subject,
                          "The device plugin offers less on these nodes than their labels count, "
                          "so a GPU is missing or the two have different configs.",
                          "Compare with `nvidia-smi -L` there. If no GPU is missing, restart the "
                          "device plugin and GPU feature discovery.");
}

static void report_unhealthy(struct sw_doctor_check *check, const struct stated_resource *resource,
                             const struct sw_node_profile *profile)
{
    const char *xid = profile && profile->recent_xid > 0
                          ? sw_arena_printf(check->arena, ", Xid %d", profile->recent_xid)
                          : "";

    sw_doctor_warning(check,
                      sw_arena_printf(check->arena,
                                      "%s (%" PRId64 " of %" PRId64 " %s allocatable%s)",
                                      resource->node->meta.name, resource->allocatable,
                                      resource->capacity, resource->name, xid),
                      "The device plugin has marked a GPU of these nodes unhealthy, so it has "
                      "dropped out of allocatable.",
                      "Find the Xid in the plugin's log. Drain the node, reset or replace the GPU, "
                      "and restart the plugin, which never marks a GPU healthy again.");
}

static void check_resource(struct sw_doctor_check *check, const struct sw_node_info *node,
                           const char *name, const struct sw_node_profile *profile)
{
    const struct stated_resource stated = stated_of(node, name, check->arena);
    const struct sw_gpu_resource *resource = sw_node_resource(node, name);

    if (sw_is_leftover_resource(node, name)) {
        /* For some minutes after a change, the kubelet keeps an old resource in capacity alone. */
        if (stated.allocatable > 0)
            sw_doctor_warning(
                check, stated.subject,
                "These nodes offer a resource for which their labels show no device. It is left "
                "from an earlier MIG layout or config, and a pod that gets it fails to start.",
                "Restart the device plugin and GPU feature discovery on them. If the resource "
                "stays, remove it from capacity and allocatable with `kubectl edit node "
                "--subresource status`.");
    } else if (stated.allocatable < stated.capacity) {
        report_unhealthy(check, &stated, profile);
    } else if (resource) {
        check_against_labels(check, &stated, resource);
    }
}

/* The series of a node may lack some GPUs for good, so only a GPU that has reported counts. */
static void check_series(struct sw_doctor_check *check, const struct sw_node_info *node,
                         const struct sw_node_profile *profile)
{
    const struct sw_gpu_resource *resource = sw_node_resource(node, SW_GPU);
    int64_t present = sw_observed_present_gpus(node->observed);

    if (!resource)
        resource = sw_node_resource(node, SW_GPU SW_SHARED_SUFFIX);
    if (!profile || !resource || present == 0 || sw_node_has_mig(node) || resource->replicas == 0)
        return;

    int64_t reporting = node->observed->gpus, offered = resource->count / resource->replicas;
    if (reporting < offered && reporting < (int64_t)profile->gpus.count &&
        !sw_node_outnumbers_its_series(node))
        sw_doctor_warning(
            check,
            sw_arena_printf(check->arena, "%s (%" PRId64 " of %" PRId64 " GPUs report)",
                            node->meta.name, reporting, offered),
            "A GPU of these nodes has stopped reporting to DCGM, but is still offered.",
            "Run `nvidia-smi -L` there. If the GPU is gone, drain and reboot the node. Otherwise "
            "restart dcgm-exporter.");
}

void sw_check_node_resources(struct sw_doctor_check *check, const struct sw_node_info *node)
{
    const struct sw_node_profile *profile =
        sw_find_node_profile(&check->analysis->usage, node->meta.name);
    const struct sw_node *object = node->object;

    if (object->allocatable.count == 0) {
        if (node->resources.count > 0)
            sw_doctor_warning(check, node->meta.name,
                              "These GPU nodes offer nothing, so their device plugin is not "
                              "running or has marked every GPU unhealthy.",
                              "Check that the node is ready, and read the logs of its device "
                              "plugin and driver pods.");
        return;
    }
    SW_EACH (amount, object->allocatable)
        if (sw_resource_is_nvidia(amount->resource))
            check_resource(check, node, amount->resource, profile);
    SW_EACH (amount, object->capacity)
        if (sw_resource_is_nvidia(amount->resource) &&
            sw_amounts_get(&object->allocatable, amount->resource) == 0)
            check_resource(check, node, amount->resource, profile);
    check_series(check, node, profile);
}
