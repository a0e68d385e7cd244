#include "shared/codec/applied.h"

#include "shared/codec/fields.h"
#include "shared/codec/kserve.h"
#include "shared/codec/pod.h"
#include "shared/policy/manifest_pod.h"

/* A file of other data, such as a long list of numbers, would have an error for each value. */
enum {
    MAX_ERRORS_IN_FILE = 20
};

struct walk {
    const struct sw_applied_visitor *visitor;
    const struct sw_cluster_state *const *cluster; /* the visitor may change it */
    int64_t now;
    const char *default_namespace;
    size_t nameless; /* how many objects so far had no name */
    struct sw_error *first_error;
    size_t errors_in_file;

    /* The object being read. */
    struct sw_origin origin;
    const char *unique_name;
    bool is_built_in;
    struct sw_templates_read templates;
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

static bool lists_extended_resource(const struct sw_json *resources)
{
    SW_JSON_MEMBERS (resource, resources)
        if (strchr(resource.key, '/'))
            return true;
    return false;
}

static bool asks_for_extended_resource(const struct sw_json *spec)
{
    const struct sw_json *lenient = SW_JSON_LENIENT(spec->value);

    for (const char *const *key = SW_TEXTS("containers", "initContainers"); *key; key++) {
        SW_JSON_ITEMS (container, SW_JSON_AT(lenient, *key)) {
            const struct sw_json resources = sw_json_get(&container, "resources");

            if (lists_extended_resource(SW_JSON_AT(&resources, "limits")) ||
                lists_extended_resource(SW_JSON_AT(&resources, "requests")))
                return true;
        }
    }
    return false;
}

static void visit_pod(const struct walk *walk, const struct sw_pod *pod, const struct sw_json *spec)
{
    if (pod && !pod->gpu && walk->visitor->extended_pod && asks_for_extended_resource(spec))
        walk->visitor->extended_pod(walk->visitor->context, &walk->origin, spec);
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

/* The API server validates the templates of its own kinds, so an error there is the object's. In
 * another kind, what does not read as a pod may be a pattern, or have placeholders in it. */
static void read_template(struct walk *walk, const struct sw_json *at)
{
    /* The template holds the pod's metadata, or is the spec itself if that is inline. */
    const struct sw_json *template = at->key && sw_streq(at->key, "spec") ? at->parent : at;
    SW_AUTO_UNREF const struct sw_pod *pod =
        sw_pod_template_decode(template, at, walk->origin.namespace,
                               (struct sw_workload){walk->origin.kind, walk->unique_name});

    if (!pod) {
        if (!walk->is_built_in)
            *at->err = (struct sw_error){0};
        return;
    }
    sw_templates_read_add(&walk->templates, at, pod);
    visit_pod(walk, pod, at);
    if (!pod->gpu && walk->visitor->other_template)
        walk->visitor->other_template(walk->visitor->context, &walk->origin);
}

/* Finds the pods that any kind of object would make, by their structure. */
static void find_templates(struct walk *walk, const struct sw_json *at)
{
    if (sw_json_is(at, json_type_array))
        SW_JSON_ITEMS (item, at)
            find_templates(walk, &item);
    if (!sw_json_is(at, json_type_object) || sw_failed(at->err))
        return;

    bool is_spec = is_pod_spec(at);
    if (is_spec)
        read_template(walk, at);
    SW_JSON_MEMBERS (member, at) {
        bool is_part_of_pod =
            is_spec && sw_is_one_of(member.key, SW_TEXTS("containers", "initContainers",
                                                         "ephemeralContainers", "affinity"));

        if (!is_part_of_pod && !sw_is_one_of(member.key, SW_TEXTS("status", "metadata")))
            find_templates(walk, &member);
    }
}

static void on_pod(struct walk *walk, const struct sw_json *object)
{
    SW_AUTO_UNREF struct sw_pod *pod = /* not shared yet */
        (struct sw_pod *)sw_decode(SW_KIND_POD, object, walk->origin.namespace);

    if (pod && !sw_is_set(pod->meta.name)) {
        struct sw_arena *arena = sw_refcount_arena(pod);

        pod->meta.name = sw_arena_text(arena, walk->unique_name);
        pod->meta.key = sw_arena_printf(arena, "%s/%s", pod->meta.namespace, pod->meta.name);
    }
    if (pod)
        sw_templates_read_add(&walk->templates, SW_JSON_AT(object, "spec"), pod);
    visit_pod(walk, pod, SW_JSON_AT(object, "spec"));
}

static bool is_built_in_workload(const char *api_version, const char *kind)
{
    return (sw_is_one_of(api_version, SW_TEXTS("", "v1")) ||
            sw_startswith_one_of(api_version, SW_TEXTS("apps/", "batch/"))) &&
           sw_is_one_of(kind, SW_TEXTS("Pod", "PodTemplate", "ReplicationController", "ReplicaSet",
                                       "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"));
}

/* Schemas and these policies describe other objects, so what looks like a pod in them is never
 * created. NVIDIA's ClusterPolicy configures the GPU Operator. */
static bool describes_objects(const char *api_version, const char *kind)
{
    static const char *const policy_groups[] = {"admissionregistration.k8s.io/", "kyverno.io/",
                                                "gatekeeper.sh/", "kubewarden.io/",
                                                "jspolicy.com/"};

    for (size_t i = 0; i < SW_COUNT(policy_groups); i++) {
        const char *found = strstr(api_version, policy_groups[i]);

        if (found && (found == api_version || found[-1] == '.'))
            return true;
    }
    return sw_streq(kind, "CustomResourceDefinition") ||
           (sw_streq(kind, "ClusterPolicy") && sw_startswith(api_version, "nvidia.com/"));
}

static void on_stray_request(const struct sw_stray_request *request, const void *context)
{
    const struct walk *walk = context;

    walk->visitor->stray_request(walk->visitor->context, &walk->origin, request);
}

static void report_stray_requests(const struct walk *walk, const struct sw_json *object,
                                  const char *api_version)
{
    const struct sw_applied_visitor *visitor = walk->visitor;

    if (visitor->stray_request && !sw_failed(object->err))
        sw_stray_requests_find(object, api_version, walk->origin.kind, &walk->templates,
                               on_stray_request, walk);
}

static void on_error(const struct sw_error *cause, void *context)
{
    struct walk *walk = context;
    struct sw_error err = *cause;

    if (++walk->errors_in_file > MAX_ERRORS_IN_FILE)
        return;
    if (walk->visitor->error)
        walk->visitor->error(walk->visitor->context, walk->origin.file, &err);
    if (err.line > 0)
        sw_error_in_file(&err, walk->origin.file);
    if (!sw_failed(walk->first_error))
        *walk->first_error = err;
}

/* The second pass over the objects meets the same errors, and reports them in order. */
static void pass_over_error(const struct sw_error *err, void *context)
{
    (void)err;
    (void)context;
}

static void on_object(const struct sw_json *object, const char *api_version, const char *kind,
                      void *context)
{
    struct walk *walk = context;
    SW_CLEANUP(sw_manifest_objects_done) struct sw_manifest_objects unused = {0};

    add_referenced_object(object, api_version, kind, &unused); /* for its errors */
    if (sw_failed(object->err) || describes_objects(api_version, kind))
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

    if (sw_failed(object->err))
        return;

    SW_AUTO_JSON struct json_object *expanded = sw_kserve_expand(object->value, api_version, kind);
    const struct sw_json root = sw_json_root(expanded ? expanded : object->value, object->err);

    walk->is_built_in = is_built_in_workload(api_version, kind);
    walk->templates = (struct sw_templates_read){.arena = &scratch};
    if (sw_kind_find(api_version, kind) == SW_KIND_POD)
        on_pod(walk, &root);
    else if (!sw_endswith(kind, "Policy")) /* it may hold a mere pattern, which is only reported */
        find_templates(walk, &root);
    report_stray_requests(walk, &root, api_version);
    walk->templates = (struct sw_templates_read){0};
}

bool sw_manifests_visit_pods(const struct sw_cluster_state *const *cluster,
                             const sw_manifest_files *files, const char *namespace, int64_t now,
                             const struct sw_applied_visitor *visitor, struct sw_error *err)
{
    struct walk walk = {.visitor = visitor,
                        .cluster = cluster,
                        .now = now,
                        .default_namespace = namespace,
                        .first_error = err};

    SW_EACH (file, *files) {
        walk.origin.file = file->name;
        walk.errors_in_file = 0;
        if (file->error)
            on_error(file->error, &walk);
        sw_manifest_visit_all(&file->contents, on_object, on_error, &walk);
    }
    return !sw_failed(err);
}

bool sw_manifests_apply(const struct sw_cluster_state **cluster, const sw_manifest_files *files,
                        const char *namespace, int64_t now,
                        const struct sw_applied_visitor *visitor, struct sw_error *err)
{
    SW_CLEANUP(sw_manifest_objects_done)
    struct sw_manifest_objects found = {.namespace = namespace};

    SW_EACH (file, *files)
        sw_manifest_visit_all(&file->contents, add_referenced_object, pass_over_error, &found);
    keep_existing_labels(*cluster, &found.objects[SW_KIND_NAMESPACE]);
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        sw_cluster_put_all(cluster, kind, &found.objects[kind], now);
    return sw_manifests_visit_pods(cluster, files, namespace, now, visitor, err);
}
