#include "shared/model/observed_gpus.h"

#include <stdlib.h>

#include "shared/model/catalogue.h"

/* The total is a sum of readings that are not taken at one instant, so it varies a little. */
static bool is_same_memory(int64_t a, int64_t b)
{
    return llabs(a - b) <= SW_MIN(a, b) / 64;
}

bool sw_observed_gpus_equal(const struct sw_observed_gpus *a, const struct sw_observed_gpus *b)
{
    static const struct sw_observed_gpus nothing = {.product = ""};

    a = a ? a : &nothing;
    b = b ? b : &nothing;
    if (a->present.count != b->present.count)
        return false;
    for (size_t i = 0; i < a->present.count; i++)
        if (!sw_streq(a->present.items[i].name, b->present.items[i].name) ||
            a->present.items[i].gpus != b->present.items[i].gpus)
            return false;
    return sw_streq(a->product, b->product) && is_same_memory(a->gpu_mib, b->gpu_mib) &&
           a->gpus == b->gpus && a->has_slices == b->has_slices &&
           a->opencost_hourly == b->opencost_hourly;
}

int64_t sw_observed_present_gpus(const struct sw_observed_gpus *observed)
{
    int64_t gpus = 0;

    if (observed)
        SW_EACH (model, observed->present)
            gpus += model->gpus;
    return gpus;
}

bool sw_observed_explains_count(const struct sw_observed_gpus *observed, const char *product,
                                int64_t labelled, int64_t advertised)
{
    if (!observed || observed->has_slices || sw_observed_present_gpus(observed) != advertised)
        return false;
    SW_EACH (model, observed->present)
        if (sw_product_has_words(model->name, product) &&
            sw_product_has_words(product, model->name))
            return model->gpus == labelled;
    return false;
}
