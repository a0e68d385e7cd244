/* node.h: decodes a Node. Call it through sw_decode(). */
#pragma once

#include "shared/json/field_mask.h"

extern const struct sw_field_mask sw_node_mask[];

void *sw_node_decode(const struct sw_json *object, const char *namespace);
