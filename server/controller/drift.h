/* drift.h: tells a real change from a number that wobbles. The comparison is always with what is
 * published, so a slow drift is written once it adds up, and a restart rewrites nothing. */
#pragma once

#include "shared/json/json.h"

/* Texts match if they differ only in line breaks, and by a little in numbers that are followed by
 * "%" or " GiB". Other numbers are counts, and must be equal. Either text may be NULL. */
bool sw_text_still_holds(const char *published, const char *current);

/* The same for a whole status. Times of transition are passed over. */
bool sw_status_still_holds(struct json_object *published, struct json_object *current);

/* Gives each condition in `current` the published time of transition, unless it has changed. */
void sw_status_keep_times(struct json_object *published, struct json_object *current);
