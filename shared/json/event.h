/* event.h: one step through a file of YAML or JSON. The file reads as a list of its documents. */
#pragma once

#include "shared/base/buf.h"

/* The most text that one value, or one object with all that it holds, may have. */
#define SW_MAX_OBJECT_BYTES (64 * SW_MIB)

enum sw_event_type {
    SW_EVENT_SCALAR,
    SW_EVENT_ALIAS,
    SW_EVENT_LIST,
    SW_EVENT_MAPPING,
    SW_EVENT_END, /* of a list, a mapping or the file */
};

/* Its texts are valid until the next event. */
struct sw_event {
    enum sw_event_type type;
    unsigned line;
    const char *anchor; /* the one that it sets, or that an alias names; may be NULL */

    /* These describe a scalar. The text ends with a NUL, and may hold others. */
    const char *text;
    size_t length;
    bool is_plain; /* it has no quotes */
    bool is_text;  /* its quotes or its tag make it a string, whatever it looks like */
};
