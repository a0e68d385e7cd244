/* yaml_events.h: steps through a file of YAML with libyaml, and explains its errors. */
#pragma once

#include <yaml.h>

#include "shared/base/error.h"
#include "shared/json/event.h"

struct sw_yaml_events {
    yaml_parser_t parser;
    yaml_event_t event;
    const struct sw_buf *text;
    size_t given;          /* how much of the text libyaml has */
    size_t given_at_event; /* how much it had at the last event */
    struct sw_error *err;
};

/* `text` must outlive `events`, which must not move. */
void sw_yaml_events_start(struct sw_yaml_events *events, const struct sw_buf *text,
                          struct sw_error *err);
void sw_yaml_events_done(struct sw_yaml_events *events);

SW_MUST_USE bool sw_yaml_events_next(struct sw_yaml_events *events, struct sw_event *event);

/* Names the two usual causes of an error on this line that libyaml's own words do not explain.
 * Returns "" for any other. */
const char *sw_yaml_hint(const struct sw_buf *text, unsigned line);
