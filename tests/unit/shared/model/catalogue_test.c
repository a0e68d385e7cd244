#include "shared/model/catalogue.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/testing.h"

static const struct model_row {
    const char *product, *model;
    int64_t mib;
} models[] = {
    {.product = "NVIDIA A100 80GB PCIe", .model = "A100 80GB"},
    {.product = "A100-SXM4-40GB", .model = "A100 40GB", .mib = 40537},
    {.product = "a100", .model = "A100 80GB", .mib = 81920},
    {.product = "NVIDIA-RTX-A1000", .model = "?"},
    {.product = "NVIDIA-A10G", .model = "A10G"},
    {.product = "NVIDIA-L40S", .model = "L40S"},
    {.product = "NVIDIA-L40", .model = "?"},
    {.product = "Tesla-V100-SXM2-32GB-LS", .model = "V100 32GB"},
    {.product = "NVIDIA-H100-NVL", .model = "H100 NVL"},
    {.product = "NVIDIA-GH200-480GB", .model = "GH200"},
    {.product = "NVIDIA-GH200-144G-HBM3e", .model = "GH200 144GB", .mib = 146831},
    {.product = "gh200", .model = "GH200 144GB", .mib = 146831},
    {.product = "NVIDIA-A800-SXM4-80GB", .model = "A800 80GB"},
    {.product = "NVIDIA A800 40GB Active", .model = "A800 40GB"},
    {.product = "NVIDIA-H800", .model = "H800 80GB", .mib = 81559},
    {.product = "NVIDIA-H20", .model = "H20", .mib = 97871},
    {.product = "NVIDIA-H20-3e", .model = "H20 141GB"},
    {.product = "NVIDIA-H200", .model = "H200"},
    {.product = "NVIDIA-GB200", .model = "GB200", .mib = 189471},
    {.product = "NVIDIA B300 SXM6 AC", .model = "B300", .mib = 275040},
    {.product = "nvidia-gb300", .model = "GB300"},
    {.product = "NVIDIA-GB300", .model = "GB300", .mib = 284208},
    {.product = "NVIDIA GB300", .model = "GB300 252GB", .mib = 256703},
    {.product = "NVIDIA-GB10", .model = "GB10"},
    {.product = "NVIDIA GB10", .model = "GB10", .mib = 122570},
    {.product = "NVIDIA A10-4Q", .model = "?", .mib = 4096},
    {.product = "NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition", .model = "RTX PRO 6000"},
};

static void test_model(void **state)
{
    const struct model_row *row = *state;
    const struct sw_gpu_model *model =
        sw_gpu_model_find(&(sw_gpu_models){0}, row->product, row->mib);

    assert_string_equal(model ? model->name : "?", row->model);
}

static void no_profile_promises_more_memory_than_its_gpu_or_its_name(void **state)
{
    const struct sw_gpu_model *model;

    for (size_t i = 0; (model = sw_gpu_model_at(&(sw_gpu_models){0}, i)); i++) {
        SW_EACH (profile, model->profiles) {
            assert_in_range(profile->memory_mib * profile->per_gpu, 1, model->memory_mib);
            assert_in_range(profile->memory_mib, 1,
                            1024 * strtol(profile->name + strlen("1g."), NULL, 10));
        }
    }
}

int main(void)
{
    ADD_TEST(no_profile_promises_more_memory_than_its_gpu_or_its_name);
    ADD_ROWS(models, test_model);
    return run_added();
}
