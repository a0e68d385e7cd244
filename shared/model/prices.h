/* prices.h: what a node costs, by the prices in the config. */
#pragma once

#include "shared/model/node_info.h"

/* The price in USD for one hour, after the discount. NaN if the config gives none. */
double sw_node_hourly_price(const struct sw_settings *settings, const struct sw_node_info *node);
