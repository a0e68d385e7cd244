#include "shared/report/check.h"

#include "shared/codec/pod.h"
#include "shared/codec/templates.h"
#include "shared/policy/verdict.h"

#define NOT_JUDGED "not-judged"

struct checker {
    const struct sw_cluster *cluster;
    const char *default_namespace;
    int64_t now;
    struct json_object *items;
    bool denied;

    /* The object being read. */
    const char *file, *namespace;
    struct sw_workload owner;
};

static void add_context(const struct sw_json *object, const char *api_version,
                        const char *kind_name, void *context)
{
    enum sw_kind kind = sw_kind_find(api_version, kind_name);

    if (kind == SW_KIND_NAMESPACE ||
        (kind != SW_KIND_COUNT && sw_kinds[kind].use == SW_USE_IF_SERVED))
        sw_inventory_add(object, api_version, kind_name, context);
}

static struct json_object *add_item(const struct checker *checker, const struct sw_json *at,
                                    unsigned line, const char *verdict)
{
    struct json_object *item = sw_json_append(checker->items, sw_json_new_object());
    SW_AUTO_BUF struct sw_buf path = {0};

    sw_json_add_path(&path, at);
    sw_json_set_text(item, "file", checker->file);
    sw_json_set_int(item, "line", SW_MAX(line, 1));
    sw_json_set_text(item, "namespace", checker->namespace);
    sw_json_set_text(item, "kind", checker->owner.kind);
    sw_json_set_text(item, "name", checker->owner.name);
    sw_json_set_text(item, "path", sw_buf_text(&path));
    sw_json_set_text(item, "verdict", verdict);
    return sw_json_set_array(item, "findings");
}

static void add_finding(struct json_object *findings, const char *rule, const char *outcome,
                        const char *message, const char *fix)
{
    struct json_object *finding = sw_json_append(findings, sw_json_new_object());

    sw_json_set_text(finding, "rule", rule);
    sw_json_set_text(finding, "outcome", outcome);
    sw_json_set_text(finding, "message", message);
    sw_json_set_text(finding, "fix", fix);
}

/* The line of the container behind the hardest finding, else of the pod's spec. */
static unsigned line_at_fault(const struct sw_json *spec, const struct sw_verdict *verdict)
{
    SW_EACH (finding, verdict->findings) {
        for (const char *const *key =
                 SW_TEXTS("containers", "initContainers", "ephemeralContainers");
             *key; key++) {
            const struct sw_json list = sw_json_get(spec, *key);

            SW_JSON_ITEMS (container, &list)
                if (finding->outcome == verdict->outcome && *finding->container &&
                    sw_equal(sw_json_text(&container, "name"), finding->container))
                    return sw_json_line(&container);
        }
    }
    return sw_json_line(spec);
}

static void judge(struct checker *checker, const struct sw_pod *pod, const struct sw_json *spec)
{
    if (!pod || !pod->gpu)
        return;

    const struct sw_case c = sw_case_open(checker->cluster, pod, SW_STAGE_ADMISSION, checker->now);
    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_admit(&c);
    struct json_object *findings =
        add_item(checker, spec, line_at_fault(spec, &verdict), sw_outcome_name(verdict.outcome));

    SW_EACH (finding, verdict.findings)
        add_finding(findings, finding->rule, sw_outcome_name(finding->outcome), finding->message,
                    finding->fix);
    if (verdict.outcome == SW_OUTCOME_DENIED)
        checker->denied = true;
    else
        sw_cluster_put(&checker->cluster, SW_KIND_POD, pod, checker->now);
}

static void on_template(void *context, const struct sw_json *template, const struct sw_json *spec)
{
    struct checker *checker = context;
    SW_AUTO_UNREF const struct sw_pod *pod =
        sw_pod_template_decode(template, spec, checker->namespace, checker->owner);

    judge(checker, pod, spec);
}

static bool repeats_a_limit(const struct sw_json *request)
{
    const struct sw_json *list = request->parent;

    return list->key && sw_equal(list->key, "requests") &&
           json_object_object_get(json_object_object_get(list->parent->value, "limits"),
                                  request->key);
}

static void on_stray_request(void *context, const struct sw_json *request, const char *resource)
{
    static const char fix[] = "Check the pod that its controller makes: kubectl get pod NAME -o "
                              "yaml | sliceward check -f -";
    SW_AUTO_BUF struct sw_buf message = {0};

    if (repeats_a_limit(request))
        return;
    sw_buf_printf(&message, "cannot judge this request for %s, which is not in a pod template. %s",
                  resource, fix);
    add_finding(add_item(context, request, sw_json_line(request), NOT_JUDGED), NOT_JUDGED,
                NOT_JUDGED, message.data, fix);
}

static void check_object(const struct sw_json *object, const char *api_version, const char *kind,
                         void *context)
{
    struct checker *checker = context;

    /* These name GPU resources without asking for any. */
    if (sw_is_one_of(kind, SW_TEXTS("Node", "ResourceQuota", "LimitRange", "ConfigMap",
                                    "CustomResourceDefinition", "NodePool", "Queue", "PodGroup")))
        return;

    const struct sw_json metadata = sw_json_get(object, "metadata"),
                         spec = sw_json_get(object, "spec");
    const char *name = sw_json_text(&metadata, "name"),
               *namespace = sw_json_text(&metadata, "namespace");
    checker->namespace = *namespace ? namespace : checker->default_namespace;
    checker->owner =
        (struct sw_workload){kind, *name ? name : sw_json_text(&metadata, "generateName")};

    if (sw_kind_find(api_version, kind) == SW_KIND_POD) {
        SW_AUTO_UNREF const struct sw_pod *pod = sw_decode(SW_KIND_POD, object, checker->namespace);

        judge(checker, pod, &spec);
    } else {
        sw_templates_find(object,
                          &(struct sw_template_visitor){on_template, on_stray_request, checker});
    }
}

/* Applying a Namespace leaves alone the labels that it does not name. */
static void keep_existing_labels(const struct sw_cluster *cluster, const sw_objects *namespaces)
{
    SW_EACH (object, *namespaces) {
        struct sw_namespace *namespace = (struct sw_namespace *)*object; /* not shared yet */
        const struct sw_namespace *existing =
            sw_cluster_get(cluster, SW_KIND_NAMESPACE, namespace->meta.key);

        for (size_t i = 0; existing && i < existing->labels.count; i++) {
            const struct sw_label *label = &existing->labels.items[i];
            struct sw_arena *arena = sw_object_arena(namespace);

            if (!sw_labels_get(&namespace->labels, label->key))
                sw_labels_set(&namespace->labels, arena, sw_arena_text(arena, label->key),
                              sw_arena_text(arena, label->value));
        }
    }
}

struct json_object *sw_check(const struct sw_cluster *cluster, const sw_manifest_files *files,
                             const char *namespace, int64_t now, bool *denied, struct sw_error *err)
{
    SW_CLEANUP(sw_inventory_done) struct sw_inventory inventory = {.namespace = namespace};
    SW_AUTO_JSON struct json_object *result = sw_json_new_object();
    struct checker checker = {.cluster = sw_ref(cluster),
                              .default_namespace = namespace,
                              .now = now,
                              .items = sw_json_set_array(result, "items")};

    SW_EACH (file, *files)
        if (!sw_failed(err) && !sw_manifest_visit(file->documents, add_context, &inventory, err))
            sw_error_in_file(err, file->name);
    keep_existing_labels(cluster, &inventory.objects[SW_KIND_NAMESPACE]);
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        sw_cluster_put_all(&checker.cluster, kind, &inventory.objects[kind], now);

    SW_EACH (file, *files) {
        checker.file = file->name;
        if (!sw_failed(err) && !sw_manifest_visit(file->documents, check_object, &checker, err))
            sw_error_in_file(err, file->name);
    }
    sw_unref(checker.cluster);
    *denied = checker.denied;
    return sw_failed(err) ? NULL : SW_TAKE(result);
}

static void lay_out(const struct sw_json *result, struct sw_buf *out)
{
    const struct sw_json items = sw_json_get(result, "items");
    size_t total = 0, denied = 0, warned = 0, unjudged = 0;

    SW_JSON_ITEMS (item, &items) {
        const struct sw_json line = sw_json_get(&item, "line"),
                             findings = sw_json_get(&item, "findings");
        const char *verdict = sw_json_text(&item, "verdict"), *kind = sw_json_text(&item, "kind");

        total++;
        denied += sw_equal(verdict, sw_outcome_name(SW_OUTCOME_DENIED));
        warned += sw_equal(verdict, sw_outcome_name(SW_OUTCOME_WARNED));
        unjudged += sw_equal(verdict, NOT_JUDGED);
        sw_output_line(out, "%s:%s: %s: %s%s%s/%s", sw_json_text(&item, "file"),
                       sw_json_dump(line.value), verdict, kind, *kind ? " " : "",
                       sw_json_text(&item, "namespace"), sw_json_text(&item, "name"));
        SW_JSON_ITEMS (finding, &findings)
            sw_output_line(out, "    %s", sw_json_text(&finding, "message"));
    }
    if (total == 0)
        sw_output_line(out, "Nothing here asks for a GPU.");
    else
        sw_output_line(out, "%zu with GPUs: %zu denied, %zu with warnings, %zu not judged.", total,
                       denied, warned, unjudged);
}

const struct sw_layouts sw_check_layouts = {lay_out, NULL};
