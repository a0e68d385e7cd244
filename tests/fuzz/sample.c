/* sample.c: the cluster that fuzzed requests, configs and histories meet. */
#include "shared/codec/manifest.h"
#include "shared/telemetry/history_builder.h"
#include "tests/fuzz/fuzz.h"

enum {
    STEPS = 6
};

/* clang-format off */
#define PRICED(type) ", node.kubernetes.io/instance-type: " type ", topology.kubernetes.io/region: eu"

static const char config[] =
    "{namespaces: {capped: {replicaCap: 2}}, workloads: deny, rules: {device-bypass: enforce},"
    " pools: [{name: empty, nodeLabels: {pool: empty}, sharing: mps, taints: [{key: pool, effect: NoSchedule}]}],"
    " prices: {instanceTypes: {p4: {onDemand: 27}, g6: {onDemand: 0.8}}}}";

static const char objects[] =
    NODE("big", A100_LABELS PRICED("p4"), "nvidia.com/gpu: 8, cpu: 96, memory: 1Ti")
    NODE("l4", L4_LABELS PRICED("g6"), "nvidia.com/gpu: 4, cpu: 4")
    NODE("mig", A100_LABELS ", nvidia.com/mig.strategy: mixed", "nvidia.com/mig-1g.10gb: 7")
    NODE("x9", GFD("X9", 2, 1, "none"), "nvidia.com/gpu: 2")
    GKE("gke", "mps", 4)
    HAMI("hami")
    NAMESPACE("dev", "team: a") NAMESPACE("prod", "") NAMESPACE("capped", "tier: live")
    CLAIM("prod", "sliced", STRATEGY("TimeSlicing")) CLAIM("dev", "plain", "")
    POD_WITH("dev", "a", "uid: a", GPUS(1) ", nodeName: big")
    POD_WITH("dev", "m", "uid: m", LIMITS("nvidia.com/mig-1g.10gb: 1") ", nodeName: mig")
    POD_WITH("dev", "x", "uid: x", GPUS(1) ", nodeName: x9")
    POD_WITH("capped", "b", "uid: b", GPUS(1) ", nodeName: l4")
    POD_WITH("prod", "c", "uid: c", GPUS(2) ", nodeName: l4")
    POD_WITH("prod", "waiting", "uid: w", GPUS(1));
/* clang-format on */

struct sw_cache *sample_cache(const struct sw_settings *settings)
{
    static const struct sw_settings *own;
    static struct sw_manifest_objects found;

    if (!own) {
        struct sw_error err = {0};
        SW_AUTO_OBJECT_FILE struct sw_object_file contents =
            file_of(objects, strlen(objects), SW_FILE_SNAPSHOT, &err);

        REQUIRE(sw_manifest_visit(&contents, sw_manifest_objects_add, &found, &err), err.message);
        own = settings_of(config);
    }

    struct sw_cache *cache = sw_cache_new(settings ? settings : own);
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        sw_cache_replace(cache, kind, &found.objects[kind]);
    return cache;
}

const struct sw_cluster_state *sample_cluster(void)
{
    static const struct sw_cluster_state *cluster;

    if (!cluster) {
        SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = sample_cache(NULL);

        cluster = sw_cache_state(cache);
    }
    return cluster;
}

const struct sw_history *history_for(const struct sw_cluster_state *cluster)
{
    SW_CLEANUP(sw_history_builder_done)
    struct sw_history_builder builder = {.first_step = sw_step_of(NOW) - STEPS + 1,
                                         .last_step = sw_step_of(NOW)};
    const struct sw_pod *pod;

    SW_COW_EACH (pod, cluster->placed_pods) {
        const char *profile = pod->gpu->demand.count > 0
                                  ? sw_resource_mig_profile(pod->gpu->demand.items[0].resource)
                                  : NULL;
        struct sw_series *series = sw_history_builder_series(
            &builder, &(struct sw_series){.key = pod->meta.key,
                                          .device = pod->meta.key,
                                          .mig_profile = profile ? profile : "",
                                          .hostname = pod->node_name,
                                          .namespace = pod->meta.namespace,
                                          .pod = pod->meta.name,
                                          .total_mib = NAN,
                                          .node_label = "",
                                          .exporter = "",
                                          .model_name = "",
                                          .owner_kind = "",
                                          .owner_name = ""});
        float load = (float)((unsigned char)*pod->meta.name % 32 * 3);

        for (int64_t step = builder.first_step; step <= builder.last_step; step++)
            sw_history_builder_record(&builder, series, step, (struct sw_sample){load, 200 * load});
    }

    struct sw_history *history = sw_history_builder_finish(&builder);
    history->read_at = NOW;
    return history;
}
