/* neighbours.h: whom a pod shares its GPUs with, and what it can expect there, in plain words. */
#pragma once

#include "shared/base/message.h"
#include "shared/engine/usage/node_load.h"

/* It adds nothing for a pod whose GPUs NVIDIA's device plugin did not hand out. */
void sw_neighbours_describe(const struct sw_node_load *load, const struct sw_pod *pod,
                            struct sw_message_builder *out);
