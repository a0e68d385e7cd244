/* price_list.h: the clouds' list prices for their GPU instance types. price_list.c has the figures
 * and their sources. */
#pragma once

#include "shared/base/macros.h"

struct sw_list_price {
    const char *name;
    double hourly; /* in USD, on demand */
};
typedef SW_LIST(const struct sw_list_price) sw_list_prices;

/* The prices of one cloud, in one region, on one day. */
struct sw_price_list {
    const char *cloud, *region, *date;
    sw_list_prices types;

    /* Such a type costs its own price, and that of each GPU that is attached to it. */
    sw_list_prices types_without_gpus, attached_gpus;
};

#define SW_PRICE_LIST_COUNT 4
extern const struct sw_price_list sw_price_lists[SW_PRICE_LIST_COUNT];
