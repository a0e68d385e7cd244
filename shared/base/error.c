#include "shared/base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool sw_fail(struct sw_error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    return false;
}

bool sw_error_prefix(struct sw_error *err, const char *format, ...)
{
    const struct sw_error cause = *err;
    char context[sizeof err->message / 2];
    va_list args;

    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    return sw_fail(err, "%s: %s", context, cause.message);
}

bool sw_error_in_file(struct sw_error *err, const char *file)
{
    unsigned line = err->line;

    err->line = 0;
    return line > 0 ? sw_error_prefix(err, "%s:%u", file, line) : sw_error_prefix(err, "%s", file);
}
