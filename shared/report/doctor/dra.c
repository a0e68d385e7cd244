/* dra.c: can the scheduler allocate the DRA driver's GPUs, and can the rules see who asks for them?
 */
#include "shared/report/doctor/doctor.h"

#include "shared/codec/mechanisms.h"

static void check_devices(struct sw_doctor_check *check, const struct sw_node_info *node)
{
    const char *name = node->meta.name;
    bool has_plugin_too = false;

    if (node->slices_are_away)
        sw_doctor_warning(check, name,
                          "Some of these nodes' ResourceSlices are missing, so the scheduler "
                          "allocates none of their GPUs.",
                          "If this lasts, read the log of the DRA driver's pod on the node.");
    SW_EACH (device, node->dra.devices) {
        has_plugin_too |= !device->resource->from_dra;
        SW_EACH (taint, device->published->taints)
            if (!device->published->is_dynamic)
                sw_doctor_warning(
                    check,
                    sw_arena_printf(check->arena, "%s (%s: %s%s%s)", name, device->published->name,
                                    taint->key, sw_is_set(taint->value) ? "=" : "", taint->value),
                    "The DRA driver has tainted these devices, so new claims do not get them.",
                    "The taint names the cause. Drain the node, and have the GPU reset or "
                    "checked.");
    }
    if (has_plugin_too)
        sw_doctor_error(
            check, name,
            "Both the device plugin and the DRA driver offer these nodes' GPUs. Neither "
            "knows what the other has given out, so two pods can get the same GPU.",
            "Run only one of them on each node.");
}

void sw_check_dra(struct sw_doctor_check *check)
{
    const struct sw_node_info *node;
    const struct sw_claim *class;

    SW_EACH (text, check->left_out)
        sw_doctor_warning(check, sw_arena_text(check->arena, *text),
                          "These objects cannot be understood, so they are left out. A pod that "
                          "depends on one is judged by what the scheduler allocates to it.",
                          "Correct them. If NVIDIA's driver wrote them, upgrade sliceward.");
    SW_COW_EACH (node, check->cluster->objects[SW_KIND_NODE])
        if (node->slices.count > 0)
            check_devices(check, node);
    SW_COW_EACH (class, check->cluster->objects[SW_KIND_DEVICE_CLASS])
        if (class->selector.driver == SW_DRIVER_NVIDIA && sw_is_set(class->extended_resource) &&
            !sw_resource_is_advertised(sw_renamed_keys_get(), class->extended_resource))
            sw_doctor_warning(check,
                              sw_arena_printf(check->arena, "%s (%s)", class->meta.name,
                                              class->extended_resource),
                              "These DeviceClasses serve GPUs under a resource name that sliceward "
                              "does not know, "
                              "so pods that ask for it are not judged when they are created.",
                              "Map the name to " SW_GPU
                              " under sharingMechanisms.renamed in the config.");
}
