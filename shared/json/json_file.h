/* json_file.h: reads a file of JSON into trees that remember their lines (lines.h).
 *
 * libyaml reads most JSON, but slowly, and it refuses three things that kubectl takes: one object
 * after another, as jq prints them; escaped surrogate pairs; and keys of over 1,024 characters. */
#pragma once

#include "shared/json/json.h"

/* Is the text one or more JSON objects or arrays, in UTF-8 and within the limits? */
bool sw_json_file_is_valid(const struct sw_buf *text, size_t max_values);

/* Returns an array of the documents in a valid text. Of a key that is given twice, the last value
 * counts. With `refuses_repeats` it returns NULL instead, with `err` and its line set. */
SW_MUST_USE struct json_object *sw_json_file_load(const struct sw_buf *text, bool refuses_repeats,
                                                  struct sw_error *err);
