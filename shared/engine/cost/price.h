/* price.h: what a GPU costs. */
#pragma once

#include "shared/model/node_info.h"

#define SW_HOURS_A_MONTH 730.0

/* USD a month for one physical card of the host. NaN if it has no price, or `host` is NULL. */
double sw_card_monthly_cost(const struct sw_settings *settings, const struct sw_node_info *info);
