#include "shared/model/pod_claims.h"

#include <inttypes.h>

/* It points into the original, the claims and the classes. */
struct tied_pod {
    struct sw_pod pod;
    struct sw_gpu_spec gpu;
    const struct sw_pod *original;
};

static void tied_pod_done(void *object)
{
    const struct tied_pod *tied = object;

    SW_EACH (use, tied->gpu.claims)
        sw_unref(use->claim);
    sw_unref(tied->gpu.device_classes);
    sw_unref(tied->original);
}

struct sw_device_query sw_query_of(const struct sw_pod *pod, const struct sw_request_option *option)
{
    return (struct sw_device_query){option,
                                    sw_cow_map_get(pod->gpu->device_classes, option->class_name)};
}

static enum sw_driver driver_of(const struct sw_pod *pod, const struct sw_claim *claim,
                                const struct sw_claim_request *request)
{
    enum sw_driver driver = SW_DRIVER_OTHER;

    SW_EACH (result, claim->results)
        if (result->request == request)
            return SW_DRIVER_NVIDIA;
    if (claim->is_allocated && !request->is_admin)
        return SW_DRIVER_OTHER;
    SW_EACH (option, request->options) {
        const struct sw_device_query query = sw_query_of(pod, option);
        enum sw_driver own = sw_query_driver(query);

        if (own == SW_DRIVER_UNSTATED &&
            (claim->configures_gpus || (query.class && query.class->configures_gpus)))
            own = SW_DRIVER_NVIDIA;
        driver = SW_MAX(driver, own);
    }
    return driver;
}

static bool is_claimed_already(const struct sw_gpu_spec *gpu, const struct sw_claim_use *use)
{
    SW_EACH (claimed, gpu->claimed)
        if (claimed->use->claim == use->claim)
            return use->kind == SW_KIND_CLAIM;
    return false;
}

static void tie_claim(struct tied_pod *tied, struct sw_claim_use *use, const struct sw_claim *claim)
{
    struct sw_gpu_spec *gpu = &tied->gpu;
    bool is_within_limits =
        use - gpu->claims.items < SW_MAX_CLAIMS && gpu->claimed.count < SW_MAX_GPU_REQUESTS;

    use->claim = is_within_limits ? sw_ref(claim) : NULL;
    use->driver = use->claim ? SW_DRIVER_OTHER : SW_DRIVER_UNSTATED;
    if (use->is_redundant)
        use->driver = SW_DRIVER_OTHER;
    if (!use->claim || use->is_redundant || is_claimed_already(gpu, use))
        return;

    SW_EACH (request, claim->requests) {
        enum sw_driver driver = driver_of(&tied->pod, claim, request);

        if (request->is_admin && driver != SW_DRIVER_OTHER)
            gpu->admin_claim = use;
        if (request->is_admin)
            continue;
        use->driver = SW_MAX(use->driver, driver);
        if (driver == SW_DRIVER_NVIDIA)
            *SW_PUSH(sw_refcount_arena(tied), gpu->claimed) =
                (struct sw_claimed_gpus){use, request};
    }
}

/* The scheduler's claim takes the place of the classes that the pod names as resources, but not of
 * its demand. If a binding fails, the scheduler deletes that claim and leaves its name in the pod's
 * status, so the classes count again while it is missing. */
static void mark_redundant_claims(struct sw_gpu_spec *gpu, const struct sw_cow_map *claims)
{
    bool replaces_classes = false;

    SW_EACH (use, gpu->claims) {
        if (use->is_extended) {
            replaces_classes = gpu->demand.count == 0 && sw_cow_map_get(claims, use->key);
            use->is_redundant = !replaces_classes;
        }
    }
    SW_EACH (use, gpu->claims)
        if (use->kind == SW_KIND_DEVICE_CLASS)
            use->is_redundant = replaces_classes;
}

const struct sw_pod *sw_pod_untied(const struct sw_pod *pod)
{
    return pod->gpu->tied_pod == pod ? ((const struct tied_pod *)pod)->original : pod;
}

const struct sw_pod *sw_pod_with_claims(const struct sw_pod *pod, struct sw_cow_map *const *objects)
{
    if (!pod->gpu || pod->gpu->claims.count == 0)
        return sw_ref(pod);

    /* Starting from the original keeps a pod that is tied again and again from holding a chain. */
    pod = sw_pod_untied(pod);

    struct tied_pod *tied = sw_refcount_new(sizeof *tied, tied_pod_done);
    struct sw_gpu_spec *gpu = &tied->gpu;

    *tied = (struct tied_pod){*pod, *pod->gpu, sw_ref(pod)};
    tied->pod.gpu = gpu;
    gpu->tied_pod = &tied->pod;
    gpu->device_classes = sw_ref(objects[SW_KIND_DEVICE_CLASS]);
    gpu->admin_claim = NULL;
    gpu->claimed.items = NULL;
    gpu->claimed.count = 0;
    SW_MOVE(sw_refcount_arena(tied), gpu->claims);
    mark_redundant_claims(gpu, objects[SW_KIND_CLAIM]);
    SW_EACH (use, gpu->claims)
        tie_claim(tied, use, sw_cow_map_get(objects[use->kind], use->key));
    return &tied->pod;
}

const struct sw_pod *sw_pod_with_extended_claim(const struct sw_pod *pod, const char *name)
{
    static const struct sw_gpu_spec nothing = {
        .workload = {"Pod", ""}, .top_owner = {"Pod", ""}, .pod_count.wanted = 1};
    struct tied_pod *copy = sw_refcount_new(sizeof *copy, tied_pod_done);
    struct sw_arena *arena = sw_refcount_arena(copy);
    struct sw_claim_use *use = SW_NEW(arena, struct sw_claim_use, 1);

    pod = pod->gpu ? sw_pod_untied(pod) : pod;
    *use = (struct sw_claim_use){SW_KIND_CLAIM, sw_arena_text(arena, name),
                                 sw_arena_printf(arena, "%s/%s", pod->meta.namespace, name),
                                 .is_extended = true};
    *copy = (struct tied_pod){*pod, pod->gpu ? *pod->gpu : nothing, sw_ref(pod)};
    copy->pod.gpu = &copy->gpu;
    copy->gpu.demand = (sw_amounts){0};
    copy->gpu.claims.items = use;
    copy->gpu.claims.count = 1;
    return &copy->pod;
}

struct sw_device_matches sw_claimed_matches(const struct sw_pod *pod,
                                            const struct sw_claimed_gpus *claimed,
                                            const struct sw_request_option *option,
                                            const struct sw_dra_inventory *dra)
{
    struct sw_device_matches matches = sw_dra_matches(dra, sw_query_of(pod, option));

    if (claimed->use->kind == SW_KIND_DEVICE_CLASS)
        matches.wanted = claimed->use->count;
    return matches;
}

const struct sw_request_option *sw_first_possible_option(const struct sw_pod *pod,
                                                         const struct sw_claimed_gpus *claimed,
                                                         const struct sw_dra_inventory *dra)
{
    SW_EACH (option, claimed->request->options) {
        const struct sw_device_matches matches = sw_claimed_matches(pod, claimed, option, dra);

        if (matches.all >= matches.wanted)
            return option;
    }
    return NULL;
}

void sw_claimed_gpus_describe(const struct sw_pod *pod, struct sw_buf *out)
{
    SW_EACH (claimed, pod->gpu->claimed) {
        SW_EACH (option, claimed->request->options) {
            sw_buf_printf(out, "%s %" PRId64 " %" PRId64 " %d ", option->class_name, option->count,
                          claimed->use->count, (int)claimed->use->claim->strategy);
            SW_EACH (amount, option->capacities)
                sw_buf_printf(out, "%s=%" PRId64 " ", amount->resource, amount->count);
            SW_EACH (test, option->selector.tests)
                SW_EACH (value, test->values)
                    sw_buf_printf(out, "%s:%d:%s ", test->key, (int)test->op, *value);
        }
        sw_buf_add(out, "| ");
    }
}
