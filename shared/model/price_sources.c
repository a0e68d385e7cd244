#include "shared/model/price_sources.h"

#include "shared/base/buf.h"

void sw_price_sources_add(struct sw_price_sources *sources, struct sw_price_origin origin)
{
    sources->has_source[origin.source] = true;
    if (origin.source == SW_PRICE_LIST)
        sources->has_list[origin.list - sw_price_lists] = true;
    sources->has_discount |= origin.is_discounted;
    sources->has_other_region |= origin.is_of_other_region;
}

sw_texts sw_price_sources_names(const struct sw_price_sources *sources, struct sw_arena *arena)
{
    sw_texts names = {0};

    if (sources->has_source[SW_PRICE_CONFIG])
        *SW_PUSH(arena, names) = "the config";
    if (sources->has_source[SW_PRICE_OPENCOST])
        *SW_PUSH(arena, names) = "OpenCost";
    for (size_t i = 0; i < SW_PRICE_LIST_COUNT; i++) {
        const struct sw_price_list *list = &sw_price_lists[i];

        if (sources->has_list[i])
            *SW_PUSH(arena, names) = sw_arena_printf(arena, "%s list prices (%s, on demand, %s)",
                                                     list->cloud, list->region, list->date);
    }
    if (sources->has_discount && names.count > 0)
        *SW_PUSH(arena, names) = "the config's discount";
    if (sources->has_source[SW_PRICE_RECORDED])
        *SW_PUSH(arena, names) = "sliceward's records of past hours";
    return names;
}

const char *sw_price_names_sentence(sw_texts names, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    for (size_t i = 0; i < names.count; i++) {
        sw_buf_separate(&text, i + 1 == names.count ? " and " : ", ");
        sw_buf_add(&text, names.items[i]);
    }
    return names.count > 0 ? sw_arena_printf(arena, "Prices are from %s.", sw_buf_text(&text))
                           : NULL;
}

const char *sw_price_sources_sentence(const struct sw_price_sources *sources,
                                      struct sw_arena *arena)
{
    const char *sentence = sw_price_names_sentence(sw_price_sources_names(sources, arena), arena);

    if (!sources->has_other_region)
        return sentence;
    return sw_arena_printf(arena, "%s Some nodes are in another region, where prices may differ.",
                           sentence);
}
