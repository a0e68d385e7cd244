/* neighbours.c: whom a pod shares its GPUs with, and what it can expect there, in plain words. */
#include "server/controller/annotations.h"

enum {
    MAX_NAMED = 5
};

/* Someone who may read this pod may have no permission to know what runs in other namespaces, so
 * those pods are only counted. */
static void add_neighbours(const struct sw_node_load *load, const struct sw_assignment *own,
                           struct sw_buf *out)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    size_t others = 0, elsewhere = 0;
    sw_texts names = {0};

    SW_EACH (other, load->assignments) {
        const char *name = other->pod->gpu->workload.name;

        if (other == own || other->group != own->group)
            continue;
        others++;
        if (!sw_streq(other->pod->meta.namespace, own->pod->meta.namespace))
            elsewhere++;
        else if (!sw_texts_contain(&names, name))
            *SW_PUSH(&scratch, names) = name;
    }
    if (others == 0) {
        sw_buf_add(out, "with no other pod yet.");
        return;
    }
    sw_texts_sort(&names);
    sw_buf_printf(out, "with %zu other pod%s: ", others, sw_plural(others));
    for (size_t i = 0; i < SW_MIN(names.count, (size_t)MAX_NAMED); i++)
        sw_buf_printf(out, "%s%s", i > 0 ? ", " : "", names.items[i]);
    if (names.count > MAX_NAMED)
        sw_buf_add(out, " and more");
    if (elsewhere > 0)
        sw_buf_printf(out, "%s%zu from other namespaces", names.count > 0 ? ", and " : "",
                      elsewhere);
    sw_buf_add(out, ".");
}

/* The load of the pod's own device if that is known, else the mean of the devices that have pods.
 */
static struct sw_device_load expected_load(const struct sw_node_load *load,
                                           const struct sw_assignment *own)
{
    const struct sw_device_group *group = own->group;
    struct sw_device_load result = load->devices[own->device];
    struct sw_mean percent = {0}, memory = {0};

    for (size_t i = group->first; i < group->first + group->count; i++) {
        bool is_possible =
            own->certain ? i == own->device : load->capacity.free.devices[i] < group->size;

        if (is_possible) {
            sw_mean_add(&percent, load->devices[i].load, 1);
            sw_mean_add(&memory, load->devices[i].memory_mib, 1);
            result.measured &= load->devices[i].measured;
        }
    }
    result.load = sw_mean_of(&percent);
    result.memory_mib = sw_mean_of(&memory);
    return result;
}

static void add_expectation(const struct sw_device_load *device, bool certain,
                            struct sw_message_builder *out)
{
    if (!device->measured) {
        sw_buf_add(&out->text,
                   "\nThere is no recent telemetry, so how busy it will be is not known.");
        return;
    }
    sw_message_percent(out,
                       certain ? "\nExpect a load of about " : "\nExpect an average load of about ",
                       device->load);
    sw_buf_add(&out->text, certain ? " on its GPU" : " on each");
    if (device->memory_mib > 0 && !isnan(device->total_mib)) {
        sw_message_gib(out, ", with ", device->memory_mib);
        sw_message_gib(out, " of its ", device->total_mib);
        sw_buf_add(&out->text, " in use");
    }
    sw_buf_add(&out->text, ".");
    if (device->memory_mib > device->total_mib + 1)
        sw_buf_add(&out->text, "\nThe pods there may run out of GPU memory.");
    else if (device->load > 100)
        sw_buf_add(&out->text, "\nThe pods there will slow each other down.");
}

static const char *device_noun(const struct sw_device_group *group)
{
    return sw_is_set(group->resource->mig_profile) ? "MIG slice" : "GPU";
}

static void describe_sharing(const struct sw_node_load *load, const struct sw_assignment *own,
                             struct sw_message_builder *out)
{
    const struct sw_device_group *group = own->group;

    if (group->count == 1)
        sw_buf_printf(&out->text, "It shares the node's %s ", device_noun(group));
    else
        sw_buf_printf(&out->text, "It shares the node's %zu %ss ", group->count,
                      device_noun(group));
    add_neighbours(load, own, &out->text);
    if (group->resource->sharing == SW_SHARING_MPS) {
        sw_buf_printf(&out->text, "\nMPS holds each replica to 1/%d of a GPU's compute and memory.",
                      group->size / group->unit);
    } else {
        const struct sw_device_load device = expected_load(load, own);

        add_expectation(&device, own->certain, out);
    }
}

static void describe(const struct sw_node_load *load, const struct sw_pod *pod,
                     struct sw_message_builder *out)
{
    SW_EACH (assignment, load->assignments) {
        if (assignment->pod == pod) {
            describe_sharing(load, assignment, out);
            return;
        }
    }
    if (!sw_pod_requests_gpu(pod) || load->capacity.node->hardware.hami)
        return;

    /* The other pods on the node are not named: they do not matter, and each change is a write. */
    const struct sw_gpu_request request = sw_gpu_request_of(&load->capacity, pod, 0);
    if (sw_request_has_devices(&request) && request.each == request.group->size &&
        request.group->resource->sharing == SW_SHARING_NONE)
        sw_buf_printf(&out->text,
                      "It has its %s%s to itself, so other pods on the node cannot slow %s.",
                      device_noun(request.group), sw_plural((size_t)request.count),
                      request.count == 1 ? "it" : "them");
}

struct sw_message sw_placement_annotation(const struct sw_analysis *analysis,
                                          const struct sw_pod *pod, struct sw_arena *arena)
{
    const struct sw_node_placement *node =
        sw_find_node_placement(&analysis->placement, pod->node_name);
    struct sw_message_builder text = {0};

    if (node)
        describe(&node->load, pod, &text);
    return sw_message_finish(&text, "", arena);
}
