#include "shared/engine/advice/sizing.h"
#include "tests/support/scene.h"

#define MODEL_A100 "NVIDIA-A100-SXM4-80GB"
#define MODEL_H100 "NVIDIA-H100-80GB-HBM3"
#define MODEL_L4 "NVIDIA-L4"
#define MODEL_T4 "Tesla-T4"

/* clang-format off */
static const struct fit_row {
    const char *name, *from, *to; /* `to` is `from` unless it is given */
    const char *slice;
    int64_t replicas;
    double load, memory_mib, gpu_share;
    bool is_production, fits;
    const char *config;
    double speed; /* 0 if the row is not about that */
} fits[] = {
    {"a whole GPU holds a full load", MODEL_A100, .load = 100, .memory_mib = 81920, .fits = true, .speed = 1},
    {"a slice's usable memory", MODEL_A100, .slice = "1g.10gb", .load = 14, .memory_mib = 9728, .fits = true, .speed = 1 / (0.86 + 0.14 * 7)},
    {"not the memory in its name", MODEL_A100, .slice = "1g.10gb", .load = 14, .memory_mib = 9729},
    {"a load over a seventh", MODEL_A100, .slice = "1g.10gb", .load = 15},
    {"a wide slice has no more compute", MODEL_A100, .slice = "1g.20gb", .load = 15},
    {"production within 70 % of a slice", MODEL_A100, .slice = "2g.20gb", .load = 19.9, .is_production = true, .fits = true},
    {"production over that", MODEL_A100, .slice = "2g.20gb", .load = 20.1, .is_production = true},
    {"the limit is a setting", MODEL_A100, .slice = "2g.20gb", .load = 25, .is_production = true, .fits = true, .config = "engine: {productionLoadLimit: 90}"},
    {"a replica's share", MODEL_L4, .replicas = 4, .load = 25, .memory_mib = 5758, .fits = true, .speed = 1 / 1.75},
    {"more load than that", MODEL_L4, .replicas = 4, .load = 26},
    {"more memory than that", MODEL_L4, .replicas = 4, .memory_mib = 5759},
    {"production gets no replica", MODEL_L4, .replicas = 2, .load = 1, .is_production = true},
    {"a replica of a slice", MODEL_A100, .slice = "3g.40gb", .replicas = 2, .load = 21, .memory_mib = 20096, .fits = true},
    {"is half of the slice", MODEL_A100, .slice = "3g.40gb", .replicas = 2, .load = 22},
    {"bandwidth is what an L4 lacks", MODEL_A100, MODEL_L4, .load = 14.7, .fits = true, .speed = 1 / (0.853 + 0.147 * 2039 / 300)},
    {"so a little more does not fit", MODEL_A100, MODEL_L4, .load = 14.8},
    {"compute is what a T4 lacks", MODEL_L4, MODEL_T4, .load = 54},
    {"a faster model is credited with its smaller gain", MODEL_A100, MODEL_H100, .slice = "3g.40gb", .load = 70, .fits = true},
    {"and no more", MODEL_A100, MODEL_H100, .slice = "3g.40gb", .load = 71},
    {"no speed-up is promised", MODEL_A100, MODEL_H100, .load = 50, .fits = true, .speed = 1},
    {"speed is of today's slice", MODEL_A100, .slice = "1g.10gb", .gpu_share = 2.0 / 7, .load = 100.0 / 7 - 1e-9, .fits = true, .speed = 1 / 1.5},
    {"a device that is too small has a speed too", MODEL_A100, .slice = "1g.10gb", .load = 100, .speed = 1.0 / 7},
    {"an unknown load", MODEL_A100, .load = NAN},
    {"an unknown memory need", MODEL_A100, .memory_mib = NAN},
    {"an unknown model", "Example-Z9", MODEL_A100, .load = 1},
};
/* clang-format on */

static void test_fit(void **state)
{
    const struct fit_row *row = *state;
    SW_AUTO_UNREF const struct sw_settings *settings = settings_of(row->config ? row->config : "");
    const struct sw_gpu_model *from = sw_gpu_model_find(&settings->models, row->from, 0);
    const struct sw_gpu_model *to =
        row->to ? sw_gpu_model_find(&settings->models, row->to, 0) : from;
    const struct sw_device_need need = {from, row->load, row->gpu_share > 0 ? row->gpu_share : 1,
                                        row->memory_mib, row->is_production};
    const struct sw_device_size device = {to, (double)to->memory_mib,
                                          row->slice ? sw_mig_profile_find(to, row->slice) : NULL,
                                          SW_MAX(row->replicas, 1)};

    assert_int_equal(sw_fits_device(&settings->engine, &need, &device), row->fits);
    if (row->speed > 0)
        assert_near(sw_speed_on_device(&need, &device), row->speed);
}

/* clang-format off */
static const struct need_row {
    const char *name;
    struct scene scene; /* the first workload is the one that is judged */
    double load, memory_mib, gpu_share;
} needs[] = {
    {"its own GPU", .scene = {A100("node"), .uses = {{"a", 0, 20, 1000}}}, .load = 20, .memory_mib = 1300, .gpu_share = 1},
    {"busy spells", .scene = {A100("node"), .uses = {{"a", 0, 0, 1000}, {"a", 0, 80, 1000, .to = 12}}}, .load = 80, .memory_mib = 1300, .gpu_share = 1},
    {"a slice", .scene = {NODE("node", A100_LABELS, "nvidia.com/mig-2g.20gb: 24"), .uses = {{"a", 0, 70, 1000, "2g.20gb"}}},
     .load = 20, .memory_mib = 1300, .gpu_share = 2.0 / 7},
    {"a shared GPU that cannot be split", .scene = {L4("node"), .uses = {{"a", 0, 60, 8000}, {"b", 0, 60, 8000}}}, .load = 60, .memory_mib = 10400, .gpu_share = 1},
    {"one that is measured pod by pod", .scene = {L4("node"), .virtual_gpus = true, .uses = {{"a", 0, 10, 2000}, {"b", 0, 60, 9000}, {"", 0, 70, 11000}}},
     .load = 10, .memory_mib = 2600, .gpu_share = 1},
};
/* clang-format on */

static void test_need(void **state)
{
    const struct need_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    const struct sw_device_need need = sw_device_need_of(&analysis->cluster->settings->engine,
                                                         &analysis->usage.workloads.items[0]);

    assert_near(need.load, row->load);
    assert_near(need.memory_mib, row->memory_mib);
    assert_near(need.gpu_share, row->gpu_share);
}

/* clang-format off */
static const struct size_row {
    const char *name, *node;
    double memory_mib; /* the most that fits one unit of its first resource; -1 if nothing does */
} sizes[] = {
    {"the size of a whole GPU", A100("node"), 81920},
    {"of a replica", L4("node"), 23034.0 / 4},
    {"of a slice", NODE("node", A100_LABELS, "nvidia.com/mig-2g.20gb: 24"), 19968},
    {"of a slice that the catalogue lacks", NODE("node", A100_LABELS, "nvidia.com/mig-2g.99gb: 24"), -1},
};
/* clang-format on */

static void test_size(void **state)
{
    const struct size_row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, row->node);
    const struct sw_node_info *node = sw_cluster_node(cluster, "node");
    const struct sw_device_size device = sw_device_size_of(node, &node->resources.items[0]);
    struct sw_device_need need = {.model = device.model, .memory_mib = fmax(row->memory_mib, 0)};

    assert_int_equal(sw_fits_device(&cluster->settings->engine, &need, &device),
                     row->memory_mib >= 0);
    need.memory_mib++;
    assert_false(sw_fits_device(&cluster->settings->engine, &need, &device));
}

int main(void)
{
    ADD_ROWS(fits, test_fit);
    ADD_ROWS(needs, test_need);
    ADD_ROWS(sizes, test_size);
    return run_added();
}
