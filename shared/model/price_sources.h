/* price_sources.h: where the prices behind some figures come from, so that every output that shows
 * money can say so. */
#pragma once

#include "shared/model/prices.h"

/* A zeroed one is empty. */
struct sw_price_sources {
    bool has_source[SW_PRICE_SOURCE_COUNT];
    bool has_list[SW_PRICE_LIST_COUNT];
    bool has_discount;
    bool has_other_region; /* a list was used for a node outside its region */
};

void sw_price_sources_add(struct sw_price_sources *sources, struct sw_price_origin origin);

/* Returns a phrase for each source, such as "the config" or "AWS list prices (us-east-1, on demand,
 * 2026-07-20)". It is empty if nothing has a price. */
sw_texts sw_price_sources_names(const struct sw_price_sources *sources, struct sw_arena *arena);

/* Returns "Prices are from ...", with a second sentence if a list is of another region than a node.
 * It is NULL if nothing has a price. */
const char *sw_price_sources_sentence(const struct sw_price_sources *sources,
                                      struct sw_arena *arena);

/* Returns the sentence for phrases that sw_price_sources_names() gave, or NULL for none. */
const char *sw_price_names_sentence(sw_texts names, struct sw_arena *arena);
