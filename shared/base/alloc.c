#include "shared/base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void sw_must_succeed(bool succeeded)
{
    if (!succeeded) {
        fputs("sliceward: out of memory\n", stderr);
        abort();
    }
}

void *sw_must(void *pointer)
{
    sw_must_succeed(pointer != NULL);
    return pointer;
}

void *sw_calloc(size_t count, size_t size)
{
    return sw_must(calloc(SW_MAX(count, 1), size));
}

char *sw_strdup(const char *text)
{
    return sw_must(strdup(text));
}

void sw_free_variable(const void *variable)
{
    void *pointer;

    memcpy(&pointer, variable, sizeof pointer);
    free(pointer);
}
