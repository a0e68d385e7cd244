/* text.h: questions about C strings. */
#pragma once

#include <string.h>

#include "shared/base/macros.h"

typedef SW_LIST(const char *) sw_texts;

/* Most texts differ in their first byte, which takes no call to find out. */
static inline bool sw_streq(const char *a, const char *b)
{
    return a[0] == b[0] && strcmp(a, b) == 0;
}

/* Is the text neither NULL nor empty? */
static inline bool sw_is_set(const char *text)
{
    return text && text[0] != '\0';
}

/* Does the text consist only of these characters? Empty text does. */
static inline bool sw_has_only(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

#define SW_LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* Returns what follows `prefix` in `text`, or NULL if it starts otherwise. */
const char *sw_startswith(const char *text, const char *prefix);
bool sw_endswith(const char *text, const char *suffix);

/* `choices` ends with NULL, as one made by SW_TEXTS does. */
#define SW_TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})
bool sw_is_one_of(const char *text, const char *const *choices);
bool sw_startswith_one_of(const char *text, const char *const *prefixes);

/* Returns the choice that `text` is probably a typo for, or NULL. */
const char *sw_closest(const char *text, const char *const *choices);

bool sw_texts_contain(const sw_texts *texts, const char *text);
void sw_texts_sort(sw_texts *texts);

/* For SW_SORT. The first orders structs by their first member, which is text. The second does the
 * same for pointers to such structs. */
sw_compare_fn sw_by_first_text, sw_by_first_text_of_pointer;

/* Both read the whole text as a decimal number. Nothing is stored on failure. */
SW_MUST_USE bool sw_parse_int(const char *text, int64_t *value);
SW_MUST_USE bool sw_parse_double(const char *text, double *value);

/* Returns the length of the UTF-8 character at `text`, or 0 if it is not valid. */
size_t sw_utf8_length(const char *text);

/* Returns "s", unless `count` is 1. */
const char *sw_plural(size_t count);

uint64_t sw_hash(const char *text);
