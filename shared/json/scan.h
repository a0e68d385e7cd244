/* scan.h: steps through JSON text, checking its grammar (RFC 8259) and building nothing.
 *
 * The first fault sets `err` and `failed` and moves to the end, so every loop stops: scan straight
 * through, then test `failed` once. */
#pragma once

#include "shared/json/json.h"

struct sw_span {
    const char *text; /* not followed by a NUL */
    size_t length;
};

struct sw_scan {
    const char *text, *at, *end;
    size_t depth;       /* the objects and arrays that are open */
    size_t values;      /* passed by sw_scan_value() so far */
    const char *oddity; /* why json-c could not take what was passed, though it is JSON; or NULL */
    bool failed;
    struct sw_error *err;
};

/* Passes white space, and returns the byte after it, or 0 at the end. */
char sw_scan_peek(struct sw_scan *scan);

/* Passes one value, with all that it holds. */
struct sw_span sw_scan_value(struct sw_scan *scan);

/* Moves to member or item number `index` of the object or array that `close` ends. For 0, the scan
 * must be at its opening bracket. Returns false once past the closing one. */
bool sw_scan_next(struct sw_scan *scan, size_t index, char close);

/* Passes a member's key and colon. Returns the key as it is written, with its quotes. */
struct sw_span sw_scan_key(struct sw_scan *scan);

SW_PRINTF(2, 3) void sw_scan_fail(struct sw_scan *scan, const char *format, ...);
