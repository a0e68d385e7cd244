/* drift.h: tells a real change from a measurement that has only moved a little, since every write
 * wakes the scheduler and all other watchers.
 *
 * The comparison is always with what is published. So a slow drift is written once it adds up, and
 * a restart rewrites nothing. docs/advice.md lists the tolerances. */
#pragma once

#include "shared/base/message.h"
#include "shared/json/json.h"

/* Is `published` this message, with each of its measurements within tolerance? White space does not
 * count, because annotations are wrapped. If `published` is NULL, the message must have no text. */
bool sw_message_still_holds(const char *published, const struct sw_message *message);

typedef SW_LIST(const struct sw_message *) sw_messages;

/* The same for a whole status. `messages` are those among the texts of `current` that quote
 * measurements. Conditions' transition times do not count. */
bool sw_status_still_holds(struct json_object *published, struct json_object *current,
                           const sw_messages *messages);

/* Gives each condition in `current` its published transition time, unless its status has changed.
 */
void sw_status_keep_times(struct json_object *published, struct json_object *current);
