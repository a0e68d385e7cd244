#include "shared/report/check.h"

#include "shared/policy/exempt_namespaces.h"
#include "shared/policy/manifest_pod.h"
#include "shared/policy/replacement.h"
#include "shared/report/check_result.h"

struct check {
    const struct sw_cluster_state *cluster;
    int64_t now;
    struct sw_arena *arena;
    struct sw_replacements replacements;
    struct sw_cap_tally tally;
    struct sw_map namespaces_seen;
    struct sw_check_result result;
};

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

    /* Applying the input's other objects may have copied the state. */
    check->tally.cluster = check->cluster;

    const struct sw_policy_input input = sw_cap_tally_input(&check->tally, pod, SW_STAGE_ADMISSION);
    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_manifest(&input);
    bool is_exempt = sw_webhooks_exempt(check->cluster, pod->meta.namespace);

    if (is_exempt)
        exempt(&verdict);

    const char *namespace =
        sw_check_result_add_verdict(&check->result, origin, spec, &verdict, check->arena)
            ->origin.namespace;
    if (sw_map_add_key(&check->namespaces_seen, check->arena, namespace)) {
        if (is_exempt)
            *SW_PUSH(check->arena, check->result.exempt_namespaces) = namespace;
        if (!sw_cluster_get(check->cluster, SW_KIND_NAMESPACE, namespace))
            *SW_PUSH(check->arena, check->result.missing_namespaces) = namespace;
    }
    if (verdict.outcome != SW_OUTCOME_DENIED) {
        SW_AUTO_UNREF const struct sw_pod *admitted = sw_pod_within_cap(&input);

        sw_remove_replaced_pods(&check->replacements, &check->tally, &check->cluster, admitted);
        sw_cap_tally_put(&check->tally, &check->cluster, admitted);
    }
}

static void on_stray_request(void *context, const struct sw_origin *origin,
                             const struct sw_stray_request *request)
{
    struct check *check = context;

    sw_check_result_add_stray(&check->result, origin, request, check->arena);
}

static void on_error(void *context, const char *file, const struct sw_error *err)
{
    struct check *check = context;

    sw_check_result_add_error(&check->result, file, err, check->arena);
}

void sw_check(const struct sw_cluster_state *cluster, const sw_manifest_files *files,
              const char *namespace, int64_t now, struct sw_output *out)
{
    struct check check = {.cluster = sw_ref(cluster),
                          .now = now,
                          .arena = &out->arena,
                          .tally = {.now = now, .arena = &out->arena}};
    const struct sw_applied_visitor noting = {
        .pod = note_template, .other_template = note_other_template, .context = &check};
    const struct sw_applied_visitor judging = {
        .pod = judge, .stray_request = on_stray_request, .error = on_error, .context = &check};

    sw_manifests_apply(&check.cluster, files, namespace, now, &noting, &(struct sw_error){0});
    sw_replacements_release(&check.replacements, &check.cluster, now);
    sw_manifests_visit_pods(&check.cluster, files, namespace, now, &judging, &(struct sw_error){0});
    sw_check_result_write(&check.result, out);
    sw_replacements_done(&check.replacements);
    sw_unref(check.cluster);
}
