/* node.h: decodes a Node. Call it through sw_decode(). */
#pragma once

#include "shared/base/reader.h"

void *sw_node_decode(const struct sw_json *object, const char *namespace);
