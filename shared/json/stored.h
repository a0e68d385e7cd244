/* stored.h: parses an object that the API server has stored.
 *
 * In a free-form field, such as a DRA driver's parameters, the API server takes JSON that json-c
 * cannot hold. That must not hide the object from us. */
#pragma once

#include "shared/json/field_mask.h"

/* As sw_json_pick(), but a NUL in a key reads as '?', and what is nested too deeply as empty. */
SW_MUST_USE struct json_object *sw_json_pick_stored(const char *text, size_t length,
                                                    const struct sw_field_mask *mask,
                                                    size_t max_values, struct sw_error *err);
