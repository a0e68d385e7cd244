#include "shared/codec/applied.h"

#include "shared/codec/pod.h"
#include "shared/codec/templates.h"

struct walk {
    const struct sw_applied_visitor *visitor;
    const char *default_namespace;
    size_t nameless; /* how many objects so far had no name */

    /* The object being read. */
    struct sw_origin origin;
    const char *unique_name;
};

static void add_namespace_or_claim(const struct sw_json *object, const char *api_version,
                                   const char *kind_name, void *context)
{
    enum sw_kind kind = sw_kind_find(api_version, kind_name);

    if (kind == SW_KIND_NAMESPACE ||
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

        sw_labels_set(&namespace->labels, sw_refcount_arena(namespace),
                      "kubernetes.io/metadata.name", namespace->meta.name);
        for (size_t i = 0; existing && i < existing->labels.count; i++) {
            const struct sw_label *label = &existing->labels.items[i];
            struct sw_arena *arena = sw_refcount_arena(namespace);

            if (!sw_labels_get(&namespace->labels, label->key))
                sw_labels_set(&namespace->labels, arena, sw_arena_text(arena, label->key),
                              sw_arena_text(arena, label->value));
        }
    }
}

static void visit_pod(const struct walk *walk, const struct sw_pod *pod, const struct sw_json *spec)
{
    if (pod && pod->gpu)
        walk->visitor->pod(walk->visitor->context, &walk->origin, pod, spec);
}

static void on_template(void *context, const struct sw_json *template, const struct sw_json *spec)
{
    const struct walk *walk = context;
    SW_AUTO_UNREF const struct sw_pod *pod =
        sw_pod_template_decode(template, spec, walk->origin.namespace,
                               (struct sw_workload){walk->origin.kind, walk->unique_name});

    visit_pod(walk, pod, spec);
}

static void on_stray_request(void *context, const struct sw_json *request, const char *resource)
{
    const struct walk *walk = context;

    if (walk->visitor->stray_request)
        walk->visitor->stray_request(walk->visitor->context, &walk->origin, request, resource);
}

static void on_pod(const struct walk *walk, const struct sw_json *object)
{
    const struct sw_json spec = sw_json_get(object, "spec");
    SW_AUTO_UNREF struct sw_pod *pod = /* not shared yet */
        (struct sw_pod *)sw_decode(SW_KIND_POD, object, walk->origin.namespace);

    if (pod && !sw_is_set(pod->meta.name)) {
        struct sw_arena *arena = sw_refcount_arena(pod);

        pod->meta.name = sw_arena_text(arena, walk->unique_name);
        pod->meta.key = sw_arena_printf(arena, "%s/%s", pod->meta.namespace, pod->meta.name);
    }
    visit_pod(walk, pod, &spec);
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
        sw_templates_find(object,
                          &(struct sw_template_visitor){on_template, on_stray_request, walk});
}

bool sw_manifests_apply(const struct sw_cluster_state **cluster, const sw_manifest_files *files,
                        const char *namespace, int64_t now,
                        const struct sw_applied_visitor *visitor, struct sw_error *err)
{
    SW_CLEANUP(sw_manifest_objects_done)
    struct sw_manifest_objects found = {.namespace = namespace};
    struct walk walk = {.visitor = visitor, .default_namespace = namespace};

    SW_EACH (file, *files)
        if (!sw_manifest_visit(file->documents, add_namespace_or_claim, &found, err))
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
