#include "shared/codec/applied.h"

#include "shared/codec/fields.h"
#include "shared/codec/mechanisms.h"
#include "shared/codec/pod.h"
#include "shared/policy/manifest_pod.h"

struct walk {
    const struct sw_applied_visitor *visitor;
    const struct sw_cluster_state *const *cluster; /* the visitor may change it */
    int64_t now;
    const char *default_namespace;
    size_t nameless; /* how many objects so far had no name */

    /* The object being read. */
    struct sw_origin origin;
    const char *unique_name;
};

static void add_referenced_object(const struct sw_json *object, const char *api_version,
                                  const char *kind_name, void *context)
{
    enum sw_kind kind = sw_kind_find(api_version, kind_name);

    if (kind == SW_KIND_NAMESPACE || kind == SW_KIND_RUNTIME_CLASS ||
        (kind != SW_KIND_COUNT && sw_kinds[kind].use == SW_USE_IF_SERVED))
        sw_manifest_objects_add(object, api_version, kind_name, context);
}

/* Applying a Namespace keeps the labels that it does not name, and the API server adds one. */
static void keep_existing_labels(const struct sw_cluster_state *cluster,
                                 const sw_objects *namespaces)
{
    SW_EACH (object, *namespaces) {
        struct sw_namespace *namespace = (struct sw_namespace *)*object; /* not shared yet */
        const struct sw_namespace *existing =
            sw_cluster_get(cluster, SW_KIND_NAMESPACE, namespace->meta.key);
        struct sw_arena *arena = sw_refcount_arena(namespace);
        sw_labels labels = {0};

        if (existing)
            SW_EACH (label, existing->labels)
                sw_labels_set(&labels, arena, sw_arena_text(arena, label->key),
                              sw_arena_text(arena, label->value));
        SW_EACH (label, namespace->labels)
            sw_labels_set(&labels, arena, label->key, label->value);
        sw_labels_set(&labels, arena, "kubernetes.io/metadata.name", namespace->meta.name);
        namespace->labels = labels;
    }
}

static void visit_pod(const struct walk *walk, const struct sw_pod *pod, const struct sw_json *spec)
{
    if (!pod || !pod->gpu)
        return;

    SW_AUTO_UNREF const struct sw_pod *created = sw_pod_as_created(*walk->cluster, pod, walk->now);
    walk->visitor->pod(walk->visitor->context, &walk->origin, created, spec);
}

/* A pod spec is a mapping with a list of mappings under `containers`. */
static bool is_pod_spec(const struct sw_json *mapping)
{
    const struct sw_json containers = sw_json_get(mapping, "containers");

    return sw_json_is(&containers, json_type_array) &&
           json_object_is_type(json_object_array_get_idx(containers.value, 0), json_type_object);
}

/* Returns the GPU resource that a member asks for, as in some operators' shorthands, or NULL. */
static const char *requested_resource(const struct sw_json *member)
{
    bool is_text = sw_json_is(member, json_type_string);
    bool is_scalar =
        is_text || sw_json_is(member, json_type_int) || sw_json_is(member, json_type_double);

    if (is_scalar &&
        (sw_resource_is_nvidia(member->key) || sw_resource_looks_like_gpu_part(member->key) ||
         sw_mechanism_key_find(sw_renamed_keys_get(), member->key, false)) &&
        !sw_streq(sw_quantity_text(member), "0"))
        return member->key;
    /* As in Spark's `gpu: {name: nvidia.com/gpu, quantity: 2}`. */
    if (is_text &&
        sw_resource_is_advertised(sw_renamed_keys_get(), json_object_get_string(member->value)) &&
        sw_json_get(member->parent, "quantity").value)
        return sw_json_as_text(member);
    return NULL;
}

/* Finds the pods that any kind of object would make, by their structure. */
static void find_templates(const struct walk *walk, const struct sw_json *at)
{
    if (sw_json_is(at, json_type_array))
        SW_JSON_ITEMS (item, at)
            find_templates(walk, &item);
    if (!sw_json_is(at, json_type_object))
        return;

    bool is_spec = is_pod_spec(at);
    if (is_spec) {
        /* The template holds the pod's metadata, or is the spec itself if that is inline. */
        const struct sw_json *template = at->key && sw_streq(at->key, "spec") ? at->parent : at;
        SW_AUTO_UNREF const struct sw_pod *pod =
            sw_pod_template_decode(template, at, walk->origin.namespace,
                                   (struct sw_workload){walk->origin.kind, walk->unique_name});

        visit_pod(walk, pod, at);
        if (pod && !pod->gpu && walk->visitor->other_template)
            walk->visitor->other_template(walk->visitor->context, &walk->origin);
    }
    SW_JSON_MEMBERS (member, at) {
        if (is_spec && sw_is_one_of(member.key, SW_TEXTS("containers", "initContainers",
                                                         "ephemeralContainers", "affinity")))
            continue;

        const char *resource = requested_resource(&member);
        if (resource && walk->visitor->stray_request)
            walk->visitor->stray_request(walk->visitor->context, &walk->origin, &member, resource);
        else if (!sw_is_one_of(member.key, SW_TEXTS("status", "metadata", "nodeSelector",
                                                    "matchLabels", "tolerations")))
            find_templates(walk, &member);
    }
}

static void on_pod(const struct walk *walk, const struct sw_json *object)
{
    SW_AUTO_UNREF struct sw_pod *pod = /* not shared yet */
        (struct sw_pod *)sw_decode(SW_KIND_POD, object, walk->origin.namespace);

    if (pod && !sw_is_set(pod->meta.name)) {
        struct sw_arena *arena = sw_refcount_arena(pod);

        pod->meta.name = sw_arena_text(arena, walk->unique_name);
        pod->meta.key = sw_arena_printf(arena, "%s/%s", pod->meta.namespace, pod->meta.name);
    }
    visit_pod(walk, pod, SW_JSON_AT(object, "spec"));
}

static void on_object(const struct sw_json *object, const char *api_version, const char *kind,
                      void *context)
{
    struct walk *walk = context;

    /* These name GPU resources without asking for any. */
    if (sw_is_one_of(kind, SW_TEXTS("Node", "ResourceQuota", "LimitRange", "ConfigMap",
                                    "CustomResourceDefinition", "NodePool", "Queue", "PodGroup")))
        return;

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_json metadata = sw_json_get(object, "metadata");
    const char *name = sw_json_text(&metadata, "name");
    const char *namespace = sw_json_text(&metadata, "namespace");

    walk->origin.namespace = sw_is_set(namespace) ? namespace : walk->default_namespace;
    walk->origin.kind = kind;
    walk->origin.name = name;
    walk->unique_name = name;
    if (!sw_is_set(name)) {
        /* The API server would give each such object its own name, so none replaces another. */
        walk->nameless++;
        walk->origin.name = sw_json_text(&metadata, "generateName");
        walk->unique_name = sw_arena_printf(&scratch, "%s#%zu", walk->origin.name, walk->nameless);
    }

    if (sw_kind_find(api_version, kind) == SW_KIND_POD)
        on_pod(walk, object);
    else
        find_templates(walk, object);
}

bool sw_manifests_apply(const struct sw_cluster_state **cluster, const sw_manifest_files *files,
                        const char *namespace, int64_t now,
                        const struct sw_applied_visitor *visitor, struct sw_error *err)
{
    SW_CLEANUP(sw_manifest_objects_done)
    struct sw_manifest_objects found = {.namespace = namespace};
    struct walk walk = {
        .visitor = visitor, .cluster = cluster, .now = now, .default_namespace = namespace};

    SW_EACH (file, *files)
        if (!sw_manifest_visit(file->documents, add_referenced_object, &found, err))
            return sw_error_in_file(err, file->name);
    keep_existing_labels(*cluster, &found.objects[SW_KIND_NAMESPACE]);
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        sw_cluster_put_all(cluster, kind, &found.objects[kind], now);

    SW_EACH (file, *files) {
        walk.origin.file = file->name;
        if (!sw_manifest_visit(file->documents, on_object, &walk, err))
            return sw_error_in_file(err, file->name);
    }
    return true;
}
