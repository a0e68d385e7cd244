#include "shared/report/audit.h"

#include "shared/base/map.h"
#include "shared/base/time_text.h"
#include "shared/codec/kinds.h"
#include "shared/policy/production.h"
#include "shared/policy/steering.h"
#include "shared/policy/verdict.h"
#include "shared/report/columns.h"

struct auditor {
    const struct sw_cluster_state *cluster;
    const char *namespace;
    int64_t now;
    struct sw_arena *arena;
    struct json_object *result, *items, *exemptions;
    struct sw_map items_by_key;
};

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(const struct sw_meta *const *)a)->key,
                  (*(const struct sw_meta *const *)b)->key);
}

static sw_objects sorted(const struct sw_cow_map *table, struct sw_arena *arena)
{
    sw_objects objects = {0};
    const void *object;

    SW_COW_EACH (object, table)
        *SW_PUSH(arena, objects) = object;
    SW_SORT(objects, compare_keys);
    return objects;
}

static void append_once(struct json_object *item, const char *key, const char *text)
{
    struct json_object *list = json_object_object_get(item, key);

    for (size_t i = 0; i < json_object_array_length(list); i++)
        if (sw_streq(json_object_get_string(json_object_array_get_idx(list, i)), text))
            return;
    sw_json_append(list, sw_json_new_text(text));
}

static void add_violation(struct auditor *auditor, const struct sw_pod *pod,
                          const struct sw_finding *finding)
{
    const struct sw_workload *workload = &pod->gpu->workload;
    const char *key = sw_arena_printf(auditor->arena, "%s/%s/%s/%s", pod->meta.namespace,
                                      workload->kind, workload->name, finding->rule);
    struct json_object *item = sw_map_get(&auditor->items_by_key, key);

    if (!item) {
        item = sw_json_append(auditor->items, sw_json_new_object());
        sw_map_set(&auditor->items_by_key, auditor->arena, key, item);
        sw_json_set_text(item, "namespace", pod->meta.namespace);
        sw_json_set_text(item, "kind", workload->kind);
        sw_json_set_text(item, "name", workload->name);
        sw_json_set_text(item, "rule", finding->rule);
        sw_json_set_text(item, "mode", sw_mode_names[finding->mode]);
        sw_json_set_array(item, "pods");
        sw_json_set_array(item, "nodes");
        sw_json_set_text(item, "message", finding->message);
        sw_json_set_text(item, "fix", finding->fix);
    }
    append_once(item, "pods", pod->meta.name);
    append_once(item, "nodes", pod->node_name);
}

static void add_exempt_pod(const struct auditor *auditor, const struct sw_pod *pod,
                           const struct sw_finding *finding)
{
    const struct sw_settings *settings = auditor->cluster->settings;
    const struct sw_exemption *exemption =
        sw_settings_exemption(settings, pod->meta.namespace, finding->rule, auditor->now);

    append_once(json_object_array_get_idx(auditor->exemptions,
                                          (size_t)(exemption - settings->exemptions.items)),
                "pods", pod->meta.key);
}

/* A snapshot may lack what a verdict rests on, and silence would pass for a clean result. */
static void note_missing(const struct auditor *auditor, enum sw_kind kind, const char *key)
{
    if (!sw_cluster_get(auditor->cluster, kind, key))
        append_once(auditor->result, "missingObjects",
                    sw_arena_printf(auditor->arena, "%s %s", sw_kinds[kind].name, key));
}

static void audit_pods(struct auditor *auditor)
{
    const sw_objects pods = sorted(auditor->cluster->placed_pods, auditor->arena);

    SW_EACH (object, pods) {
        const struct sw_pod *pod = *object;

        if (auditor->namespace && !sw_streq(pod->meta.namespace, auditor->namespace))
            continue;

        note_missing(auditor, SW_KIND_NAMESPACE, pod->meta.namespace);
        note_missing(auditor, SW_KIND_NODE, pod->node_name);
        SW_EACH (use, pod->gpu->claims)
            note_missing(auditor, use->kind, use->key);

        const struct sw_node_info *node = sw_cluster_node(auditor->cluster, pod->node_name);
        const struct sw_policy_input input =
            sw_policy_input_of(auditor->cluster, pod, SW_STAGE_AUDIT, auditor->now);
        SW_AUTO_VERDICT struct sw_verdict verdict =
            sw_verdict_place(&input, node ? node : &sw_node_unseen);
        SW_EACH (finding, verdict.findings) {
            if (finding->outcome == SW_OUTCOME_EXEMPT)
                add_exempt_pod(auditor, pod, finding);
            else
                add_violation(auditor, pod, finding);
        }
    }
}

static void list_exemptions(const struct auditor *auditor)
{
    SW_EACH (exemption, auditor->cluster->settings->exemptions) {
        struct json_object *item = sw_json_append(auditor->exemptions, sw_json_new_object());

        sw_json_set_text(item, "namespace", exemption->pattern);
        sw_json_set_text(item, "rule", exemption->rule);
        sw_json_set_text(item, "reason", exemption->reason);
        if (exemption->expires != 0)
            sw_json_set_text(item, "expires", sw_time_format(exemption->expires).text);
        sw_json_set_bool(item, "expired", sw_exemption_has_expired(exemption, auditor->now));
        sw_json_set_array(item, "pods");
    }
}

static void list_opted_out(const struct auditor *auditor, struct json_object *out)
{
    const sw_objects namespaces =
        sorted(auditor->cluster->objects[SW_KIND_NAMESPACE], auditor->arena);

    SW_EACH (object, namespaces) {
        const char *name = ((const struct sw_meta *)*object)->name;

        if (sw_opted_out_of_production(auditor->cluster, name) &&
            (!auditor->namespace || sw_streq(name, auditor->namespace)))
            sw_json_append(out, sw_json_new_text(name));
    }
}

static void list_unmarked_nodes(const struct auditor *auditor, struct json_object *out)
{
    const sw_objects nodes = sorted(auditor->cluster->objects[SW_KIND_NODE], auditor->arena);

    SW_EACH (object, nodes) {
        const struct sw_node_info *node = *object;
        bool unmarked = false;

        SW_EACH (resource, node->resources)
            unmarked |= sw_steering_needs_name(auditor->cluster, node, resource);
        if (unmarked)
            sw_json_append(out, sw_json_new_text(node->meta.name));
    }
}

struct json_object *sw_audit(const struct sw_cluster_state *cluster, const char *namespace,
                             int64_t now, bool *violated)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct json_object *result = sw_json_new_object();
    struct auditor auditor = {.cluster = cluster,
                              .namespace = namespace,
                              .now = now,
                              .arena = &scratch,
                              .result = result};

    auditor.items = sw_json_set_array(result, "items");
    auditor.exemptions = sw_json_set_array(result, "exemptions");
    sw_json_set_array(result, "missingObjects");
    list_exemptions(&auditor);
    audit_pods(&auditor);
    list_opted_out(&auditor, sw_json_set_array(result, "optedOutNamespaces"));
    list_unmarked_nodes(&auditor, sw_json_set_array(result, "unmarkedSharedNodes"));
    struct json_object *pools = sw_json_set_array(result, "unmarkedSharedPools");
    SW_EACH (pool, cluster->settings->pools)
        if (sw_steering_misses_pool(cluster, pool))
            sw_json_append(pools, sw_json_new_text(pool->name));
    *violated = json_object_array_length(auditor.items) > 0;
    return result;
}

static void lay_out_names(struct sw_buf *out, const struct sw_json *result, const char *key,
                          const char *heading)
{
    const struct sw_json names = sw_json_get(result, key);

    SW_JSON_ITEMS (name, &names) {
        if (name.index == 0)
            sw_buf_printf(out, "\n%s\n", heading);
        sw_output_line(out, "    %s", sw_json_as_text(&name));
    }
}

static void lay_out(const struct sw_json *result, struct sw_buf *out)
{
    static const struct sw_column violation_columns[] = {
        {"NAMESPACE", "/namespace"}, {"KIND", "/kind"},   {"NAME", "/name"}, {"RULE", "/rule"},
        {"MODE", "/mode"},           {"NODES", "/nodes"}, {"PODS", "/pods"},
    };
    static const struct sw_column exemption_columns[] = {
        {"NAMESPACE", "/namespace"}, {"RULE", "/rule"}, {"EXPIRES", "/expires"},
        {"EXPIRED", "/expired"},     {"PODS", "/pods"}, {"REASON", "/reason"},
    };
    const struct sw_json items = sw_json_get(result, "items"),
                         exemptions = sw_json_get(result, "exemptions");

    if (json_object_array_length(items.value) == 0)
        sw_buf_add(out, "No running pod breaks a rule.\n");
    else
        sw_columns_add_text(out, &items, violation_columns, SW_COUNT(violation_columns));
    SW_JSON_ITEMS (item, &items) {
        sw_buf_add(out, "\n");
        sw_output_line(out, "%s %s/%s", sw_json_text(&item, "kind"),
                       sw_json_text(&item, "namespace"), sw_json_text(&item, "name"));
        sw_output_line(out, "    %s", sw_json_text(&item, "message"));
    }

    if (json_object_array_length(exemptions.value) > 0) {
        sw_buf_add(out, "\nExemptions:\n");
        sw_columns_add_text(out, &exemptions, exemption_columns, SW_COUNT(exemption_columns));
    }
    lay_out_names(out, result, "optedOutNamespaces",
                  "Namespaces that opted out of production with " SW_LABEL_PRODUCTION "=false:");
    lay_out_names(
        out, result, "unmarkedSharedNodes",
        "Shared nodes that steering cannot exclude by label (declare their pool in the config):");
    lay_out_names(out, result, "unmarkedSharedPools",
                  "Shared pools that steering cannot exclude (give each a label of its own):");
    lay_out_names(out, result, "missingObjects",
                  "Pods name these, but they were not found, so a breach may have been missed:");
}

const struct sw_layouts sw_audit_layouts = {lay_out, NULL};
