#include "shared/codec/pod.h"

#include <stdatomic.h>

#include "shared/codec/common_parts.h"
#include "shared/codec/decoders.h"
#include "shared/codec/eviction.h"
#include "shared/codec/fields.h"
#include "shared/model/pod_claims.h"
#include "shared/model/quantity.h"
#include "shared/model/steering_labels.h"
#include "shared/model/workload.h"

const struct sw_field_mask sw_pod_metadata_mask[] = {
    {.key = "labels"},
    {.key = "annotations"},
    {.key = "deletionTimestamp"},
    {.key = "ownerReferences",
     .members = SW_MASK({.key = "kind"}, {.key = "name"}, {.key = "controller"})},
    {.members = sw_meta_mask},
};
const struct sw_field_mask sw_toleration_mask[] = {
    {.key = "key"},    {.key = "operator"},          {.key = "value"},
    {.key = "effect"}, {.key = "tolerationSeconds"}, {0},
};
const struct sw_field_mask sw_pod_spec_mask[] = {
    {.key = "nodeName"},
    {.key = "nodeSelector"},
    {.key = "runtimeClassName"},
    {.key = "restartPolicy"},
    {.key = "affinity",
     .members =
         SW_MASK({.key = "nodeAffinity"}, {.key = "podAffinity"}, {.key = "podAntiAffinity"})},
    {.key = "tolerations", .members = sw_toleration_mask},
    {.key = "schedulingGates"},
    {.key = "topologySpreadConstraints"},
    {.key = "resourceClaims"},
    {.key = "resources"},
    {.key = "overhead"},
    {.members = sw_containers_mask},
};
static const struct sw_field_mask stored_spec_mask[] = {
    {.key = "volumes", .members = sw_pod_volume_mask},
    {.key = "containers", .members = sw_stored_container_mask},
    {.key = "initContainers", .members = sw_stored_container_mask},
    {.members = sw_pod_spec_mask},
};
static const struct sw_field_mask container_status_mask[] = {
    {.key = "state",
     .members = SW_MASK({.key = "terminated", .members = SW_MASK({.key = "finishedAt"})})},
    {0},
};
const struct sw_field_mask sw_pod_status_mask[] = {
    {.key = "containerStatuses", .members = container_status_mask},
    {.key = "initContainerStatuses", .members = container_status_mask},
    {.key = "phase"},
    {.key = "startTime"},
    {.key = "nominatedNodeName"},
    {.key = "resourceClaimStatuses"},
    {.key = "extendedResourceClaimStatus", .members = SW_MASK({.key = "resourceClaimName"})},
    {0},
};
const struct sw_field_mask sw_pod_mask[] = {
    {.key = "metadata", .members = sw_pod_metadata_mask},
    {.key = "spec", .members = sw_pod_spec_mask},
    {.key = "status", .members = sw_pod_status_mask},
    {0},
};

const struct sw_field_mask sw_stored_pod_mask[] = {
    {.key = "spec", .members = stored_spec_mask},
    {.members = sw_pod_mask},
};

#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

static atomic_bool keeps_all_labels;

void sw_pod_keep_all_labels(bool keep)
{
    atomic_store(&keeps_all_labels, keep);
}

static bool prefers(const struct sw_json *spec, const char *kind_of_affinity)
{
    const struct sw_json affinity = sw_json_get(spec, "affinity");

    SW_JSON_ITEMS (term, SW_JSON_AT(SW_JSON_AT(&affinity, kind_of_affinity), PREFERRED))
        return true;
    return false;
}

static bool spreads_itself(const struct sw_json *spec)
{
    SW_JSON_ITEMS (constraint, SW_JSON_AT(spec, "topologySpreadConstraints"))
        if (sw_streq(sw_json_text(&constraint, "whenUnsatisfiable"), "ScheduleAnyway"))
            return true;
    return prefers(spec, "podAntiAffinity");
}

/* That term chooses no node for a pod that waits. If another webhook has added terms after it, it
 * stays in the list, so that each term keeps its index. */
static void separate_placed_term(struct sw_gpu_spec *gpu, const char *namespace)
{
    SW_EACH (term, gpu->affinity) {
        const char *key = sw_placed_label_in(term);

        if (key && !sw_is_foreign_cap_label(key, namespace)) {
            gpu->placed_label = key;
            gpu->affinity.count -= term == &gpu->affinity.items[gpu->affinity.count - 1];
            return;
        }
    }
}

static void decode_placement(const struct sw_json *spec, struct sw_gpu_spec *gpu,
                             struct sw_arena *arena)
{
    const struct sw_json node_affinity = sw_json_get(SW_JSON_AT(spec, "affinity"), "nodeAffinity");
    const struct sw_json required =
        sw_json_get(&node_affinity, "requiredDuringSchedulingIgnoredDuringExecution");

    gpu->has_affinity = required.value != NULL;
    SW_JSON_ITEMS (item, SW_JSON_AT(&required, "nodeSelectorTerms"))
        *SW_PUSH(arena, gpu->affinity) = sw_decode_node_term(&item, arena);
    SW_JSON_ITEMS (item, SW_JSON_AT(&node_affinity, PREFERRED))
        *SW_PUSH(arena, gpu->preferences) =
            (struct sw_preference){sw_json_count_or(&item, "weight", 0),
                                   sw_decode_node_term(SW_JSON_AT(&item, "preference"), arena)};
    gpu->runtime_class = sw_decode_word(spec, "runtimeClassName", arena);
    SW_JSON_ITEMS (gate, SW_JSON_AT(spec, "schedulingGates"))
        gpu->gated = true;
}

/* Once a claim has been made from a template, that claim is what counts. */
static const char *generated_claim(const struct sw_json *status, const char *name)
{
    SW_JSON_ITEMS (item, SW_JSON_AT(status, "resourceClaimStatuses"))
        if (sw_streq(sw_json_text(&item, "name"), name))
            return sw_json_text(&item, "resourceClaimName");
    return "";
}

/* On a DRA node the scheduler makes one claim for all of a pod's extended resources. */
static void decode_extended_claim(const struct sw_json *status, const char *namespace,
                                  struct sw_gpu_spec *gpu, struct sw_arena *arena)
{
    const char *name =
        sw_json_text(SW_JSON_AT(status, "extendedResourceClaimStatus"), "resourceClaimName");

    if (sw_is_set(name))
        *SW_PUSH(arena, gpu->claims) = (struct sw_claim_use){
            SW_KIND_CLAIM, sw_arena_text(arena, name),
            sw_arena_printf(arena, "%s/%s", namespace, name), .is_extended = true};
}

/* One claim over the limit is kept. It counts as unreadable, and stands for the rest. */
static void decode_claims(const struct sw_json *spec, const struct sw_json *status,
                          const char *namespace, struct sw_gpu_spec *gpu, struct sw_arena *arena)
{
    decode_extended_claim(status, namespace, gpu, arena);
    gpu->claims.count = SW_MIN(gpu->claims.count, (size_t)SW_MAX_CLAIMS + 1);
    SW_JSON_ITEMS (item, SW_JSON_AT(spec, "resourceClaims")) {
        if (gpu->claims.count > SW_MAX_CLAIMS)
            break;

        const struct sw_json source = sw_json_get(&item, "source"); /* up to Kubernetes 1.30 */
        const struct sw_json *names = source.value ? &source : &item;
        const char *claim = sw_json_text(names, "resourceClaimName");

        if (!sw_is_set(claim))
            claim = generated_claim(status, sw_json_text(&item, "name"));

        const char *name = sw_arena_text(
            arena, sw_is_set(claim) ? claim : sw_json_text(names, "resourceClaimTemplateName"));
        *SW_PUSH(arena, gpu->claims) = (struct sw_claim_use){
            .kind = sw_is_set(claim) ? SW_KIND_CLAIM : SW_KIND_CLAIM_TEMPLATE,
            .name = name,
            .key = sw_arena_printf(arena, "%s/%s", namespace, name),
        };
    }
}

static void decode_workload(const struct sw_json *metadata, const struct sw_meta *pod,
                            struct sw_gpu_spec *gpu, struct sw_arena *arena)
{
    struct sw_workload owner = {"Pod", pod->name};

    /* A static pod's owner is its node, which is no workload. */
    SW_JSON_ITEMS (item, SW_JSON_AT(metadata, "ownerReferences"))
        if ((item.index == 0 || sw_json_bool(&item, "controller")) &&
            !sw_streq(sw_json_text(&item, "kind"), "Node"))
            owner = (struct sw_workload){sw_json_text(&item, "kind"), sw_json_text(&item, "name")};
    gpu->workload = sw_workload_of_owner(arena, owner, &gpu->labels, pod->created);
    gpu->top_owner = sw_top_owner(arena, gpu->workload, &gpu->labels);
    if (sw_streq(owner.kind, "ReplicaSet") && !sw_streq(gpu->workload.kind, owner.kind))
        gpu->revision = sw_arena_text(arena, owner.name);

    const char *hash = sw_labels_get(&gpu->labels, "controller-revision-hash");
    if (sw_streq(owner.kind, "DaemonSet") && hash)
        gpu->revision = sw_arena_printf(arena, "%s/%s", owner.name, hash);
}

/* A pod-level request replaces the containers' sum, and the runtime's overhead comes on top. */
static int64_t with_pod_level(const struct sw_json *spec, const char *resource, int64_t scale,
                              int64_t containers)
{
    const struct sw_json requests = sw_json_get(SW_JSON_AT(spec, "resources"), "requests");
    const struct sw_json request = sw_json_get(&requests, resource);
    const struct sw_json overhead = sw_json_get(SW_JSON_AT(spec, "overhead"), resource);

    return sw_quantity_add(request.value ? sw_decode_quantity(&request, scale) : containers,
                           sw_decode_quantity(&overhead, scale));
}

/* Returns `pod->gpu` for the caller to finish, or NULL if the pod has nothing to do with GPUs.
 * What common_parts.h may intern is left in `common`, for the caller to keep. */
static struct sw_gpu_spec *decode_spec(struct sw_pod *pod, const struct sw_json *object,
                                       const struct sw_json *spec, struct sw_arena *common)
{
    const struct sw_json metadata = sw_json_get(object, "metadata");
    /* An operator that puts a pod's spec inline puts its annotations there too. */
    const struct sw_json annotations =
        sw_json_get(object == spec ? spec : &metadata, "annotations");
    SW_AUTO_ARENA struct sw_arena parts = {0};
    struct sw_gpu_spec *gpu = SW_NEW(&parts, struct sw_gpu_spec, 1);

    pod->node_name = sw_decode_word(spec, "nodeName", sw_refcount_arena(pod));
    pod->spreads_itself = spreads_itself(spec);
    pod->has_preferences =
        pod->spreads_itself || prefers(spec, "nodeAffinity") || prefers(spec, "podAffinity");
    sw_containers_decode(spec, &annotations, gpu, common);
    decode_claims(spec, SW_JSON_AT(object, "status"), pod->meta.namespace, gpu, &parts);
    /* No cap could count the rest. A pod that is stored already must still be read. */
    if (gpu->claims.count > SW_MAX_CLAIMS && !sw_is_set(pod->meta.version))
        sw_json_fail(spec, "a pod may have at most %d claims", SW_MAX_CLAIMS);
    pod->cpu_milli = with_pod_level(spec, "cpu", 1000, sw_containers_total(gpu, "cpu"));
    pod->memory_bytes = with_pod_level(spec, "memory", 1, sw_containers_total(gpu, "memory"));
    if (gpu->demand.count + gpu->fractions.count + gpu->claims.count + gpu->bypasses.count == 0 &&
        !gpu->unknown_resource)
        return NULL;

    gpu->pod_count.wanted = 1;
    gpu->labels = sw_decode_labels(SW_JSON_AT(&metadata, "labels"), "", &parts);
    decode_workload(&metadata, &pod->meta, gpu, &parts);
    gpu->annotations = sw_decode_labels(&annotations, SW_PREFIX, &parts);
    gpu->node_selector = sw_decode_labels(SW_JSON_AT(spec, "nodeSelector"), "", common);
    decode_placement(spec, gpu, &parts);
    gpu->tolerations = sw_decode_tolerations(SW_JSON_AT(spec, "tolerations"), common);
    separate_placed_term(gpu, pod->meta.namespace);
    sw_arena_take(sw_refcount_arena(pod), &parts);
    pod->gpu = gpu;
    return gpu;
}

/* A pod whose init container has failed has no other container that has ended. */
static int64_t finish_time(const struct sw_json *status)
{
    int64_t latest = 0;

    for (const char *const *key = SW_TEXTS("containerStatuses", "initContainerStatuses"); *key;
         key++) {
        SW_JSON_ITEMS (container, SW_JSON_AT(status, *key)) {
            const struct sw_json state = sw_json_get(&container, "state");
            int64_t finished = sw_json_time(SW_JSON_AT(&state, "terminated"), "finishedAt");

            latest = SW_MAX(latest, finished);
        }
    }
    return latest;
}

static struct sw_pod *decode_pod(const struct sw_json *object, const char *namespace,
                                 bool is_stored)
{
    SW_AUTO_ARENA struct sw_arena common = {0};
    struct sw_pod *pod = sw_decode_new(sizeof *pod, object, namespace);
    const struct sw_json status = sw_json_get(object, "status");
    const struct sw_json *lenient = SW_JSON_LENIENT(object->value);
    int64_t started = sw_json_time(&status, "startTime");

    pod->started = started > 0 ? started : pod->meta.created;
    pod->finished = sw_is_one_of(sw_json_text(&status, "phase"), SW_TEXTS("Succeeded", "Failed"));
    pod->eviction.controller =
        sw_controller_decode(SW_JSON_AT(lenient, "metadata"), SW_JSON_AT(lenient, "spec"));
    struct sw_gpu_spec *gpu = decode_spec(pod, object, SW_JSON_AT(object, "spec"), &common);
    if (gpu) {
        if (!is_stored || !sw_intern_common_parts(gpu))
            sw_arena_take(sw_refcount_arena(pod), &common);
        gpu->grace_ends = sw_json_time(SW_JSON_AT(object, "metadata"), "deletionTimestamp");
        gpu->finished_at = pod->finished ? finish_time(&status) : 0;
        gpu->has_started = started > 0 || sw_streq(sw_json_text(&status, "phase"), "Running");
        gpu->nominated_node = sw_decode_word(&status, "nominatedNodeName", sw_refcount_arena(pod));
    }
    return pod;
}

void *sw_pod_decode(const struct sw_json *object, const char *namespace)
{
    return decode_pod(object, namespace, false);
}

void *sw_stored_pod_decode(const struct sw_json *object, const char *namespace)
{
    struct sw_pod *pod = decode_pod(object, namespace, true);
    struct sw_gpu_spec *gpu = (struct sw_gpu_spec *)pod->gpu; /* not shared yet */
    const struct sw_json *lenient = SW_JSON_LENIENT(object->value);
    const struct sw_json metadata = sw_json_get(lenient, "metadata"),
                         spec = sw_json_get(lenient, "spec");

    pod->eviction =
        sw_eviction_decode(&metadata, &spec, pod->meta.namespace, sw_refcount_arena(pod));
    if (gpu) {
        sw_pod_constraints_decode(&spec, gpu, sw_refcount_arena(pod));
        gpu->session_profile = sw_session_profile_decode(&metadata, &spec, sw_refcount_arena(pod));
    } else if (atomic_load(&keeps_all_labels) && pod->eviction.controller != SW_CONTROLLER_NODE) {
        sw_labels *labels = SW_NEW(sw_refcount_arena(pod), sw_labels, 1);

        *labels = sw_decode_labels(SW_JSON_AT(&metadata, "labels"), "", sw_refcount_arena(pod));
        pod->kept_labels = labels;
    }
    return pod;
}

static bool surges(const struct sw_json *deployment_spec)
{
    const struct sw_json strategy = sw_json_get(deployment_spec, "strategy");
    const struct sw_json max_surge =
        sw_json_get(SW_JSON_AT(&strategy, "rollingUpdate"), "maxSurge");

    return !sw_streq(sw_json_text(&strategy, "type"), "Recreate") &&
           !sw_is_one_of(sw_quantity_text(&max_surge), SW_TEXTS("0", "0%"));
}

static bool names_queue(const struct sw_json *object)
{
    const struct sw_json labels = sw_json_get(SW_JSON_AT(object, "metadata"), "labels");

    return sw_is_set(sw_json_text(&labels, SW_LABEL_QUEUE));
}

/* Will Kueue hold the template's pods back, and then add selectors and tolerations? It suspends a
 * Job that does not say whether it is suspended, and sets `suspend: false` once it has added them.
 * For other kinds it gates the pods, whether the label is on the workload or on its template. */
static bool awaits_kueue(const struct sw_json *pod_spec, const char *kind)
{
    bool is_job = sw_is_one_of(kind, SW_TEXTS("Job", "CronJob"));

    for (const struct sw_json *at = is_job ? pod_spec->parent : pod_spec; at; at = at->parent) {
        if (!at->key || !sw_streq(at->key, "spec"))
            continue;

        struct sw_error ignored = {0}; /* a custom kind may give these fields any type */
        const struct sw_json object = sw_json_root(at->parent->value, &ignored);
        const struct sw_json suspend = sw_json_get(SW_JSON_AT(&object, "spec"), "suspend");

        if (names_queue(&object))
            return !is_job || !suspend.value || sw_json_as_bool(&suspend);
        if (is_job)
            break; /* A CronJob's own labels do not reach its Jobs. */
    }
    return false;
}

struct sw_pod_count sw_pod_count_decode(const struct sw_json *template, const char *kind)
{
    if (!template->parent)
        return (struct sw_pod_count){.wanted = 1};

    /* A component of KServe's holds its own count. One that scales to zero still needs a pod. */
    if (sw_streq(kind, "InferenceService")) {
        int64_t least = sw_json_count_or(SW_JSON_LENIENT(template->value), "minReplicas", 1);

        return (struct sw_pod_count){.wanted = (int32_t)SW_MAX(least, 1)};
    }

    /* A custom kind may give these fields any type, so a value that we cannot read is no error. The
     * place of the template tells Kubernetes' Job from Volcano's. */
    struct sw_error ignored = {0};
    struct sw_json spec = *template->parent;
    bool is_in_spec = spec.key && sw_streq(spec.key, "spec");
    bool is_job = is_in_spec && sw_is_one_of(kind, SW_TEXTS("Job", "CronJob"));
    bool has_replicas =
        is_in_spec && sw_is_one_of(kind, SW_TEXTS("Deployment", "ReplicaSet",
                                                  "ReplicationController", "StatefulSet"));
    if (!is_job && !has_replicas)
        spec.err = &ignored;

    int64_t job_pods = sw_json_count_or(&spec, "parallelism", 1);
    int64_t completions = sw_json_count_or(&spec, "completions", job_pods);
    int64_t wanted = sw_json_count_or(&spec, "replicas", SW_MIN(job_pods, completions));
    struct sw_pod_count count = {.wanted = sw_failed(&ignored) ? 1 : (int32_t)wanted};

    count.surges = has_replicas && sw_streq(kind, "Deployment") && surges(&spec);

    /* A CronJob has two specs above its template, and either can suspend it. */
    for (const struct sw_json *at = template->parent; is_job && at; at = at->parent)
        if (at->key && sw_streq(at->key, "spec") && sw_json_bool(at, "suspend"))
            count.suspended = true;
    return count;
}

/* The template's pods will have an owner of this kind, or one that it controls in the same way. */
static enum sw_controller controller_of_template(const struct sw_json *template,
                                                 const struct sw_json *spec, const char *kind)
{
    const struct sw_json written = sw_json_get(SW_JSON_LENIENT(template->value), "metadata");
    SW_AUTO_JSON struct json_object *metadata = sw_json_new_object();
    struct json_object *owner =
        sw_json_append(sw_json_set_array(metadata, "ownerReferences"), sw_json_new_object());

    sw_json_set_text(owner, "kind", kind);
    sw_json_set_bool(owner, "controller", true);
    sw_json_set(metadata, "labels", json_object_get(sw_json_get(&written, "labels").value));
    return sw_controller_decode(SW_JSON_LENIENT(metadata), SW_JSON_LENIENT(spec->value));
}

const struct sw_pod *sw_pod_template_decode(const struct sw_json *template,
                                            const struct sw_json *spec, const char *namespace,
                                            struct sw_workload owner)
{
    SW_AUTO_UNREF struct sw_pod *pod = sw_refcount_new(sizeof *pod, NULL);
    struct sw_arena *arena = sw_refcount_arena(pod);
    SW_AUTO_BUF struct sw_buf key = {0};

    sw_buf_printf(&key, "%s/%s/%s/", namespace, owner.kind, owner.name);
    sw_json_add_path(&key, spec);
    pod->meta = (struct sw_meta){.key = sw_arena_text(arena, key.data),
                                 .namespace = sw_arena_text(arena, namespace),
                                 .name = sw_arena_text(arena, owner.name),
                                 .uid = "",
                                 .version = ""};

    struct sw_gpu_spec *gpu = decode_spec(pod, template, spec, arena);
    if (gpu) {
        gpu->workload = (struct sw_workload){sw_arena_text(arena, owner.kind), pod->meta.name};
        gpu->top_owner = gpu->workload;
        gpu->is_template = true;
        pod->eviction.controller = controller_of_template(template, spec, owner.kind);
        gpu->pod_count = sw_pod_count_decode(template, owner.kind);
        if (awaits_kueue(spec, owner.kind)) {
            gpu->gated = true;
            gpu->pod_count.suspended |= sw_is_one_of(owner.kind, SW_TEXTS("Job", "CronJob"));
        }
    }
    return sw_failed(spec->err) ? NULL : SW_TAKE(pod);
}
