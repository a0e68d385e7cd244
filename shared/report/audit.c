#include "shared/report/audit.h"

#include "shared/base/map.h"
#include "shared/base/time_text.h"
#include "shared/codec/kinds.h"
#include "shared/policy/cap_tally.h"
#include "shared/policy/pool_labels.h"
#include "shared/policy/production.h"
#include "shared/policy/verdict.h"

struct exemption_use {
    const struct sw_exemption *exemption;
    bool has_expired;
    sw_texts pods;
};

struct audit {
    const struct sw_cluster_state *cluster;
    const char *namespace;
    int64_t now;
    struct sw_arena *arena;
    struct sw_cap_tally tally;

    sw_violations violations;
    struct sw_map violations_by_key;
    struct sw_label_set nodes_by_violation;
    SW_LIST(struct exemption_use) exemptions; /* one for each of the config's */
    sw_texts opted_out_namespaces, missing_objects;
    struct sw_map missing_seen;
    struct sw_unmarked unmarked;
};

static bool is_audited(const struct audit *audit, const char *namespace)
{
    return !audit->namespace || sw_streq(namespace, audit->namespace);
}

static void add_violation(struct audit *audit, const struct sw_pod *pod,
                          const struct sw_finding *finding)
{
    const struct sw_workload workload = pod->gpu->workload;
    const char *key = sw_arena_printf(audit->arena, "%s/%s/%s/%s", pod->meta.namespace,
                                      workload.kind, workload.name, finding->rule);
    struct sw_violation *violation = sw_map_get(&audit->violations_by_key, key);

    if (!violation) {
        violation = SW_NEW(audit->arena, struct sw_violation, 1);
        *violation = (struct sw_violation){pod->meta.namespace, workload, .finding = *finding};
        violation->finding.message = sw_arena_text(audit->arena, finding->message);
        violation->finding.fix = sw_arena_text(audit->arena, finding->fix);
        sw_map_set(&audit->violations_by_key, audit->arena, key, violation);
        *SW_PUSH(audit->arena, audit->violations) = violation;
    }
    *SW_PUSH(audit->arena, violation->pods) = pod->meta.name;
    if (!sw_label_set_has(&audit->nodes_by_violation, key, pod->node_name)) {
        sw_label_set_add(&audit->nodes_by_violation, audit->arena, key, pod->node_name);
        *SW_PUSH(audit->arena, violation->nodes) = pod->node_name;
    }
}

static void add_exempt_pod(const struct audit *audit, const struct sw_pod *pod, const char *rule)
{
    const struct sw_exemption *exemption =
        sw_settings_exemption(audit->cluster->settings, pod->meta.namespace, rule, audit->now);
    sw_texts *pods =
        &audit->exemptions.items[exemption - audit->cluster->settings->exemptions.items].pods;

    /* One exemption may cover several of the pod's findings. */
    if (pods->count == 0 || pods->items[pods->count - 1] != pod->meta.key)
        *SW_PUSH(audit->arena, *pods) = pod->meta.key;
}

/* A snapshot may lack an object that a verdict depends on. Unless we say so, the result would look
 * clean. */
static void note_if_missing(struct audit *audit, enum sw_kind kind, const char *key)
{
    if (sw_cluster_get(audit->cluster, kind, key))
        return;

    const char *name = sw_arena_printf(audit->arena, "%s %s", sw_kinds[kind].name, key);
    if (sw_map_add_key(&audit->missing_seen, audit->arena, name))
        *SW_PUSH(audit->arena, audit->missing_objects) = name;
}

static void audit_pod(struct audit *audit, const struct sw_pod *pod)
{
    const struct sw_node_info *node = sw_cluster_node(audit->cluster, pod->node_name);
    const struct sw_policy_input input = sw_cap_tally_input(&audit->tally, pod, SW_STAGE_EXISTING);
    SW_AUTO_VERDICT struct sw_verdict verdict =
        sw_verdict_place(&input, node ? node : &sw_node_unseen);

    note_if_missing(audit, SW_KIND_NAMESPACE, pod->meta.namespace);
    note_if_missing(audit, SW_KIND_NODE, pod->node_name);
    SW_EACH (use, pod->gpu->claims)
        note_if_missing(audit, use->kind, use->key);
    SW_EACH (finding, verdict.findings) {
        if (finding->outcome == SW_OUTCOME_EXEMPT)
            add_exempt_pod(audit, pod, finding->rule);
        else
            add_violation(audit, pod, finding);
    }
}

static void audit_pods(struct audit *audit)
{
    const struct sw_pod *pod;
    sw_texts keys = {0};

    audit->tally =
        (struct sw_cap_tally){.cluster = audit->cluster, .now = audit->now, .arena = audit->arena};
    SW_EACH (exemption, audit->cluster->settings->exemptions)
        *SW_PUSH(audit->arena, audit->exemptions) = (struct exemption_use){
            exemption, .has_expired = sw_exemption_has_expired(exemption, audit->now)};
    SW_COW_EACH (pod, audit->cluster->placed_pods)
        if (is_audited(audit, pod->meta.namespace))
            *SW_PUSH(audit->arena, keys) = pod->meta.key;
    sw_texts_sort(&keys);
    SW_EACH (key, keys)
        audit_pod(audit, sw_cluster_get(audit->cluster, SW_KIND_POD, *key));
}

sw_violations sw_violations_of(const struct sw_cluster_state *cluster, int64_t now,
                               struct sw_arena *arena)
{
    struct audit audit = {cluster, NULL, now, .arena = arena};

    audit_pods(&audit);
    return audit.violations;
}

static void find_uncovered(struct audit *audit)
{
    const struct sw_cluster_state *cluster = audit->cluster;
    const struct sw_meta *namespace;

    SW_COW_EACH (namespace, cluster->objects[SW_KIND_NAMESPACE])
        if (is_audited(audit, namespace->name) &&
            sw_opted_out_of_production(cluster, namespace->name))
            *SW_PUSH(audit->arena, audit->opted_out_namespaces) = namespace->name;
    sw_texts_sort(&audit->opted_out_namespaces);
    audit->unmarked = sw_unmarked_of(cluster, audit->arena);
}

static void write_violations(const struct audit *audit, struct sw_output *out)
{
    struct sw_table table = {.arena = &out->arena};

#define COLUMN(key, title, cell) SW_COLUMN(&table, audit->violations, key, title, cell)
    COLUMN("namespace", "NAMESPACE", SW_TEXT_CELL((*row)->namespace));
    COLUMN("kind", "KIND", SW_TEXT_CELL((*row)->workload.kind));
    COLUMN("name", "NAME", SW_TEXT_CELL((*row)->workload.name));
    COLUMN("rule", "RULE", SW_TEXT_CELL((*row)->finding.rule));
    COLUMN("mode", "MODE", SW_TEXT_CELL(sw_mode_names[(*row)->finding.mode]));
    COLUMN("nodes", "NODES", SW_LIST_CELL((*row)->nodes));
    COLUMN("pods", "PODS", SW_LIST_CELL((*row)->pods));
    COLUMN("message", NULL, SW_TEXT_CELL((*row)->finding.message));
    COLUMN("fix", NULL, SW_TEXT_CELL((*row)->finding.fix));
#undef COLUMN
    sw_output_table(out, "items", &table);

    if (audit->violations.count == 0)
        sw_output_line(out, "No running pod breaks a rule.");
    SW_EACH (item, audit->violations) {
        const struct sw_violation *violation = *item;

        sw_output_gap(out);
        sw_output_line(out, "%s %s/%s", violation->workload.kind, violation->namespace,
                       violation->workload.name);
        sw_output_line(out, "    %s", violation->finding.message);
    }
}

static struct sw_cell time_cell(int64_t time, struct sw_arena *arena)
{
    return SW_CELL_IF(time != 0, SW_TEXT_CELL(sw_arena_text(arena, sw_time_format(time).text)));
}

static void write_exemptions(const struct audit *audit, struct sw_output *out)
{
    struct sw_table table = {.arena = &out->arena};

#define COLUMN(key, title, cell) SW_COLUMN(&table, audit->exemptions, key, title, cell)
    COLUMN("namespace", "NAMESPACE", SW_TEXT_CELL(row->exemption->pattern));
    COLUMN("rule", "RULE", SW_TEXT_CELL(row->exemption->rule));
    COLUMN("expires", "EXPIRES", time_cell(row->exemption->expires, &out->arena));
    COLUMN("expired", "EXPIRED", SW_BOOL_CELL(row->has_expired));
    COLUMN("pods", "PODS", SW_LIST_CELL(row->pods));
    COLUMN("reason", "REASON", SW_TEXT_CELL(row->exemption->reason));
#undef COLUMN
    if (audit->exemptions.count > 0)
        sw_buf_add(&out->text, "\nExemptions:\n");
    sw_output_table(out, "exemptions", &table);
}

static void write_names(struct sw_output *out, const char *key, sw_texts names, const char *heading)
{
    sw_json_set_texts(sw_output_json(out), key, names);
    if (names.count > 0)
        sw_buf_printf(&out->text, "\n%s\n", heading);
    SW_EACH (name, names)
        sw_output_line(out, "    %s", *name);
}

/* A violation fails the audit in every mode. A running pod has no file. */
static void write_for_ci(const struct audit *audit, struct sw_ci_report *report)
{
    struct sw_arena *arena = audit->arena;

    report->command = "audit";
    SW_EACH (item, audit->violations) {
        const struct sw_violation *violation = *item;
        struct sw_ci_subject *subject = SW_PUSH(arena, report->subjects);

        subject->name = sw_arena_printf(arena, "%s %s/%s", violation->workload.kind,
                                        violation->namespace, violation->workload.name);
        subject->path = violation->finding.rule;
        *SW_PUSH(arena, subject->messages) = (struct sw_ci_message){
            SW_CI_FAILURE, violation->finding.rule, violation->finding.message};
    }
    if (audit->violations.count == 0)
        SW_PUSH(arena, report->subjects)->name = "No running pod breaks a rule";
    SW_EACH (name, audit->missing_objects) {
        struct sw_ci_subject *subject = SW_PUSH(arena, report->subjects);

        subject->name = *name;
        *SW_PUSH(arena, subject->messages) = (struct sw_ci_message){
            SW_CI_SKIPPED, "missing-object",
            "pods refer to it, but it was not found, so a violation may have been missed"};
    }
}

void sw_audit(const struct sw_cluster_state *cluster, const char *namespace, int64_t now,
              struct sw_output *out)
{
    struct audit audit = {cluster, namespace, now, .arena = &out->arena};

    audit_pods(&audit);
    find_uncovered(&audit);

    out->found_fault = audit.violations.count > 0;
    write_violations(&audit, out);
    write_for_ci(&audit, &out->ci);
    write_exemptions(&audit, out);
    write_names(out, "optedOutNamespaces", audit.opted_out_namespaces,
                "These namespaces opted out of production with " SW_LABEL_PRODUCTION "=false:");
    write_names(
        out, "unmarkedSharedNodes", audit.unmarked.nodes,
        "No label of these nodes tells an autoscaler that they are shared. Declare their pool:");
    write_names(
        out, "unmarkedSharedPools", audit.unmarked.pools,
        "Steering cannot exclude these shared pools. Give each a label that no other pool has:");
    write_names(
        out, "missingObjects", audit.missing_objects,
        "Pods refer to these objects, which were not found, so a violation may have been missed:");
}
