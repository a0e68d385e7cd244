/* device_selector.h: reads the usual equality tests out of a DRA selector. It is not an interpreter
 * of CEL: whatever it does not recognise is left out, so the result accepts at least every device
 * that the selector does. */
#pragma once

#include "shared/json/reader.h"
#include "shared/model/dra.h"

/* Reads a list of selectors, all of which must hold. */
struct sw_device_selector sw_device_selector_decode(const struct sw_json *list,
                                                    struct sw_arena *arena);

/* The name of an attribute or a capacity, without the domain of NVIDIA's driver. */
const char *sw_unqualified(const char *name);
