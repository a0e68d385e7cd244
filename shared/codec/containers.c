#include "shared/codec/decoders.h"

#include "shared/codec/fields.h"
#include "shared/codec/mechanisms.h"
#include "shared/codec/servers.h"
#include "shared/model/allocation.h"
#include "shared/model/quantity.h"

#define DEVICE_MOUNT_ROOT "/nvidia-container-devices"
#define DEVICES_VARIABLE "NVIDIA_VISIBLE_DEVICES"

static const char *const server_words[] = {SW_SERVER_COMMAND_WORDS, NULL};
static const struct sw_field_mask variable_mask[] = {
    {.key = "name", .only_if_holding = SW_TEXTS(DEVICES_VARIABLE, SW_SERVER_VARIABLE_WORDS)},
    {.key = "value"},
    {.key = "valueFrom"},
    {0},
};
static const struct sw_field_mask any_variable_mask[] = {
    {.key = "name"},
    {.key = "value"},
    {.key = "valueFrom"},
    {0},
};
static const struct sw_field_mask container_mask[] = {
    {.key = "name"},
    {.key = "resources"},
    {.key = "env", .members = variable_mask, .members_if_any_holds = any_variable_mask},
    {.key = "envFrom", .only_if_any_holds = server_words},
    {.key = "volumeMounts",
     .members = SW_MASK({.key = "mountPath", .only_if_holding = SW_TEXTS(DEVICE_MOUNT_ROOT)})},
    {.key = "securityContext", .members = SW_MASK({.key = "privileged"})},
    {.key = "restartPolicy"},
    {.key = "image", .only_if_any_holds = server_words},
    {.key = "command", .only_if_any_holds = server_words},
    {.key = "args", .only_if_any_holds = server_words},
    {0},
};
const struct sw_field_mask sw_stored_container_mask[] = {
    {.key = "volumeMounts",
     .members = SW_MASK({.key = "mountPath"}, {.key = "name"}, {.key = "readOnly"})},
    {.key = "ports", .members = SW_MASK({.key = "hostPort"})},
    {.key = "image", .only_if_any_holds = server_words, .is_always_kept = true},
    {.members = container_mask},
};
const struct sw_field_mask sw_containers_mask[] = {
    {.key = "containers", .members = container_mask},
    {.key = "initContainers", .members = container_mask},
    {.key = "ephemeralContainers", .members = container_mask},
    {.key = "schedulerName"},
    {0},
};

struct decoder {
    struct sw_gpu_spec *gpu;
    struct sw_arena *arena;
    const sw_renamed_keys *renamed;
    int64_t annotated_gpus; /* how many GPUs an annotation asks for a part of */
    bool scheduled_by_kai;
};

static void add_fraction(const struct decoder *decoder, const struct sw_mechanism_key *key,
                         const struct sw_json *at, const char *container)
{
    *SW_PUSH(decoder->arena, decoder->gpu->fractions) = (struct sw_fraction){
        .key = key,
        .name = sw_arena_text(decoder->arena, at->key),
        .amount = sw_arena_text(decoder->arena, sw_quantity_text(at)),
        .container = container,
    };
}

static void add_bypass(const struct decoder *decoder, enum sw_bypass_kind kind,
                       const char *container, const char *detail, const char *devices)
{
    *SW_PUSH(decoder->arena, decoder->gpu->bypasses) =
        (struct sw_bypass){kind, container, sw_arena_text(decoder->arena, detail),
                           sw_arena_text(decoder->arena, devices)};
}

/* Charts write an empty value or 0 for an amount that is not set. People also use "gpu-memory" for
 * notes such as "40GB", and KAI takes only bare numbers, so an amount of memory counts only as one.
 */
static bool asks_for_gpu(const struct sw_mechanism_key *key, const char *amount)
{
    double number;

    if (sw_parse_double(amount, &number))
        return number != 0;
    return sw_is_set(amount) && key->unit != SW_AMOUNT_MIB;
}

/* A scheduler sets aside what a pod requests, and not what it may grow to. */
static void drop_ceilings_of_requests(struct sw_gpu_spec *gpu)
{
    size_t requests = 0;

    SW_EACH (fraction, gpu->fractions) {
        double share = sw_fraction_share(fraction->key, fraction->amount, 0);

        if (fraction->key->role != SW_ROLE_CEILING && share != 0 && share != 1)
            gpu->fractions.items[requests++] = *fraction;
    }
    if (requests > 0)
        gpu->fractions.count = requests;
}

static void decode_annotations(struct decoder *decoder, const struct sw_json *annotations)
{
    SW_JSON_MEMBERS (annotation, annotations) {
        const struct sw_mechanism_key *key =
            sw_mechanism_key_find(decoder->renamed, annotation.key, true);
        int64_t gpus;

        if (key && key->unit == SW_AMOUNT_GPUS) {
            if (sw_parse_int(sw_json_as_text(&annotation), &gpus))
                decoder->annotated_gpus = SW_MAX(decoder->annotated_gpus, gpus);
        } else if (key && asks_for_gpu(key, sw_json_as_text(&annotation))) {
            add_fraction(decoder, key, &annotation, "");
        } else if (sw_startswith(annotation.key, "nvidia.cdi.k8s.io/") ||
                   (sw_startswith(annotation.key, "cdi.k8s.io/") &&
                    strstr(sw_json_as_text(&annotation), "nvidia.com/"))) {
            add_bypass(decoder, SW_BYPASS_CDI, "", annotation.key, sw_json_as_text(&annotation));
        }
    }
    drop_ceilings_of_requests(decoder->gpu);
}

static void note_if_unknown(const struct decoder *decoder, const struct sw_json *resource,
                            const char *container)
{
    if (decoder->gpu->unknown_resource || sw_resource_is_nvidia(resource->key) ||
        sw_startswith(resource->key, SW_DEVICE_CLASS_RESOURCE) ||
        !sw_resource_looks_like_gpu_part(resource->key) || sw_decode_quantity(resource, 1000) == 0)
        return;

    struct sw_unknown_resource *unknown = SW_NEW(decoder->arena, struct sw_unknown_resource, 1);
    unknown->container = container;
    unknown->name = sw_arena_text(decoder->arena, resource->key);
    decoder->gpu->unknown_resource = unknown;
}

/* The API server makes a container's request for such a resource equal to its limit. Init
 * containers add up too, since the scheduler gives each a request of its own. */
static void decode_named_classes(const struct decoder *decoder, const struct sw_json *limits,
                                 struct sw_container *container)
{
    SW_JSON_MEMBERS (resource, limits) {
        const char *class = sw_startswith(resource.key, SW_DEVICE_CLASS_RESOURCE);
        int64_t count = class ? sw_decode_quantity(&resource, 1) : 0;
        if (count == 0)
            continue;

        const char *name = sw_arena_text(decoder->arena, class);
        *SW_PUSH(decoder->arena, decoder->gpu->claims) = (struct sw_claim_use){
            SW_KIND_DEVICE_CLASS, name, name, .count = SW_MIN(count, INT32_MAX)};
        container->uses_claims = true;
    }
}

static void decode_fractions(const struct decoder *decoder, const struct sw_json *list,
                             const struct sw_container *container)
{
    SW_JSON_MEMBERS (resource, list) {
        const struct sw_mechanism_key *key =
            sw_mechanism_key_find(decoder->renamed, resource.key, false);

        if (!key)
            note_if_unknown(decoder, &resource, container->name);
        else if (key->unit != SW_AMOUNT_GPUS && sw_decode_quantity(&resource, 1000) > 0)
            add_fraction(decoder, key, &resource, container->name);
    }
}

/* A container that has its GPUs to itself shares nothing, however little of their memory it asks
 * for. Its fractions are those from `first` on. */
static void keep_only_exclusive(struct sw_gpu_spec *gpu, size_t first)
{
    for (size_t i = first; i < gpu->fractions.count; i++) {
        const struct sw_fraction fraction = gpu->fractions.items[i];

        if (fraction.key->role == SW_ROLE_EXCLUSIVE &&
            sw_fraction_share(fraction.key, fraction.amount, 0) == 1) {
            gpu->fractions.items[first] = fraction;
            gpu->fractions.count = first + 1;
        }
    }
}

/* The API server copies a limit into a missing request for pods, but not for templates. */
static int64_t requested(const struct sw_json *requests, const struct sw_json *limits,
                         const char *resource, int64_t scale)
{
    const struct sw_json request = sw_json_get(requests, resource);

    return sw_decode_quantity(request.value ? &request : SW_JSON_AT(limits, resource), scale);
}

static void decode_resources(const struct decoder *decoder, const struct sw_json *item,
                             struct sw_container *container)
{
    const struct sw_json resources = sw_json_get(item, "resources");
    const struct sw_json limits = sw_json_get(&resources, "limits"),
                         requests = sw_json_get(&resources, "requests");
    size_t first_fraction = decoder->gpu->fractions.count;

    sw_decode_gpu_amounts(&limits, decoder->renamed, &container->gpus, decoder->arena);
    sw_decode_gpu_amounts(&requests, decoder->renamed, &container->gpus, decoder->arena);
    decode_fractions(decoder, &limits, container);
    decode_fractions(decoder, &requests, container);
    keep_only_exclusive(decoder->gpu, first_fraction);
    container->uses_claims = sw_count_items(SW_JSON_AT(&resources, "claims")) > 0;
    decode_named_classes(decoder, limits.value ? &limits : &requests, container);
    container->cpu_milli = requested(&requests, &limits, "cpu", 1000);
    container->memory_bytes = requested(&requests, &limits, "memory", 1);
}

/* The last setting of a variable wins. KAI sets this one from a ConfigMap for its own pods. */
static void decode_environment(const struct decoder *decoder, const struct sw_json *item,
                               const char *container)
{
    const char *devices = "";

    SW_JSON_ITEMS (variable, SW_JSON_AT(item, "env")) {
        if (!sw_streq(sw_json_text(&variable, "name"), DEVICES_VARIABLE))
            continue;
        if (!sw_json_get(&variable, "valueFrom").value)
            devices = sw_json_text(&variable, "value");
        else
            devices = decoder->scheduled_by_kai ? "" : "a valueFrom reference";
    }
    if (!sw_is_one_of(devices, SW_TEXTS("", "none", "void")))
        add_bypass(decoder, SW_BYPASS_ENVIRONMENT, container, devices, "");
}

/* It matches anywhere in a path, as "//var/run/./" and "/var/lib/../run" are the same folder. */
static void decode_mounts(const struct decoder *decoder, const struct sw_json *item,
                          const char *container)
{
    SW_JSON_ITEMS (mount, SW_JSON_AT(item, "volumeMounts")) {
        const char *path = sw_json_text(&mount, "mountPath");

        if (strstr(path, DEVICE_MOUNT_ROOT "/"))
            add_bypass(decoder, SW_BYPASS_MOUNT, container, path, "");
    }
}

static void decode_list(const struct decoder *decoder, const struct sw_json *list,
                        enum sw_container_kind kind)
{
    struct sw_gpu_spec *gpu = decoder->gpu;

    SW_JSON_ITEMS (item, list) {
        struct sw_container *container = &gpu->containers.items[gpu->containers.count++];
        bool sidecar =
            kind == SW_CONTAINER_INIT && sw_streq(sw_json_text(&item, "restartPolicy"), "Always");

        container->name = sw_decode_word(&item, "name", decoder->arena);
        container->kind = sidecar ? SW_CONTAINER_SIDECAR : kind;
        container->privileged = sw_json_bool(SW_JSON_AT(&item, "securityContext"), "privileged");
        decode_resources(decoder, &item, container);
        decode_environment(decoder, &item, container->name);
        decode_mounts(decoder, &item, container->name);
        if (container->gpus.count > 0 || container->uses_claims)
            container->reserved_memory = sw_reserved_memory_decode(&item, decoder->arena);
        if (container->reserved_memory) {
            const struct sw_json *lenient = SW_JSON_LENIENT(item.value);

            container->command = sw_decode_texts(SW_JSON_AT(lenient, "command"), decoder->arena);
            container->args = sw_decode_texts(SW_JSON_AT(lenient, "args"), decoder->arena);
        }
    }
}

/* How many GPUs the pod takes a part of. A resource that counts memory is left out. */
static int64_t count_fraction_gpus(const struct decoder *decoder)
{
    int64_t gpus = 0;

    SW_EACH (amount, decoder->gpu->demand) {
        const struct sw_mechanism_key *key =
            sw_mechanism_key_find(decoder->renamed, amount->resource, false);

        if (!key || key->unit == SW_AMOUNT_GPUS)
            gpus = sw_quantity_add(gpus, amount->count);
    }
    gpus = SW_MAX(gpus, decoder->annotated_gpus);
    return SW_MIN(SW_MAX(gpus, 1), INT32_MAX);
}

static bool names_too_many_resources(const struct sw_gpu_spec *gpu)
{
    const char *names[SW_MAX_GPU_RESOURCES];
    sw_texts seen = {names, 0};

    SW_EACH (container, gpu->containers) {
        SW_EACH (request, container->gpus) {
            if (sw_texts_contain(&seen, request->resource))
                continue;
            if (seen.count == SW_COUNT(names))
                return true;
            names[seen.count++] = request->resource;
        }
    }
    return false;
}

void sw_containers_decode(const struct sw_json *spec, const struct sw_json *annotations,
                          struct sw_gpu_spec *gpu, struct sw_arena *arena)
{
    struct decoder decoder = {gpu, arena, .renamed = sw_renamed_keys_get()};
    const struct sw_json apps = sw_json_get(spec, "containers"),
                         inits = sw_json_get(spec, "initContainers"),
                         ephemerals = sw_json_get(spec, "ephemeralContainers");

    gpu->containers.items =
        SW_NEW(arena, struct sw_container,
               sw_count_items(&apps) + sw_count_items(&inits) + sw_count_items(&ephemerals));
    decode_annotations(&decoder, annotations);
    /* The variable is allowed only in a pod that asks KAI for a fraction. A pod that poses as one
     * then counts as sharing a GPU, so the other rules apply to it. */
    decoder.scheduled_by_kai =
        sw_startswith_one_of(sw_json_text(spec, "schedulerName"), SW_TEXTS("kai-", "runai-")) &&
        sw_pod_fraction(&(struct sw_pod){.gpu = gpu}, NULL);
    decode_list(&decoder, &apps, SW_CONTAINER_APP);
    if (gpu->containers.count == 0)
        sw_json_fail(spec, "a pod needs at least one container");
    decode_list(&decoder, &inits, SW_CONTAINER_INIT);
    decode_list(&decoder, &ephemerals, SW_CONTAINER_EPHEMERAL);
    if (names_too_many_resources(gpu)) {
        sw_json_fail(spec, "it names more than %d GPU resources", SW_MAX_GPU_RESOURCES);
        gpu->containers.count = 0; /* or adding them up below would take too long */
    }
    gpu->demand = sw_gpu_demand(gpu, arena);
    if (gpu->fractions.count > 0)
        gpu->fraction_gpus = count_fraction_gpus(&decoder);
}
