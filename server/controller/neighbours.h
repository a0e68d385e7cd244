/* neighbours.h: whom a pod shares its GPUs with, and what it can expect there, in plain words. */
#pragma once

#include "shared/base/buf.h"
#include "shared/engine/usage/node_load.h"

/* Adds nothing for a pod whose GPUs the device plugin did not hand out. */
void sw_neighbours_describe(const struct sw_outlook *outlook, const struct sw_pod *pod,
                            struct sw_buf *out);
