#include "shared/model/pod.h"

#include "shared/base/refcount.h"
#include "shared/model/quantity.h"

/* The copy points into the original. */
struct unbound {
    struct sw_pod pod;
    const struct sw_pod *original;
};

static void unbound_done(void *object)
{
    sw_unref(((const struct unbound *)object)->original);
}

const struct sw_pod *sw_pod_unbound(const struct sw_pod *pod)
{
    struct unbound *copy = sw_refcount_new(sizeof *copy, unbound_done);

    *copy = (struct unbound){*pod, sw_ref(pod)};
    copy->pod.node_name = "";
    copy->pod.finished = false;
    return &copy->pod;
}

const char *sw_container_noun(const struct sw_container *container)
{
    static const char *const nouns[] = {"container", "init container", "sidecar container",
                                        "ephemeral container"};

    return nouns[container->kind];
}

static int64_t container_amount(const struct sw_container *container, const char *resource)
{
    if (sw_streq(resource, "cpu"))
        return container->cpu_milli;
    if (sw_streq(resource, "memory"))
        return container->memory_bytes;
    return sw_amounts_get(&container->gpus, resource);
}

/* An init container runs alone but for the sidecars before it; everything else runs together. */
int64_t sw_containers_total(const struct sw_gpu_spec *spec, const char *resource)
{
    int64_t apps = 0, sidecars = 0, init_peak = 0;

    SW_EACH (container, spec->containers) {
        int64_t amount = container_amount(container, resource);

        if (container->kind == SW_CONTAINER_APP)
            apps = sw_quantity_add(apps, amount);
        else if (container->kind == SW_CONTAINER_SIDECAR)
            sidecars = sw_quantity_add(sidecars, amount);
        else if (container->kind == SW_CONTAINER_INIT)
            init_peak = SW_MAX(init_peak, sw_quantity_add(sidecars, amount));
    }
    return SW_MAX(sw_quantity_add(apps, sidecars), init_peak);
}

sw_amounts sw_gpu_demand(const struct sw_gpu_spec *spec, struct sw_arena *arena)
{
    sw_amounts demand = {0};

    SW_EACH (container, spec->containers)
        SW_EACH (request, container->gpus)
            if (sw_amounts_get(&demand, request->resource) == 0)
                *SW_PUSH(arena, demand) = (struct sw_amount){
                    request->resource, sw_containers_total(spec, request->resource)};
    return demand;
}

bool sw_pod_requests_gpu(const struct sw_pod *pod)
{
    return pod->gpu &&
           pod->gpu->demand.count + pod->gpu->fractions.count + pod->gpu->claimed.count > 0;
}

bool sw_pod_is_placed(const struct sw_pod *pod)
{
    return sw_is_set(pod->node_name) && !pod->finished;
}

bool sw_pod_is_pending(const struct sw_pod *pod)
{
    return !sw_is_set(pod->node_name) && !pod->finished;
}

bool sw_pod_refuses_sharing(const struct sw_pod *pod)
{
    const char *value = sw_labels_get(&pod->gpu->annotations, SW_ANNOTATION_SHARED_GPU);

    return value && strcasecmp(value, "never") == 0;
}

bool sw_pod_is_older(const struct sw_pod *a, const struct sw_pod *b)
{
    return a->meta.created != b->meta.created ? a->meta.created < b->meta.created
                                              : strcmp(a->meta.key, b->meta.key) < 0;
}

const char *sw_pod_intended_node(const struct sw_pod *pod)
{
    if (sw_is_set(pod->node_name) || pod->gpu->affinity.count == 0)
        return pod->node_name;
    SW_EACH (requirement, pod->gpu->affinity.items[0])
        if (requirement->on_name && requirement->op == SW_OP_IN && requirement->values.count == 1)
            return requirement->values.items[0];
    return "";
}

bool sw_pods_differ_in_revision(const struct sw_pod *a, const struct sw_pod *b)
{
    const struct sw_gpu_spec *one = a->gpu, *other = b->gpu;

    return one->revision && other->revision && !sw_streq(one->revision, other->revision) &&
           sw_streq(a->meta.namespace, b->meta.namespace) &&
           sw_streq(one->workload.kind, other->workload.kind) &&
           sw_streq(one->workload.name, other->workload.name) &&
           (!sw_streq(one->workload.kind, "DaemonSet") ||
            sw_streq(sw_pod_intended_node(a), sw_pod_intended_node(b)));
}

struct sw_toleration sw_resource_toleration(const char *resource)
{
    return (struct sw_toleration){
        .key = resource, .op = "Exists", .value = "", .effect = "NoSchedule"};
}

static bool has_toleration(const struct sw_pod *pod, struct sw_toleration wanted)
{
    SW_EACH (toleration, pod->gpu->tolerations)
        if (sw_streq(toleration->key, wanted.key) && sw_streq(toleration->op, wanted.op) &&
            sw_streq(toleration->effect, wanted.effect))
            return true;
    return false;
}

bool sw_pod_has_resource_tolerations(const struct sw_pod *pod)
{
    SW_EACH (demand, pod->gpu->demand)
        if (!has_toleration(pod, sw_resource_toleration(demand->resource)))
            return false;
    return true;
}

static bool is_same_workload(struct sw_workload a, struct sw_workload b)
{
    return sw_streq(a.kind, b.kind) && sw_streq(a.name, b.name);
}

bool sw_pods_coexist(const struct sw_pod *other, const struct sw_pod *pod)
{
    bool replaced = pod->gpu->is_template && !other->gpu->is_template &&
                    (is_same_workload(other->gpu->workload, pod->gpu->workload) ||
                     is_same_workload(other->gpu->top_owner, pod->gpu->workload));

    return !other->finished && !replaced && !sw_streq(other->meta.key, pod->meta.key);
}
