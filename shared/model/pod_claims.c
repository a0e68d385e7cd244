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

    use->claim = gpu->claimed.count < SW_MAX_GPU_REQUESTS ? sw_ref(claim) : NULL;
    use->driver = use->claim ? SW_DRIVER_OTHER : SW_DRIVER_UNSTATED;
    if (!use->claim || use->serves_demand || is_claimed_already(gpu, use))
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
    SW_EACH (use, gpu->claims)
        tie_claim(tied, use, sw_cow_map_get(objects[use->kind], use->key));
    return &tied->pod;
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
