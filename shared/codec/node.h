/* node.h: decodes a Node. Call it through sw_decode(). */
#pragma once

#include "shared/base/shape.h"

extern const struct sw_shape sw_node_shape[];

void *sw_node_decode(const struct sw_json *object, const char *namespace);
