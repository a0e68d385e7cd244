/* node_profile.h: what was measured on one GPU node, and the advice that follows. */
#pragma once

#include "shared/engine/usage/join.h"

/* The site must have a host, and its tenants' groups their profiles. The result lives
 * in `arena`. */
struct sw_node_advice *sw_node_advice_new(const struct sw_usage *usage, const struct sw_site *site,
                                          struct sw_arena *arena);
