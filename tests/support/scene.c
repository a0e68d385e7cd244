#include "tests/support/scene.h"

#include "shared/telemetry/history_builder.h"

static const char *namespace_of(const struct use *use, struct sw_arena *arena)
{
    return strchr(use->pod, '/') ? sw_arena_slice(arena, use->pod, strcspn(use->pod, "/")) : "dev";
}

static const char *name_of(const struct use *use)
{
    return strchr(use->pod, '/') ? strchr(use->pod, '/') + 1 : use->pod;
}

static const char *node_of(const struct use *use)
{
    return use->node ? use->node : "node";
}

const struct sw_history *scene_history(const struct scene *scene)
{
    SW_CLEANUP(sw_history_builder_done)
    struct sw_history_builder builder = {.first_step = sw_step_of(NOW) - SCENE_STEPS + 1,
                                         .last_step = sw_step_of(NOW)};

    for (const struct use *use = scene->uses; use->pod; use++) {
        const struct sw_series identity = {
            .key = sw_arena_printf(&builder.arena, "%s %d %s", node_of(use), use->gpu, use->pod),
            .device =
                sw_arena_printf(&builder.arena, "GPU-%s%d/", use->node ? use->node : "", use->gpu),
            .mig_profile = use->profile ? use->profile : "",
            .hostname = node_of(use),
            .xid = 79,
            .xid_step = use->xid_step > 0 ? builder.first_step + use->xid_step - 1 : 0,
            .owner_kind = "",
            .owner_name = "",
            .is_virtual = scene->virtual_gpus && *use->pod,
            .node_label = "",
            .exporter = "",
            .model_name = use->model ? use->model : "",
            .namespace = namespace_of(use, &builder.arena),
            .pod = name_of(use),
            .total_mib = scene->total_mib > 0 ? scene->total_mib : NAN,
        };
        struct sw_series *series = sw_history_builder_series(&builder, &identity);

        for (int step = SW_MAX(use->from, 1); step <= (use->to > 0 ? use->to : SCENE_STEPS); step++)
            sw_history_builder_record(&builder, series, builder.first_step + step - 1,
                                      (struct sw_sample){use->utilization, use->memory_mib});
    }

    struct sw_history *history = sw_history_builder_finish(&builder);
    history->read_at = NOW;
    history->is_partial = scene->is_partial;
    return history;
}

static void add_bare_pod(struct sw_buf *objects, const struct scene *scene, const struct use *use)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    uint64_t gpus = 0;

    for (const struct use *other = scene->uses; other->pod; other++)
        if (sw_streq(other->pod, use->pod))
            gpus |= UINT64_C(1) << other->gpu;
    sw_buf_printf(objects, POD_WITH("%s", "%s", "", "nodeName: %s, " LIMITS("nvidia.com/%s%s: %d")),
                  namespace_of(use, &arena), name_of(use), node_of(use),
                  use->profile ? "mig-" : "gpu", use->profile ? use->profile : "",
                  __builtin_popcountll(gpus));
}

const struct sw_analysis *scene_advice(const struct scene *scene)
{
    SW_AUTO_BUF struct sw_buf objects = {0};

    sw_buf_add(&objects, scene->objects);
    for (const struct use *use = scene->uses; use->pod && !scene->lists_pods; use++)
        if (*use->pod)
            add_bare_pod(&objects, scene, use);

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(scene->config, objects.data);
    SW_AUTO_UNREF const struct sw_history *history = scene_history(scene);
    return sw_analyze(cluster, history, NOW);
}

struct sw_accounts accounts_of(const struct sw_analysis *analysis, const char *label,
                               struct sw_arena *arena)
{
    SW_AUTO_UNREF const struct sw_join *join =
        sw_join_new(analysis->cluster, analysis->history, analysis->now);

    return sw_accounts_of(join, label, arena);
}

void assert_fields(struct json_object *actual, const char *yaml)
{
    SW_AUTO_JSON struct json_object *expected = json_of(yaml);

    json_object_object_foreach (expected, key, value) {
        if (!sw_streq(sw_json_dump(json_object_object_get(actual, key)), sw_json_dump(value)))
            fail_msg("expected %s to be %s in %s", key, sw_json_dump(value), sw_json_dump(actual));
    }
}
