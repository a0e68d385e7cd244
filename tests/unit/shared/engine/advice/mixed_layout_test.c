#include "shared/engine/advice/mixed_layout.h"

#include <stdlib.h>

#include "tests/support/fixtures.h"

/* Where NVIDIA lets a profile start, as bits over the GPU's memory slices. */
static unsigned legal_starts(const struct sw_mig_profile *profile, int gpu_slices)
{
    if (profile->memory_slices == 1)
        return gpu_slices == 8 ? 0x7F : 0x0F;
    if (profile->memory_slices == 2)
        return gpu_slices == 4 ? 0x05 : profile->compute_slices == 1 ? 0x55 : 0x15;
    return profile->compute_slices == 3 ? 0x11 : 0x01;
}

static bool can_place(const struct sw_gpu_layout *gpu, size_t next, unsigned taken, int gpu_slices)
{
    if (next == gpu->slices.count)
        return true;

    const struct sw_mig_profile *profile = gpu->slices.items[next].mig_profile;
    for (unsigned start = 0; start < 8; start++) {
        unsigned range = ((1U << profile->memory_slices) - 1) << start;

        if ((legal_starts(profile, gpu_slices) >> start & 1) && !(taken & range) &&
            can_place(gpu, next + 1, taken | range, gpu_slices))
            return true;
    }
    return false;
}

static void check_random_layout(const struct sw_gpu_model *model)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_settings *settings = sw_settings_new();
    const struct sw_node_info node = {.hardware.model = model};
    int64_t wanted = 0, given = 0;
    sw_node_workloads workloads = {0};

    for (long count = 1 + random() % 12; count > 0; count--) {
        struct sw_workload_profile *profile = SW_NEW(&arena, struct sw_workload_profile, 1);
        double load = (double)(random() % (random() % 2 ? 20 : 100));

        *profile = (struct sw_workload_profile){
            .key = sw_arena_printf(&arena, "%ld", count),
            .status = SW_STATUS_OK,
            .intensity = load < 70 ? SW_INTENSITY_MEDIUM : SW_INTENSITY_HIGH,
            .mig_profile = "",
            .units_per_pod = 1,
            .typical_node = &node,
            .is_production = random() % 2,
            .busy_load = load,
            .memory_need_mib = (double)(random() % (model->memory_mib / (1 + random() % 8))),
        };
        *SW_PUSH(&arena, workloads) =
            (struct sw_node_workload){profile, 1 + random() % 3, .is_there_now = true};
        wanted += workloads.items[workloads.count - 1].units;
    }

    const sw_gpu_layouts gpus = sw_mixed_layout(&settings->engine, model, &workloads, &arena);
    SW_EACH (gpu, gpus) {
        assert_true(
            can_place(gpu, 0, 0, model->profiles.items[model->profiles.count - 1].memory_slices));
        assert_true((gpu->slices.count == 0) == (gpu->whole_for != NULL));
        SW_EACH (slice, gpu->slices) {
            double share = sw_mig_profile_share(model, slice->mig_profile->name);

            assert_true(slice->workload->memory_need_mib <= (double)slice->mig_profile->memory_mib);
            assert_true(!slice->workload->is_production ||
                        slice->workload->busy_load <= 70 * share);
        }
        given += gpu->whole_for ? 1 : (int64_t)gpu->slices.count;
    }
    assert_int_equal(given, wanted);
}

static void every_layout_is_legal_and_holds_its_workloads(void **state)
{
    const struct sw_gpu_model *model;
    size_t with_mig = 0;

    srandom(1);
    for (size_t i = 0; (model = sw_gpu_model_at(&(sw_gpu_models){0}, i)); i++) {
        with_mig += model->profiles.count > 0;
        for (int round = 0; round < 500 && model->profiles.count > 0; round++)
            check_random_layout(model);
    }
    assert_true(with_mig >= 10);
}

int main(void)
{
    ADD_TEST(every_layout_is_legal_and_holds_its_workloads);
    return run_added();
}
