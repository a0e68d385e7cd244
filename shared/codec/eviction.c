#include "shared/codec/eviction.h"

#include "shared/base/map.h"
#include "shared/codec/decoders.h"
#include "shared/codec/fields.h"
#include "shared/codec/mechanisms.h"
#include "shared/model/quantity.h"
#include "shared/model/workload.h"

#define MAX_OTHER_RESOURCES 64

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

static const struct sw_field_mask no_members[] = {{0}};
const struct sw_field_mask sw_pod_volume_mask[] = {
    {.key = "name"},
    {.key = "hostPath"},
    {.key = "emptyDir"},
    {.key = "ephemeral", .members = no_members},
    {.key = "persistentVolumeClaim"},
    {0},
};
static const char *const container_lists[] = {"containers", "initContainers", NULL};

/* Ray starts a lost pod again, but not the tasks that it ran. Only a RayService's workers hold no
 * work of their own. */
static bool is_ray_server(const struct sw_json *labels)
{
    return sw_json_get(labels, SW_LABEL_RAY_SERVE).value &&
           !sw_streq(sw_json_text(labels, "ray.io/node-type"), "head");
}

enum sw_controller sw_controller_decode(const struct sw_json *metadata, const struct sw_json *spec)
{
    const char *kind = "";
    bool is_controller = false;

    SW_JSON_ITEMS (owner, SW_JSON_AT(metadata, "ownerReferences")) {
        if (owner.index == 0 || sw_json_bool(&owner, "controller")) {
            kind = sw_json_text(&owner, "kind");
            is_controller = sw_json_bool(&owner, "controller");
        }
    }
    if (sw_is_one_of(kind, SW_TEXTS("DaemonSet", "Node")) ||
        sw_json_get(SW_JSON_AT(metadata, "annotations"), "kubernetes.io/config.mirror").value)
        return SW_CONTROLLER_NODE;
    if (sw_is_one_of(kind, SW_TEXTS("ReplicaSet", "StatefulSet", "ReplicationController")))
        return SW_CONTROLLER_SERVICE;
    if (sw_streq(kind, "RayCluster"))
        return is_ray_server(SW_JSON_AT(metadata, "labels")) ? SW_CONTROLLER_SERVICE
                                                             : SW_CONTROLLER_BATCH;
    if (!sw_is_set(kind))
        return SW_CONTROLLER_NONE;
    if (sw_endswith(kind, "Job") ||
        sw_is_one_of(sw_json_text(spec, "restartPolicy"), SW_TEXTS("Never", "OnFailure")))
        return SW_CONTROLLER_BATCH;
    /* Any other owner only has the pod deleted along with it. */
    return is_controller && !sw_streq(kind, "Pod") ? SW_CONTROLLER_SERVICE : SW_CONTROLLER_NONE;
}

static bool forbids_eviction(const struct sw_json *annotations)
{
    const char *disrupt = sw_json_text(annotations, "karpenter.sh/do-not-disrupt");

    return (sw_is_set(disrupt) && !sw_streq(disrupt, "false")) ||
           sw_streq(sw_json_text(annotations, "karpenter.sh/do-not-evict"), "true") ||
           sw_streq(sw_json_text(annotations, "cluster-autoscaler.kubernetes.io/safe-to-evict"),
                    "false");
}

/* Sockets, devices and the file systems in memory hold nothing that outlasts a reboot. */
static bool can_hold_data(const struct sw_json *host_path)
{
    const char *path = sw_json_text(host_path, "path");

    if (sw_is_one_of(sw_json_text(host_path, "type"), SW_TEXTS("Socket", "CharDevice")))
        return false;
    for (const char *const *root = SW_TEXTS("/dev/shm", "/proc", "/sys", "/run", "/var/run"); *root;
         root++) {
        const char *rest = sw_startswith(path, *root);

        if (rest && (*rest == '\0' || *rest == '/'))
            return false;
    }
    return true;
}

static bool mounts_to_write(const struct sw_json *spec, const struct sw_map *volumes)
{
    for (const char *const *list = container_lists; *list; list++)
        SW_JSON_ITEMS (container, SW_JSON_AT(spec, *list))
            SW_JSON_ITEMS (mount, SW_JSON_AT(&container, "volumeMounts"))
                if (!sw_json_bool(&mount, "readOnly") &&
                    sw_map_get(volumes, sw_json_text(&mount, "name")))
                    return true;
    return false;
}

static void decode_volumes(const struct sw_json *spec, const char *namespace,
                           struct sw_eviction *eviction, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_map host_paths = {0};

    SW_JSON_ITEMS (volume, SW_JSON_AT(spec, "volumes")) {
        const struct sw_json host_path = sw_json_get(&volume, "hostPath");
        const struct sw_json empty_dir = sw_json_get(&volume, "emptyDir");
        const char *claim = sw_json_text(SW_JSON_AT(&volume, "persistentVolumeClaim"), "claimName");

        if (host_path.value && can_hold_data(&host_path))
            sw_map_set(&host_paths, &scratch, sw_json_text(&volume, "name"), host_path.value);
        if (sw_is_set(claim))
            *SW_PUSH(&scratch, eviction->volume_claims) =
                sw_arena_printf(arena, "%s/%s", namespace, claim);
        /* A generic ephemeral volume's claim is deleted with its pod. */
        if ((empty_dir.value && !sw_is_set(sw_json_text(&empty_dir, "medium"))) ||
            sw_json_get(&volume, "ephemeral").value)
            eviction->has_empty_dir = true;
    }
    if (eviction->volume_claims.count > 0)
        SW_MOVE(arena, eviction->volume_claims);
    eviction->writes_host_path = host_paths.count > 0 && mounts_to_write(spec, &host_paths);
}

static bool is_broad_label(const char *key)
{
    return sw_is_one_of(key, SW_TEXTS(SW_LABEL_ZONE, "topology.kubernetes.io/region",
                                      "kubernetes.io/os", "kubernetes.io/arch",
                                      "beta.kubernetes.io/os", "beta.kubernetes.io/arch"));
}

static bool selects_nodes(const struct sw_json *spec)
{
    const struct sw_json affinity = sw_json_get(SW_JSON_AT(spec, "affinity"), "nodeAffinity");

    SW_JSON_MEMBERS (label, SW_JSON_AT(spec, "nodeSelector"))
        if (!is_broad_label(label.key))
            return true;
    SW_JSON_ITEMS (term, SW_JSON_AT(SW_JSON_AT(&affinity, REQUIRED), "nodeSelectorTerms")) {
        if (sw_count_items(SW_JSON_AT(&term, "matchFields")) > 0)
            return true;
        SW_JSON_ITEMS (requirement, SW_JSON_AT(&term, "matchExpressions"))
            if (!is_broad_label(sw_json_text(&requirement, "key")))
                return true;
    }
    return false;
}

static bool has_host_port(const struct sw_json *spec)
{
    for (const char *const *list = container_lists; *list; list++)
        SW_JSON_ITEMS (container, SW_JSON_AT(spec, *list))
            SW_JSON_ITEMS (port, SW_JSON_AT(&container, "ports"))
                if (sw_json_count_or(&port, "hostPort", 0) > 0)
                    return true;
    return false;
}

/* Does it matter to the scheduler which other pods are on a node, apart from their requests? */
static bool selects_neighbours(const struct sw_json *spec)
{
    const struct sw_json affinity = sw_json_get(spec, "affinity");

    SW_JSON_ITEMS (constraint, SW_JSON_AT(spec, "topologySpreadConstraints"))
        if (!sw_streq(sw_json_text(&constraint, "whenUnsatisfiable"), "ScheduleAnyway"))
            return true;
    return sw_count_items(SW_JSON_AT(SW_JSON_AT(&affinity, "podAffinity"), REQUIRED)) > 0 ||
           sw_count_items(SW_JSON_AT(SW_JSON_AT(&affinity, "podAntiAffinity"), REQUIRED)) > 0 ||
           has_host_port(spec);
}

static struct sw_anti_affinity decode_anti_affinity(const struct sw_json *term,
                                                    const char *namespace, struct sw_arena *arena)
{
    struct sw_anti_affinity anti = {
        .pods = sw_decode_label_selector(SW_JSON_AT(term, "labelSelector"), arena)};

    if (sw_json_get(term, "namespaceSelector").value)
        return anti;
    anti.namespaces = sw_decode_texts(SW_JSON_AT(term, "namespaces"), arena);
    if (anti.namespaces.count == 0)
        *SW_PUSH(arena, anti.namespaces) = namespace;
    return anti;
}

/* The topology key of a term of anti-affinity, or "" if the term matches no pod. */
static const char *topology_of(const struct sw_json *term)
{
    return sw_json_get(term, "labelSelector").value ? sw_json_text(term, "topologyKey") : "";
}

static const sw_anti_affinities *
decode_anti_affinities(const struct sw_json *spec, const char *namespace, struct sw_arena *arena)
{
    const struct sw_json affinity = sw_json_get(spec, "affinity");
    sw_anti_affinities *terms = NULL;

    SW_JSON_ITEMS (term, SW_JSON_AT(SW_JSON_AT(&affinity, "podAntiAffinity"), REQUIRED)) {
        if (!sw_streq(topology_of(&term), SW_LABEL_HOSTNAME))
            continue;
        if (!terms)
            terms = SW_NEW(arena, sw_anti_affinities, 1);
        *SW_PUSH(arena, *terms) = decode_anti_affinity(&term, namespace, arena);
    }
    return terms;
}

struct sw_eviction sw_eviction_decode(const struct sw_json *metadata, const struct sw_json *spec,
                                      const char *namespace, struct sw_arena *arena)
{
    metadata = SW_JSON_LENIENT(metadata->value);
    spec = SW_JSON_LENIENT(spec->value);

    struct sw_eviction eviction = {
        .controller = sw_controller_decode(metadata, spec),
        .is_forbidden = forbids_eviction(SW_JSON_AT(metadata, "annotations")),
        .selects_nodes = selects_nodes(spec) || selects_neighbours(spec),
        .anti_affinity = decode_anti_affinities(spec, namespace, arena),
    };
    decode_volumes(spec, namespace, &eviction, arena);
    return eviction;
}

static void keep_distinct(sw_texts *texts)
{
    size_t kept = 0;

    sw_texts_sort(texts);
    SW_EACH (text, *texts)
        if (sw_is_set(*text) && (kept == 0 || !sw_streq(*text, texts->items[kept - 1])))
            texts->items[kept++] = *text;
    texts->count = kept;
}

static bool is_other_resource(const char *name)
{
    const sw_renamed_keys *renamed = sw_renamed_keys_get();

    if (!strchr(name, '/'))
        return sw_streq(name, "ephemeral-storage") || sw_startswith(name, "hugepages-");
    return !sw_resource_is_advertised(renamed, name) &&
           !sw_mechanism_key_find(renamed, name, false) &&
           !sw_startswith(name, SW_DEVICE_CLASS_RESOURCE);
}

static void add_amount(sw_amounts *amounts, struct sw_amount added, struct sw_arena *arena)
{
    SW_EACH (amount, *amounts) {
        if (sw_streq(amount->resource, added.resource)) {
            amount->count = sw_quantity_add(amount->count, added.count);
            return;
        }
    }
    if (amounts->count < MAX_OTHER_RESOURCES)
        *SW_PUSH(arena, *amounts) =
            (struct sw_amount){sw_arena_text(arena, added.resource), added.count};
}

void sw_add_other_resources(const struct sw_json *resources, sw_amounts *amounts,
                            struct sw_arena *arena)
{
    SW_JSON_MEMBERS (member, SW_JSON_LENIENT(resources->value)) {
        int64_t count = is_other_resource(member.key) ? sw_decode_quantity(&member, 1) : 0;

        if (count > 0)
            add_amount(amounts, (struct sw_amount){member.key, count}, arena);
    }
}

/* The API server copies a limit to the request where that is missing. An init container's is added
 * too, which can only be too much. */
static void decode_other_requests(const struct sw_json *spec, struct sw_gpu_spec *gpu,
                                  struct sw_arena *arena)
{
    for (const char *const *list = container_lists; *list; list++) {
        SW_JSON_ITEMS (container, SW_JSON_AT(spec, *list)) {
            const struct sw_json resources = sw_json_get(&container, "resources");
            const struct sw_json requests = sw_json_get(&resources, "requests");
            sw_amounts limits = {0};

            sw_add_other_resources(&requests, &gpu->other_requests, arena);
            sw_add_other_resources(SW_JSON_AT(&resources, "limits"), &limits, arena);
            SW_EACH (limit, limits)
                if (!sw_json_get(&requests, limit->resource).value)
                    add_amount(&gpu->other_requests, *limit, arena);
        }
    }
}

void sw_pod_constraints_decode(const struct sw_json *spec, struct sw_gpu_spec *gpu,
                               struct sw_arena *arena)
{
    spec = SW_JSON_LENIENT(spec->value);

    const struct sw_json affinity = sw_json_get(spec, "affinity");
    SW_JSON_ITEMS (term, SW_JSON_AT(SW_JSON_AT(&affinity, "podAntiAffinity"), REQUIRED))
        if (!sw_streq(topology_of(&term), SW_LABEL_HOSTNAME))
            *SW_PUSH(arena, gpu->topology_keys) = sw_arena_text(arena, topology_of(&term));
    SW_JSON_ITEMS (term, SW_JSON_AT(SW_JSON_AT(&affinity, "podAffinity"), REQUIRED))
        *SW_PUSH(arena, gpu->topology_keys) = sw_decode_word(&term, "topologyKey", arena);
    SW_JSON_ITEMS (constraint, SW_JSON_AT(spec, "topologySpreadConstraints"))
        if (!sw_streq(sw_json_text(&constraint, "whenUnsatisfiable"), "ScheduleAnyway"))
            *SW_PUSH(arena, gpu->topology_keys) = sw_decode_word(&constraint, "topologyKey", arena);
    if (has_host_port(spec))
        *SW_PUSH(arena, gpu->topology_keys) = SW_LABEL_HOSTNAME;
    keep_distinct(&gpu->topology_keys);
    decode_other_requests(spec, gpu, arena);
}

/* KubeSpawner labels its pods with the first two, and Kubeflow's controller with the third. */
static bool is_session(const struct sw_json *labels)
{
    return sw_streq(sw_json_text(labels, "component"), "singleuser-server") ||
           sw_streq(sw_json_text(labels, "app.kubernetes.io/component"), "singleuser-server") ||
           sw_is_set(sw_json_text(labels, SW_LABEL_NOTEBOOK));
}

const char *sw_session_profile_decode(const struct sw_json *metadata, const struct sw_json *spec,
                                      struct sw_arena *arena)
{
    metadata = SW_JSON_LENIENT(metadata->value);
    spec = SW_JSON_LENIENT(spec->value);
    if (!is_session(SW_JSON_AT(metadata, "labels")))
        return NULL;

    /* A spawner records the profile only where the site has told it to. */
    for (const char *const *place = SW_TEXTS("annotations", "labels"); *place; place++) {
        const char *profile = sw_json_text(SW_JSON_AT(metadata, *place), "hub.jupyter.org/profile");

        if (sw_is_set(profile))
            return sw_arena_text(arena, profile);
    }

    /* A service mesh may put its own container first. */
    const char *image = "";
    SW_JSON_ITEMS (container, SW_JSON_AT(spec, "containers")) {
        const char *name = sw_json_text(&container, "name");

        if (container.index == 0 || sw_streq(name, "notebook") ||
            sw_streq(name, sw_json_text(SW_JSON_AT(metadata, "labels"), SW_LABEL_NOTEBOOK)))
            image = sw_json_text(&container, "image");
    }
    return sw_is_set(image) ? sw_arena_text(arena, image) : "notebook";
}
