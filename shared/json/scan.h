/* scan.h: steps through JSON text, checking its grammar (RFC 8259) and building nothing.
 *
 * The first fault sets `err` and `failed` and moves to the end, so every loop stops: scan straight
 * through, then test `failed` once. */
#pragma once

#include "shared/base/error.h"

/* How deeply the values that json-c is given may nest. */
#define SW_JSON_MAX_DEPTH 128

struct sw_span {
    const char *text; /* not followed by a NUL */
    size_t length;
};

struct sw_scan {
    const char *text, *at, *end;
    size_t depth;            /* how many objects and arrays are open */
    size_t values;           /* how many values sw_scan_value() has passed */
    const char *unsupported; /* why json-c cannot take the valid JSON that was passed, or NULL */
    bool failed;
    struct sw_error *err;
};

struct sw_scan sw_scan_start(const char *text, size_t length, struct sw_error *err);

/* Call it after the outermost value. Fails unless that was an object or array and ends the text. */
void sw_scan_finish(struct sw_scan *scan);

/* Passes white space, and returns the byte after it, or 0 at the end. */
char sw_scan_peek(struct sw_scan *scan);

/* Passes one value, with all that it holds. */
struct sw_span sw_scan_value(struct sw_scan *scan);

/* Moves to member or item number `index` of the object or array that `close` ends. For 0, the scan
 * must be at its opening bracket. Returns false once past the closing one. */
bool sw_scan_next(struct sw_scan *scan, size_t index, char close);

/* Passes a member's key and colon. Returns the key as it is written, with its quotes. */
struct sw_span sw_scan_key(struct sw_scan *scan);

/* Is this value a string that has no escapes, so that its text can be used as it stands? */
bool sw_span_is_plain_string(struct sw_span value);
