/* json_events.h: steps through a file of JSON.
 *
 * libyaml reads most JSON, but slowly, and it refuses three things that kubectl takes: one object
 * after another, as jq prints them; escaped surrogate pairs; and keys of over 1,024 characters. */
#pragma once

#include "shared/json/event.h"
#include "shared/json/scan.h"

/* Is the text one or more JSON objects or arrays, which json-c can hold? */
bool sw_json_events_can_read(const struct sw_buf *text);

struct sw_json_events {
    struct sw_scan scan;
    unsigned line;
    struct sw_buf scalar;
};

/* `text` must have passed the test above, and must outlive `events`. */
void sw_json_events_start(struct sw_json_events *events, const struct sw_buf *text,
                          struct sw_error *err);
void sw_json_events_done(struct sw_json_events *events);

SW_MUST_USE bool sw_json_events_next(struct sw_json_events *events, struct sw_event *event);
