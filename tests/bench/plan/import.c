#include "shared/json/reader.h"
#include "tests/bench/plan/plan.h"
#include "tests/support/truth/room.h"

struct import {
    struct true_fleet *fleet;
    struct sw_arena *arena;
    struct sw_map pools, namespaces, nodes, workloads; /* by name */
};

static const char *copy_text(struct import *import, const struct sw_json *object, const char *key)
{
    return sw_arena_text(import->arena, sw_json_required_text(object, key));
}

static int count_in_text(const struct sw_json *object, const char *key)
{
    return sw_is_set(sw_json_text(object, key)) ? (int)number(sw_json_text(object, key)) : 0;
}

static double figure(const struct sw_json *object, const char *key)
{
    return sw_json_as_number(SW_JSON_AT(object, key), 0, 1e6);
}

static const struct true_pool *pool_of_node(struct import *import, const struct sw_json *labels,
                                            const struct true_type *type)
{
    const char *key = sw_json_get(labels, "karpenter.sh/nodepool").value
                          ? "karpenter.sh/nodepool"
                          : "eks.amazonaws.com/nodegroup";
    struct true_pool *pool = sw_map_get(&import->pools, sw_json_text(labels, key));

    if (pool)
        return pool;
    pool = SW_NEW(import->arena, struct true_pool, 1);
    pool->name = copy_text(import, labels, key);
    pool->model = type->model;
    pool->layout.replicas = SW_MAX(count_in_text(labels, SW_GPU ".replicas"), 1);
    pool->layout.sharing = pool->layout.replicas > 1 ? SW_SHARING_TIME_SLICING : SW_SHARING_NONE;
    for (int i = 0; type->model->profiles && i < MIG_PROFILES; i++) {
        const char *count = sw_arena_printf(import->arena, "nvidia.com/mig-%s.count",
                                            type->model->profiles[i].name);

        pool->layout.slices[i] = count_in_text(labels, count) / type->gpus;
    }
    for (const char *const *label =
             SW_TEXTS(key, "nvidia.com/mig.config", "nvidia.com/device-plugin.config");
         *label; label++)
        if (sw_json_get(labels, *label).value)
            sw_labels_set(&pool->labels, import->arena, *label, copy_text(import, labels, *label));
    *SW_PUSH(import->arena, pool->taints) = (struct sw_taint){SW_GPU, "", "NoSchedule"};
    sw_map_set(&import->pools, import->arena, pool->name, pool);
    *SW_PUSH(import->arena, import->fleet->pools) = pool;
    return pool;
}

static void import_node(struct import *import, const struct sw_json *metadata)
{
    const struct sw_json labels = sw_json_get(metadata, "labels");
    struct true_node node = {
        copy_text(import, metadata, "name"), copy_text(import, &labels, SW_LABEL_ZONE),
        true_type_named(sw_json_text(&labels, SW_LABEL_INSTANCE_TYPE)), .max_pods = 110};

    if (!node.type)
        die("the instance type of %s is not in tests/support/truth/hardware.c", node.name);
    node.pool = pool_of_node(import, &labels, node.type);
    sw_map_set(&import->nodes, import->arena, node.name, true_add_node(import->fleet, &node));
}

static const struct true_namespace *namespace_of(struct import *import, const struct sw_json *row)
{
    struct true_namespace *namespace =
        sw_map_get(&import->namespaces, sw_json_text(row, "namespace"));

    if (!namespace) {
        namespace = SW_NEW(import->arena, struct true_namespace, 1);
        *namespace = (struct true_namespace){copy_text(import, row, "namespace"),
                                             sw_json_bool(row, "production"), -1};
        sw_map_set(&import->namespaces, import->arena, namespace->name, namespace);
        *SW_PUSH(import->arena, import->fleet->namespaces) = namespace;
    }
    return namespace;
}

static void select_pool(struct import *import, struct true_workload *workload)
{
    const struct true_offer *offer =
        workload->pool ? true_offer_of(true_nodes_of(import->fleet, workload->pool).items[0],
                                       workload->request.resource)
                       : NULL;

    if (!offer)
        die("no node of its pool has the resource of %s", workload->name);
    workload->device = offer->device;
    SW_EACH (label, workload->pool->labels)
        if (!sw_startswith(label->key, "nvidia.com/"))
            sw_labels_set(&workload->request.selector, import->arena, label->key, label->value);
    *SW_PUSH(import->arena, workload->request.tolerations) =
        (struct sw_toleration){SW_GPU, "Exists", "", ""};
}

static void import_workload(struct import *import, const struct sw_json *row)
{
    static const enum true_kind kinds[] = {TRUE_DEPLOYMENT, TRUE_STATEFUL_SET, TRUE_CRON_JOB,
                                           TRUE_JOB, TRUE_JOB};
    const char *pattern = sw_json_text(row, "pattern");
    struct true_workload *workload = SW_NEW(import->arena, struct true_workload, 1);

    *workload = (struct true_workload){
        .name = copy_text(import, row, "name"),
        .namespace = namespace_of(import, row),
        .kind = kinds[sw_json_as_choice(
            SW_JSON_AT(row, "kind"),
            SW_TEXTS("Deployment", "StatefulSet", "CronJob", "Job", "PyTorchJob"))],
        .request.resource = copy_text(import, row, "resource"),
        .gpus = (int)figure(row, "gpus"),
        .cpu_milli = (int)(1000 * figure(row, "cpu")),
        .gib = (int)figure(row, "hostGiB"),
        .pool = sw_map_get(&import->pools, sw_json_text(row, "pool")),
        .pattern = sw_streq(pattern, "diurnal")  ? TRUE_DAILY
                   : sw_streq(pattern, "office") ? TRUE_OFFICE
                                                 : TRUE_FLAT,
        .others = 1,
        .memory_mib = (int)figure(row, "memoryMiB"),
    };
    select_pool(import, workload);
    workload->level = figure(row, "level") * true_device_compute(workload->device);
    for (int ordinal = 0; ordinal < (int)figure(row, "pods"); ordinal++)
        *SW_PUSH(import->arena, workload->pods) = (struct true_pod){
            workload, ordinal, workload->kind == TRUE_CRON_JOB ? SHIFT(1) : ALL_HOURS, OLD_STEPS};
    true_measure(import->fleet, workload);
    sw_map_set(&import->workloads, import->arena, workload->name, workload);
    *SW_PUSH(import->arena, import->fleet->workloads) = workload;
}

static void import_pod(struct import *import, const struct sw_json *metadata,
                       const struct sw_json *spec)
{
    struct true_workload *workload =
        sw_map_get(&import->workloads, sw_json_text(SW_JSON_AT(metadata, "labels"), "app"));
    struct true_node *node = sw_map_get(&import->nodes, sw_json_text(spec, "nodeName"));

    if (!workload || !node)
        die("pod %s has no workload, or no node", sw_json_text(metadata, "name"));
    SW_JSON_ITEMS (container, SW_JSON_AT(spec, "containers"))
        if (strstr(sw_json_text(&container, "image"), "vllm"))
            workload->reserved_fraction = 0.9;
    SW_EACH (pod, workload->pods) {
        if (!pod->node) {
            true_place(import->fleet, pod, node);
            return;
        }
    }
}

static struct json_object *read_json(const char *folder, const char *name)
{
    SW_AUTO_BUF struct sw_buf path = {0};
    struct sw_error err = {0};

    sw_buf_printf(&path, "%s/%s", folder, name);

    char *text = (char *)file_text(path.data);
    struct json_object *json = sw_json_parse(text, strlen(text), SIZE_MAX, &err);
    free(text);
    if (!json)
        die("%s: %s", path.data, err.message);
    return json;
}

struct true_fleet *import_fleet(const char *folder, int64_t now)
{
    struct true_fleet *fleet = true_fleet_new();
    struct import import = {fleet, &fleet->arena};
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *snapshot_json = read_json(folder, "snapshot.json");
    SW_AUTO_JSON struct json_object *truth_json = read_json(folder, "truth.json");
    const struct sw_json snapshot = sw_json_root(snapshot_json, &err);
    const struct sw_json truth = sw_json_root(truth_json, &err);

    fleet->description = folder;
    fleet->now = now;
    fleet->history_steps = WINDOW_STEPS;
    SW_JSON_ITEMS (item, SW_JSON_AT(&snapshot, "items"))
        if (sw_streq(sw_json_text(&item, "kind"), "Node"))
            import_node(&import, SW_JSON_AT(&item, "metadata"));
    SW_JSON_ITEMS (row, SW_JSON_AT(&truth, "workloads"))
        import_workload(&import, &row);
    SW_JSON_ITEMS (item, SW_JSON_AT(&snapshot, "items"))
        if (sw_streq(sw_json_text(&item, "kind"), "Pod"))
            import_pod(&import, SW_JSON_AT(&item, "metadata"), SW_JSON_AT(&item, "spec"));
    if (sw_failed(&err))
        die("%s: %s", folder, err.message);

    /* The snapshot does not say where the nightly jobs ran. */
    SW_EACH (workload, fleet->workloads)
        SW_EACH (pod, (*workload)->pods)
            if (!pod->node && !true_place_tightly(fleet, pod, fleet->nodes, NULL))
                die("%s: there is no room for %s", folder, (*workload)->name);
    true_hand_out_devices(fleet);
    return fleet;
}
