#include "shared/model/catalogue.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "shared/base/text.h"

/* Models with the same number of slices differ only in their profiles' sizes. Each pair of
 * arguments is the GB in a profile's name, and its usable MiB. */
#define SEVEN_SLICES(gb1, mib1, gb2, mib2, gb4, mib4, gb8, mib8) \
    { \
        {"1g." #gb1 "gb", 19, 1, 1, 7, mib1}, {"1g." #gb2 "gb", 15, 1, 2, 4, mib2}, \
            {"2g." #gb2 "gb", 14, 2, 2, 3, mib2}, {"3g." #gb4 "gb", 9, 3, 4, 2, mib4}, \
            {"4g." #gb4 "gb", 5, 4, 4, 1, mib4}, {"7g." #gb8 "gb", 0, 7, 8, 1, mib8}, \
    }
#define FOUR_SLICES(gb1, mib1, gb2, mib2, gb4, mib4) \
    { \
        {"1g." #gb1 "gb", 14, 1, 1, 4, mib1}, {"2g." #gb2 "gb", 5, 2, 2, 2, mib2}, \
            {"4g." #gb4 "gb", 0, 4, 4, 1, mib4}, \
    }
#define MIG(table) .profiles = {table, SW_COUNT(table)}

static const struct sw_mig_profile a30[] = FOUR_SLICES(6, 5952, 12, 11968, 24, 24000);
static const struct sw_mig_profile rtx_pro_6000[] = FOUR_SLICES(24, 23680, 48, 47616, 96, 95616);
static const struct sw_mig_profile a100_40[] =
    SEVEN_SLICES(5, 4864, 10, 9856, 20, 19968, 40, 40192);
static const struct sw_mig_profile a100_80[] =
    SEVEN_SLICES(10, 9728, 20, 19968, 40, 40192, 80, 80640);
static const struct sw_mig_profile h100_80[] =
    SEVEN_SLICES(10, 9984, 20, 20096, 40, 40320, 80, 81152);
static const struct sw_mig_profile h100_nvl[] =
    SEVEN_SLICES(12, 11008, 24, 22144, 47, 47488, 94, 95360);
static const struct sw_mig_profile gh200[] =
    SEVEN_SLICES(12, 11264, 24, 23552, 48, 47616, 96, 95232);
static const struct sw_mig_profile h200[] =
    SEVEN_SLICES(18, 16384, 35, 33024, 71, 71168, 141, 143104);
static const struct sw_mig_profile b200[] =
    SEVEN_SLICES(23, 20992, 45, 45312, 90, 91648, 180, 182784);

static const struct sw_mig_profile gb200[] =
    SEVEN_SLICES(23, 22528, 47, 46592, 93, 93696, 186, 188416);
static const struct sw_mig_profile b300[] =
    SEVEN_SLICES(34, 31232, 67, 68096, 135, 136704, 269, 274432);

/* For these, some usable sizes are not published, so they are lower bounds. The GH200's two largest
 * are multiples of its 2g.36gb, and the GB300's are those of the B300, which has less memory. */
static const struct sw_mig_profile gh200_144[] =
    SEVEN_SLICES(18, 17920, 36, 36096, 72, 72192, 144, 144384);
static const struct sw_mig_profile gb300[] =
    SEVEN_SLICES(35, 31232, 70, 68096, 139, 136704, 278, 274432);

/* The first match wins, so the more specific names come first. */
static const struct sw_gpu_model models[] = {
    {"T4", "T4", 15360, 65, 320, .profiles = {0}},
    {"V100 32GB", "V100 32GB", 32768, 125, 900, .retired = true},
    {"V100 16GB", "V100", 16384, 125, 900, .retired = true},
    {"A10", "A10", 23028, 125, 600, .profiles = {0}},
    {"A10G", "A10G", 23028, 70, 600, .profiles = {0}},
    {"A30", "A30", 24576, 165, 933, MIG(a30)},
    {"A40", "A40", 46068, 150, 696, .profiles = {0}},
    {"L4", "L4", 23034, 121, 300, .profiles = {0}},
    {"L40S", "L40S", 46068, 362, 864, .profiles = {0}},
    {"A100 80GB", "A100 80GB", 81920, 312, 2039, MIG(a100_80)},
    {"A100 40GB", "A100", 40960, 312, 1555, MIG(a100_40)},
    {"A800 80GB", "A800 80GB", 81920, 312, 2039, MIG(a100_80)},
    {"A800 40GB", "A800", 40960, 312, 1555, MIG(a100_40)},
    {"H100 NVL", "H100 NVL", 95830, 835, 3900, MIG(h100_nvl)},
    {"H100 PCIe", "H100 PCIe", 81559, 756, 2000, MIG(h100_80)},
    {"H100 80GB", "H100", 81559, 989, 3350, MIG(h100_80)},
    {"H800 NVL", "H800 NVL", 95830, 835, 3900, MIG(h100_nvl)},
    {"H800 PCIe", "H800 PCIe", 81559, 756, 2000, MIG(h100_80)},
    {"H800 80GB", "H800", 81559, 989, 3350, MIG(h100_80)},
    {"H200", "H200", 143771, 989, 4800, MIG(h200)},
    {"GH200 144GB", "GH200 144G", 146831, 989, 4900, MIG(gh200_144)},
    {"GH200", "GH200", 97871, 989, 4000, MIG(gh200)},
    {"H20 141GB", "H20 3e", 143771, 148, 4800, MIG(h200)},
    {"H20", "H20", 97871, 148, 4000, MIG(gh200)},
    {"B200", "B200", 183359, 2250, 8000, MIG(b200)},
    {"GB200", "GB200", 189471, 2500, 8000, MIG(gb200)},
    {"B300", "B300", 275040, 2250, 8000, MIG(b300)},
    {"GB300", "GB300", 284208, 2500, 8000, MIG(gb300)},
    /* The DGX Station's. Its profiles' names differ from one driver to the next. */
    {"GB300 252GB", "GB300", 256703, .profiles = {0}},
    {"GB10", "GB10", .unified_memory = true},
    {"RTX PRO 6000", "RTX PRO 6000", 97887, 480, 1600, MIG(rtx_pro_6000)},
};

static bool has_word(const char *text, const char *word, size_t length)
{
    for (const char *at = text; *at; at++)
        if ((at == text || !isalnum((unsigned char)at[-1])) && strncasecmp(at, word, length) == 0 &&
            !isalnum((unsigned char)at[length]))
            return true;
    return false;
}

bool sw_product_has_words(const char *product, const char *words)
{
    while (*words) {
        size_t length = strspn(words, SW_LETTERS_AND_DIGITS);

        if (length > 0 && !has_word(product, words, length))
            return false;
        words += SW_MAX(length, 1);
    }
    return true;
}

/* Reported memory moves by a few per cent with ECC and the driver. */
static bool has_memory(const struct sw_gpu_model *model, int64_t memory_mib)
{
    return memory_mib == 0 || model->unified_memory ||
           llabs(memory_mib - model->memory_mib) <= sw_gpu_model_slack_mib(model);
}

static bool matches(const struct sw_gpu_model *model, const char *product, int64_t memory_mib)
{
    return sw_product_has_words(product, model->words) && has_memory(model, memory_mib);
}

const struct sw_gpu_model *sw_gpu_model_at(const sw_gpu_models *own, size_t index)
{
    if (index < own->count)
        return &own->items[index];
    return index - own->count < SW_COUNT(models) ? &models[index - own->count] : NULL;
}

const struct sw_gpu_model *sw_gpu_model_find(const sw_gpu_models *own, const char *product,
                                             int64_t memory_mib)
{
    const struct sw_gpu_model *found = NULL;

    SW_EACH (model, *own)
        if (matches(model, product, memory_mib))
            return model;

    /* Of two sizes that go by one name, the nearer wins. */
    for (const struct sw_gpu_model *model = models; model < models + SW_COUNT(models); model++)
        if (matches(model, product, memory_mib) &&
            (!found ||
             (memory_mib > 0 && sw_streq(found->words, model->words) &&
              llabs(model->memory_mib - memory_mib) < llabs(found->memory_mib - memory_mib))))
            found = model;
    if (found)
        return found;

    /* A name such as "a100" gives only the family, so the memory picks the model. */
    for (size_t i = 0; i < SW_COUNT(models) && memory_mib > 0; i++)
        if (has_word(product, models[i].words, strcspn(models[i].words, " ")) &&
            !sw_startswith(models[i].words, "RTX") && has_memory(&models[i], memory_mib))
            return &models[i];
    return NULL;
}

const struct sw_mig_profile *sw_mig_profile_find(const struct sw_gpu_model *model, const char *name)
{
    if (!model)
        return NULL;
    SW_EACH (profile, model->profiles)
        if (sw_startswith(name, profile->name))
            return profile;
    return NULL;
}

double sw_mig_profile_share(const struct sw_gpu_model *model, const char *name)
{
    bool known = model && model->profiles.count > 0;
    int per_gpu = known ? model->profiles.items[model->profiles.count - 1].compute_slices : 7;
    long slices = strtol(name, NULL, 10); /* every name starts with its compute slices */

    return slices > 0 && slices < per_gpu ? (double)slices / per_gpu : 1;
}

double sw_load_on_model(double load, const struct sw_gpu_model *from, const struct sw_gpu_model *to)
{
    if (from == to)
        return load;
    if (!from || !to || SW_MIN(from->tflops, to->tflops) <= 0 ||
        SW_MIN(from->bandwidth_gbs, to->bandwidth_gbs) <= 0)
        return NAN;
    return load *
           fmax((double)from->tflops / to->tflops, (double)from->bandwidth_gbs / to->bandwidth_gbs);
}
