#include "shared/report/check.h"

#include "shared/policy/verdict.h"

#define NOT_JUDGED "not-judged"

struct checker {
    const struct sw_cluster_state *cluster;
    int64_t now;
    struct json_object *items;
    struct sw_arena arena;
    sw_texts missing_namespaces;
    bool denied;
};

static struct json_object *add_item(const struct checker *checker, const struct sw_origin *origin,
                                    const struct sw_json *at, unsigned line, const char *verdict)
{
    struct json_object *item = sw_json_append(checker->items, sw_json_new_object());
    SW_AUTO_BUF struct sw_buf path = {0};

    sw_json_add_path(&path, at);
    sw_json_set_text(item, "file", origin->file);
    sw_json_set_int(item, "line", SW_MAX(line, 1));
    sw_json_set_text(item, "namespace", origin->namespace);
    sw_json_set_text(item, "kind", origin->kind);
    sw_json_set_text(item, "name", origin->name);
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
                    sw_streq(sw_json_text(&container, "name"), finding->container))
                    return sw_json_line(&container);
        }
    }
    return sw_json_line(spec);
}

static void judge(void *context, const struct sw_origin *origin, const struct sw_pod *pod,
                  const struct sw_json *spec)
{
    struct checker *checker = context;
    const struct sw_policy_input input =
        sw_policy_input_of(checker->cluster, pod, SW_STAGE_ADMISSION, checker->now);
    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_admit(&input);
    struct json_object *findings = add_item(checker, origin, spec, line_at_fault(spec, &verdict),
                                            sw_outcome_name(verdict.outcome));

    SW_EACH (finding, verdict.findings)
        add_finding(findings, finding->rule, sw_outcome_name(finding->outcome), finding->message,
                    finding->fix);
    if (!sw_cluster_get(checker->cluster, SW_KIND_NAMESPACE, origin->namespace) &&
        !sw_texts_contain(&checker->missing_namespaces, origin->namespace))
        *SW_PUSH(&checker->arena, checker->missing_namespaces) =
            sw_arena_text(&checker->arena, origin->namespace);
    if (verdict.outcome == SW_OUTCOME_DENIED)
        checker->denied = true;
    else
        sw_cluster_put(&checker->cluster, SW_KIND_POD, pod, checker->now);
}

static bool repeats_a_limit(const struct sw_json *request)
{
    const struct sw_json *list = request->parent;

    return list->key && sw_streq(list->key, "requests") &&
           json_object_object_get(json_object_object_get(list->parent->value, "limits"),
                                  request->key);
}

static void on_stray_request(void *context, const struct sw_origin *origin,
                             const struct sw_json *request, const char *resource)
{
    static const char fix[] = "Check the pod that its controller makes: kubectl get pod NAME -o "
                              "yaml | sliceward check -f -";
    SW_AUTO_BUF struct sw_buf message = {0};

    if (repeats_a_limit(request))
        return;
    sw_buf_printf(&message, "cannot judge this request for %s, which is not in a pod template. %s",
                  resource, fix);
    add_finding(add_item(context, origin, request, sw_json_line(request), NOT_JUDGED), NOT_JUDGED,
                NOT_JUDGED, message.data, fix);
}

struct json_object *sw_check(const struct sw_cluster_state *cluster, const sw_manifest_files *files,
                             const char *namespace, int64_t now, bool *denied, struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *result = sw_json_new_object();
    struct checker checker = {
        .cluster = sw_ref(cluster), .now = now, .items = sw_json_set_array(result, "items")};
    bool ok =
        sw_manifests_apply(&checker.cluster, files, namespace, now,
                           &(struct sw_applied_visitor){judge, on_stray_request, &checker}, err);

    struct json_object *missing = sw_json_set_array(result, "missingNamespaces");
    SW_EACH (name, checker.missing_namespaces)
        sw_json_append(missing, sw_json_new_text(*name));
    sw_arena_done(&checker.arena);
    sw_unref(checker.cluster);
    *denied = checker.denied;
    return ok ? SW_TAKE(result) : NULL;
}

static void lay_out(const struct sw_json *result, struct sw_buf *out)
{
    const struct sw_json items = sw_json_get(result, "items"),
                         missing = sw_json_get(result, "missingNamespaces");
    size_t total = 0, denied = 0, warned = 0, audited = 0, unjudged = 0;

    SW_JSON_ITEMS (item, &items) {
        const struct sw_json line = sw_json_get(&item, "line"),
                             findings = sw_json_get(&item, "findings");
        const char *verdict = sw_json_text(&item, "verdict"), *kind = sw_json_text(&item, "kind");

        total++;
        denied += sw_streq(verdict, sw_outcome_name(SW_OUTCOME_DENIED));
        warned += sw_streq(verdict, sw_outcome_name(SW_OUTCOME_WARNED));
        audited += sw_streq(verdict, sw_outcome_name(SW_OUTCOME_AUDITED));
        unjudged += sw_streq(verdict, NOT_JUDGED);
        sw_output_line(out, "%s:%s: %s: %s%s%s/%s", sw_json_text(&item, "file"),
                       sw_json_dump(line.value), verdict, kind, *kind ? " " : "",
                       sw_json_text(&item, "namespace"), sw_json_text(&item, "name"));
        SW_JSON_ITEMS (finding, &findings)
            sw_output_line(out, "    %s", sw_json_text(&finding, "message"));
    }
    SW_JSON_ITEMS (name, &missing)
        sw_output_line(out,
                       "Namespace \"%s\" is in neither the cluster nor the input, so only its name "
                       "says whether it is production.",
                       sw_json_as_text(&name));
    if (total == 0)
        sw_output_line(out, "Nothing here asks for a GPU.");
    else
        sw_output_line(out, "%zu with GPUs: %zu denied, %zu with warnings, %zu not judged.", total,
                       denied, warned, unjudged);
    if (audited > 0)
        sw_output_line(out, "%zu would break a rule that this config only audits.", audited);
}

const struct sw_layouts sw_check_layouts = {lay_out, NULL};
