/* error.h: an error is a sentence that names the cause and gains its place on the way up. */
#pragma once

#include "shared/base/macros.h"

struct sw_error {
    char message[768]; /* empty while nothing has failed */
    unsigned line;     /* in the file being read, if known */
};

static inline bool sw_failed(const struct sw_error *err)
{
    return err->message[0] != '\0';
}

/* Replaces the message. Returns false, for `return sw_fail(...)`. */
SW_PRINTF(2, 3) bool sw_fail(struct sw_error *err, const char *format, ...);

/* Puts "CONTEXT: " before the message. Returns false. */
SW_PRINTF(2, 3) bool sw_error_prefix(struct sw_error *err, const char *format, ...);

/* Puts "FILE:LINE: " before the message. Returns false. */
bool sw_error_in_file(struct sw_error *err, const char *file);
