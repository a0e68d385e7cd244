#include "shared/model/catalogue.h"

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
    {.product = "NVIDIA-GH200-144G-HBM3e", .model = "?", .mib = 146831},
    {.product = "NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition", .model = "RTX PRO 6000"},
};

static void test_model(void **state)
{
    const struct model_row *row = *state;
    const struct sw_gpu_model *model =
        sw_gpu_model_find(&(sw_gpu_models){0}, row->product, row->mib);

    assert_string_equal(model ? model->name : "?", row->model);
}

int main(void)
{
    ADD_ROWS(models, test_model);
    return run_added();
}
