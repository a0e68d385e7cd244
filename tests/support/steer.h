/* steer.h: does with /mutate's answer what the API server would. */
#pragma once

#include "shared/json/json.h"

/* Applies the answer's JSON Patch, if it has one, to `pod`. False if it cannot be applied. */
bool apply_patch(struct json_object *answer, struct json_object *pod);
