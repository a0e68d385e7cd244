#include "shared/report/check.h"

#include "shared/policy/exempt_namespaces.h"
#include "shared/policy/manifest_pod.h"
#include "shared/policy/replacement.h"

#define NOT_JUDGED "not-judged"

/* A pod or a pod template in the input, or a GPU request that is outside any. */
struct item {
    struct sw_origin origin;
    unsigned line;
    const char *path;
    bool is_judged;
    enum sw_outcome outcome;
    SW_LIST(struct sw_finding) findings;
};

struct check {
    const struct sw_cluster_state *cluster;
    int64_t now;
    struct sw_arena *arena;
    struct sw_replacements replacements;

    SW_LIST(struct item) items;
    size_t judged[SW_OUTCOME_DENIED + 1]; /* how many items had each outcome */
    size_t not_judged;
    sw_texts missing_namespaces, exempt_namespaces;
};

static struct item *add_item(struct check *check, const struct sw_origin *origin,
                             const struct sw_json *at, unsigned line)
{
    struct item *item = SW_PUSH(check->arena, check->items);
    SW_AUTO_BUF struct sw_buf path = {0};

    sw_json_add_path(&path, at);
    item->origin.file = sw_arena_text(check->arena, origin->file);
    item->origin.namespace = sw_arena_text(check->arena, origin->namespace);
    item->origin.kind = sw_arena_text(check->arena, origin->kind);
    item->origin.name = sw_arena_text(check->arena, origin->name);
    item->line = SW_MAX(line, 1);
    item->path = sw_arena_text(check->arena, sw_buf_text(&path));
    return item;
}

/* Returns the line of the container that caused the verdict, or else that of the pod's spec. */
static unsigned line_at_fault(const struct sw_json *spec, const struct sw_verdict *verdict)
{
    static const char *const keys[] = {"containers", "initContainers", "ephemeralContainers"};

    SW_EACH (finding, verdict->findings) {
        if (finding->outcome != verdict->outcome || !sw_is_set(finding->container))
            continue;
        for (size_t i = 0; i < SW_COUNT(keys); i++) {
            SW_JSON_ITEMS (container, SW_JSON_AT(spec, keys[i]))
                if (sw_streq(sw_json_text(&container, "name"), finding->container))
                    return sw_json_line(&container);
        }
    }
    return sw_json_line(spec);
}

/* The API server sends us no pod of such a namespace, so no rule can deny it or warn about it. */
static void exempt(struct sw_verdict *verdict)
{
    size_t kept = 0;

    SW_EACH (finding, verdict->findings) {
        finding->outcome = SW_OUTCOME_EXEMPT;
        if (!sw_streq(finding->rule, SW_NO_CANDIDATES))
            verdict->findings.items[kept++] = *finding;
    }
    verdict->findings.count = kept;
    verdict->outcome = kept > 0 ? SW_OUTCOME_EXEMPT : SW_OUTCOME_CLEAN;
}

static void add_once(sw_texts *texts, const char *text, struct sw_arena *arena)
{
    if (!sw_texts_contain(texts, text))
        *SW_PUSH(arena, *texts) = text;
}

static void note_template(void *context, const struct sw_origin *origin, const struct sw_pod *pod,
                          const struct sw_json *spec)
{
    struct check *check = context;

    (void)origin;
    (void)spec;
    sw_replacements_add(&check->replacements, check->cluster, pod, check->now);
}

static void note_other_template(void *context, const struct sw_origin *origin)
{
    struct check *check = context;

    sw_replacements_add_without_gpus(&check->replacements, origin->namespace,
                                     (struct sw_workload){origin->kind, origin->name});
}

static void judge(void *context, const struct sw_origin *origin, const struct sw_pod *pod,
                  const struct sw_json *spec)
{
    struct check *check = context;
    const struct sw_policy_input input =
        sw_policy_input_of(check->cluster, pod, SW_STAGE_ADMISSION, check->now);
    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_manifest(&input);
    bool is_exempt = sw_webhooks_exempt(check->cluster, pod->meta.namespace);

    if (is_exempt)
        exempt(&verdict);

    struct item *item = add_item(check, origin, spec, line_at_fault(spec, &verdict));
    const char *namespace = item->origin.namespace;

    item->is_judged = true;
    item->outcome = verdict.outcome;
    SW_EACH (finding, verdict.findings)
        *SW_PUSH(check->arena, item->findings) =
            (struct sw_finding){.rule = finding->rule,
                                .outcome = finding->outcome,
                                .message = sw_arena_text(check->arena, finding->message),
                                .fix = sw_arena_text(check->arena, finding->fix)};
    check->judged[verdict.outcome]++;
    if (is_exempt)
        add_once(&check->exempt_namespaces, namespace, check->arena);
    if (!sw_cluster_get(check->cluster, SW_KIND_NAMESPACE, namespace))
        add_once(&check->missing_namespaces, namespace, check->arena);
    if (verdict.outcome != SW_OUTCOME_DENIED) {
        SW_AUTO_UNREF const struct sw_pod *admitted = sw_pod_within_cap(&input);

        sw_remove_replaced_pods(&check->cluster, admitted);
        sw_cluster_put(&check->cluster, SW_KIND_POD, admitted, check->now);
    }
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
    static const char fix[] = "Check the pod that its controller creates: kubectl get pod NAME -o "
                              "yaml | sliceward check -f -";
    struct check *check = context;

    if (repeats_a_limit(request))
        return;

    struct item *item = add_item(check, origin, request, sw_json_line(request));
    const char *message = sw_arena_printf(
        check->arena, "this request for %s is not in a pod template, so it cannot be judged. %s",
        resource, fix);
    *SW_PUSH(check->arena, item->findings) =
        (struct sw_finding){.rule = NOT_JUDGED, .message = message, .fix = fix};
    check->not_judged++;
}

static const char *outcome_name(const struct item *item, enum sw_outcome outcome)
{
    return item->is_judged ? sw_outcome_names[outcome] : NOT_JUDGED;
}

static void encode(const struct check *check, struct json_object *result)
{
    struct json_object *items = sw_json_set_array(result, "items");

    SW_EACH (item, check->items) {
        struct json_object *object = sw_json_append(items, sw_json_new_object());

        sw_json_set_text(object, "file", item->origin.file);
        sw_json_set_int(object, "line", item->line);
        sw_json_set_text(object, "namespace", item->origin.namespace);
        sw_json_set_text(object, "kind", item->origin.kind);
        sw_json_set_text(object, "name", item->origin.name);
        sw_json_set_text(object, "path", item->path);
        sw_json_set_text(object, "verdict", outcome_name(item, item->outcome));

        struct json_object *findings = sw_json_set_array(object, "findings");
        SW_EACH (finding, item->findings) {
            struct json_object *encoded = sw_json_append(findings, sw_json_new_object());

            sw_json_set_text(encoded, "rule", finding->rule);
            sw_json_set_text(encoded, "outcome", outcome_name(item, finding->outcome));
            sw_json_set_text(encoded, "message", finding->message);
            sw_json_set_text(encoded, "fix", finding->fix);
        }
    }
    sw_json_set_texts(result, "missingNamespaces", check->missing_namespaces);
    sw_json_set_texts(result, "exemptNamespaces", check->exempt_namespaces);
}

static void write_text(const struct check *check, struct sw_output *out)
{
    size_t total = check->items.count, audited = check->judged[SW_OUTCOME_AUDITED];

    SW_EACH (item, check->items) {
        const struct sw_origin *origin = &item->origin;

        sw_output_line(out, "%s:%u: %s: %s%s%s/%s", origin->file, item->line,
                       outcome_name(item, item->outcome), origin->kind,
                       sw_is_set(origin->kind) ? " " : "", origin->namespace, origin->name);
        SW_EACH (finding, item->findings)
            sw_output_line(out, "    %s", finding->message);
    }
    SW_EACH (name, check->missing_namespaces)
        sw_output_line(out,
                       "Namespace \"%s\" is not in the cluster or the input, so only its name was "
                       "used to decide whether it is production.",
                       *name);
    SW_EACH (name, check->exempt_namespaces)
        sw_output_line(out,
                       "Namespace \"%s\" is exempt from sliceward's webhooks, so its pods are "
                       "admitted without a review.",
                       *name);
    if (total == 0)
        sw_output_line(out, "Nothing in the input requests a GPU.");
    else
        sw_output_line(out,
                       "Checked %zu GPU workload%s: %zu denied, %zu with warnings, %zu not judged.",
                       total, sw_plural(total), check->judged[SW_OUTCOME_DENIED],
                       check->judged[SW_OUTCOME_WARNED], check->not_judged);
    if (audited > 0)
        sw_output_line(out, "%zu of them would break a rule that is in audit mode.", audited);
}

bool sw_check(const struct sw_cluster_state *cluster, const sw_manifest_files *files,
              const char *namespace, int64_t now, struct sw_output *out, struct sw_error *err)
{
    struct check check = {.cluster = sw_ref(cluster), .now = now, .arena = &out->arena};
    const struct sw_applied_visitor noting = {
        .pod = note_template, .other_template = note_other_template, .context = &check};
    const struct sw_applied_visitor judging = {
        .pod = judge, .stray_request = on_stray_request, .context = &check};
    bool succeeded = sw_manifests_apply(&check.cluster, files, namespace, now, &noting, err);

    if (succeeded) {
        sw_replacements_release(&check.replacements, &check.cluster, now);
        succeeded = sw_manifests_apply(&check.cluster, files, namespace, now, &judging, err);
    }
    if (succeeded) {
        out->found_fault = check.judged[SW_OUTCOME_DENIED] > 0;
        encode(&check, sw_output_json(out));
        write_text(&check, out);
    }
    sw_replacements_done(&check.replacements);
    sw_unref(check.cluster);
    return succeeded;
}
