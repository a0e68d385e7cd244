/* macros.h: the GNU C extensions that we use, and the list type. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define SW_MUST_USE __attribute__((warn_unused_result))
#define SW_PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define SW_CLEANUP(fn) __attribute__((cleanup(fn)))
#define SW_DEFINE_CLEANUP(type, fn) \
    static inline void fn##p(__typeof__(type) *p) \
    { \
        if (*p) \
            fn(*p); \
    }

/* Yields the pointer and nulls the variable. */
#define SW_TAKE(p) \
    __extension__({ \
        __typeof__(p) taken_ = (p); \
        (p) = NULL; \
        taken_; \
    })

#define SW_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Both evaluate an argument twice. */
#define SW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SW_MAX(a, b) ((a) > (b) ? (a) : (b))

/* An array with its length. SW_PUSH in arena.h grows one. */
#define SW_LIST(type) \
    struct { \
        __typeof__(type) *items; \
        size_t count; \
    }

/* Declares `item` and points it at each element of a list in turn. */
#define SW_EACH(item, list) \
    for (__typeof__(*(list).items) *(item) = (list).items; \
         (item) && (item) < (list).items + (list).count; (item)++)

/* qsort for an SW_LIST, which may be empty. */
typedef int sw_compare_fn(const void *a, const void *b);
#define SW_SORT(list, compare) sw_sort((list).items, (list).count, sizeof *(list).items, compare)

static inline void sw_sort(void *items, size_t count, size_t size, sw_compare_fn *compare)
{
    if (count > 1)
        qsort(items, count, size, compare);
}
