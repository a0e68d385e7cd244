#include "tests/support/world.h"

#include <stdlib.h>

#include "shared/os/clock.h"
#include "shared/telemetry/history_builder.h"

#define ANY(...) any_of(SW_TEXTS(__VA_ARGS__))

enum {
    RUNNING_PODS = 8
};

/* clang-format off */
static const struct {
    const char *metadata, *labels, *allocatable;
} node_kinds[] = {
    {"", A100_LABELS, "nvidia.com/gpu: '8'"},
    {"", GFD("NVIDIA-L4", 2, 1, "none"), "nvidia.com/gpu: '2'"},
    {"", L4_LABELS, "nvidia.com/gpu: '4'"},
    {"", GFD("NVIDIA-L4-SHARED", 2, 2, "mps"), "nvidia.com/gpu: '4'"},
    {"", GFD("NVIDIA-L4", 1, 4, "time-slicing"), "nvidia.com/gpu.shared: '4'"},
    {"", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: '4'"}, /* only the count shows that it is shared */
    {"", "nvidia.com/gpu.product: Tesla-T4, nvidia.com/gpu.count: '1', nvidia.com/gpu.replicas: '8'", "nvidia.com/gpu: '8'"},
    {"", GFD("NVIDIA-A100-SXM4-80GB", 2, 1, "none") ", nvidia.com/mig.strategy: mixed", "nvidia.com/gpu: '1', nvidia.com/mig-1g.10gb: '7'"},
    {"", "cloud.google.com/gke-accelerator: nvidia-l4, cloud.google.com/gke-gpu-sharing-strategy: mps, "
         "cloud.google.com/gke-max-shared-clients-per-gpu: '4'", "nvidia.com/gpu: '4'"},
    {"annotations: {hami.io/node-nvidia-register: 'a,10,23034,100,NVIDIA-L4,0,true:'}, ", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: '10'"},
};
/* clang-format on */

static int below(size_t limit)
{
    return (int)((size_t)random() % limit);
}

static const char *any_of(const char *const *choices)
{
    size_t count = 1;

    while (choices[count])
        count++;
    return choices[below(count)];
}

/* Each statement draws at most one random number, since compilers evaluate arguments in different
 * orders. */
static void add_config(struct sw_buf *out)
{
    for (const char *const *rule = SW_TEXTS("rules: {multi-replica", ", shared-in-production",
                                            ", privileged-on-shared", ", device-bypass");
         *rule; rule++)
        sw_buf_printf(out, "%s: %s", *rule,
                      ANY("enforce", "enforce", "enforce", "warn", "audit", "off"));
    sw_buf_printf(out, "}\nreplicaCap: %s\n", ANY("none", "none", "0", "2"));
    sw_buf_add(out, ANY("", "", "", "autoscaled: true\n"));
    sw_buf_add(out,
               ANY("", "", "exemptions: [{namespace: prod, rule: multi-replica, reason: r}]\n"));
    sw_buf_add(out, ANY("", "", "pools: [{nodeLabels: {pool: b}, sharing: time-slicing}]\n"));
    sw_buf_add(out, "prices: {instanceTypes: {small: {onDemand: 1}, large: {onDemand: 20}}}\n");
}

static const char *make_node(struct world *world, const char *name)
{
    static const struct {
        const char *name;
        double price;
    } types[] = {{"small", 1}, {"large", 20}, {"unpriced", 0}};
    int kind = below(SW_COUNT(node_kinds)), type = below(SW_COUNT(types));
    const char *pool = ANY("a", "b", "c"),
               *taints = ANY("", "", "", "{key: team, effect: NoSchedule}"), *cpu = ANY("4", "64");

    world->hourly_bill += types[type].price;
    return sw_arena_printf(
        &world->arena,
        "{kind: Node, metadata: {name: %s, %slabels: {kubernetes.io/hostname: %s, pool: %s, "
        "node.kubernetes.io/instance-type: %s, %s}}, spec: {taints: [%s]}, status: {allocatable: "
        "{cpu: '%s', %s}}}",
        name, node_kinds[kind].metadata, name, pool, types[type].name, node_kinds[kind].labels,
        taints, cpu, node_kinds[kind].allocatable);
}

/* clang-format off */
static const char *any_requirement(void)
{
    return ANY(TERM("pool", "In", "a, b"), TERM("pool", "NotIn", "a"), TERM("pool", "In", "b"), TERM("absent", "DoesNotExist", ""),
               TERM("nvidia.com/gpu.replicas", "Gt", "'1'"), TERM("nvidia.com/gpu.count", "Lt", "'3'"),
               TERM("nvidia.com/gpu.sharing-strategy", "In", "none, mps"), TERM("nvidia.com/gpu.sharing-strategy", "In", "time-slicing"),
               TERM("cloud.google.com/gke-gpu-sharing-strategy", "Exists", ""), TERM("kubernetes.io/hostname", "In", "n0, n1, n2"),
               "{matchFields: [{key: metadata.name, operator: NotIn, values: [n3]}]}", "{}");
}

struct world_pod world_pod(struct world *world)
{
    SW_AUTO_BUF struct sw_buf spec = {0};
    const char *namespace = ANY("dev", "prod", "live"),
               *note = ANY("", "", "", "", "", "sliceward.io/shared-gpu: never", "gpu-fraction: '0.5'");

    sw_buf_printf(&spec, "containers: [{name: a, resources: {limits: {%s",
                  ANY("nvidia.com/gpu: 1", "nvidia.com/gpu: 1", "nvidia.com/gpu: 1", "nvidia.com/gpu: 2", "nvidia.com/gpu: 2", "nvidia.com/gpu: 8",
                      "nvidia.com/gpu.shared: 1", "nvidia.com/mig-1g.10gb: 2", "nvidia.com/gpu: 1, nvidia.com/gpumem: 4000"));
    sw_buf_printf(&spec, ", cpu: %s}}", ANY("1", "1", "16"));
    sw_buf_printf(&spec, "%s}]", ANY("", "", "", "", ", securityContext: {privileged: true}"));
    sw_buf_add(&spec, ANY("", "", "", "", ", initContainers: [{name: i, resources: {limits: {nvidia.com/gpu: 2}}}]",
                          ", initContainers: [{name: i, env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]}]"));
    sw_buf_add(&spec, ANY("", "", "", "", "", "", "", ", resourceClaims: [{name: g, resourceClaimName: c}]"));
    sw_buf_add(&spec, ANY("", ", tolerations: [{key: team, operator: Exists}]"));
    sw_buf_add(&spec, ANY("", "", "", "", ", nodeSelector: {pool: a}", ON_L4));
    if (below(2)) {
        const char *first = any_requirement(), *second = below(2) ? any_requirement() : "";

        sw_buf_printf(&spec, TERMS("%s, %s"), first, second);
    }
    return (struct world_pod){namespace, sw_arena_printf(&world->arena, "annotations: {%s}", note),
                              sw_arena_text(&world->arena, spec.data)};
}
/* clang-format on */

struct world world_new(unsigned number)
{
    unsigned seed = (unsigned)strtoul(getenv("SEED") ? getenv("SEED") : "1", NULL, 10);
    SW_AUTO_BUF struct sw_buf config = {0};
    SW_AUTO_BUF struct sw_buf objects = {0};
    struct world world = {.nodes = ""};

    srandom(seed * 100000 + number);
    add_config(&config);
    sw_buf_add(&objects,
               NAMESPACE("dev", "team: a") NAMESPACE("prod", "") NAMESPACE("live", "env: prod"));
    sw_buf_add(&objects, CLAIM("prod", "c", STRATEGY("MPS")) CLAIM("dev", "c", ""));
    for (size_t i = 0; i < WORLD_NODES; i++) {
        world.names[i] = sw_arena_printf(&world.arena, "n%zu", i);

        const char *node = make_node(&world, world.names[i]);
        world.nodes = sw_arena_printf(&world.arena, "%s%s, ", world.nodes, node);
        sw_buf_printf(&objects, "---\n%s\n", node);
    }
    for (int i = 0; i < RUNNING_PODS; i++) {
        const struct world_pod pod = world_pod(&world);

        sw_buf_printf(&objects, POD_WITH("%s", "p%d", "%s", "%s, nodeName: %s"), pod.namespace, i,
                      pod.metadata, pod.spec, world.names[below(WORLD_NODES)]);
    }
    world.cache = cache_of(config.data, objects.data);
    world.description = sw_arena_printf(&world.arena, "SEED=%u, world %u:\n%s%s", seed, number,
                                        config.data, objects.data);
    return world;
}

void world_done(struct world *world)
{
    sw_cache_free(world->cache);
    sw_arena_done(&world->arena);
}

static void add_series(struct sw_history_builder *builder, const char *node, const char *namespace,
                       const char *pod)
{
    const char *device = ANY("GPU-0/", "GPU-1/", "GPU-1/7"), *owner = ANY("", "Job", "CronJob");
    struct sw_series *series = sw_history_builder_series(
        builder,
        &(struct sw_series){.key = sw_arena_printf(&builder->arena, "%s %s %s", node, device, pod),
                            .device = sw_arena_printf(&builder->arena, "%s-%s", node, device),
                            .mig_profile = sw_endswith(device, "7") ? "1g.10gb" : "",
                            .hostname = node,
                            .namespace = namespace,
                            .pod = pod,
                            .total_mib = below(2) ? 23034 : NAN,
                            .owner_kind = owner,
                            .owner_name = sw_is_set(owner) ? "batch" : "",
                            .node_label = "",
                            .exporter = "",
                            .model_name = ""});
    int64_t from = builder->first_step + below(WORLD_STEPS),
            to = from + below(WORLD_STEPS * (size_t)3);
    int most = below(3) * 50;

    for (int64_t step = from; step <= to; step++) {
        float load = below(10) ? (float)below((size_t)most + 1) : NAN;

        sw_history_builder_record(builder, series, step,
                                  (struct sw_sample){load, (float)(most * 300)});
    }
}

const struct sw_history *world_history(struct world *world)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(world->cache);
    int64_t now = sw_now();
    SW_CLEANUP(sw_history_builder_done)
    struct sw_history_builder builder = {.first_step = sw_step_of(now) - WORLD_STEPS + 1,
                                         .last_step = sw_step_of(now)};
    const struct sw_pod *pod;

    SW_COW_EACH (pod, cluster->placed_pods)
        add_series(&builder, pod->node_name, pod->meta.namespace, pod->meta.name);
    for (size_t i = 0; i < WORLD_NODES; i++) {
        const char *holder = ANY("", "", "gone-a", "gone-b");

        add_series(&builder, world->names[below(WORLD_NODES)], sw_is_set(holder) ? "dev" : "",
                   holder);
    }

    struct sw_history *history = sw_history_builder_finish(&builder);
    history->read_at = now;
    return history;
}
