#include "shared/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <openssl/asn1.h>
#include <stdlib.h>

const char *sw_startswith(const char *text, const char *prefix)
{
    size_t same = 0;

    /* Most texts differ at their first bytes, sooner than strlen() and strncmp() would return. */
    while (text[same] == prefix[same] && prefix[same] != '\0')
        same++;
    return prefix[same] == '\0' ? text + same : NULL;
}

bool sw_endswith(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);

    return length >= suffix_length && sw_streq(text + length - suffix_length, suffix);
}

bool sw_is_one_of(const char *text, const char *const *choices)
{
    for (; *choices; choices++)
        if (sw_streq(text, *choices))
            return true;
    return false;
}

bool sw_startswith_one_of(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (sw_startswith(text, *prefixes))
            return true;
    return false;
}

/* Returns the Levenshtein distance, ignoring case, or SIZE_MAX if `b` is long. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t row[64];
    size_t length = strlen(b);
    if (length >= SW_COUNT(row))
        return SIZE_MAX;

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0];

        row[0]++;
        for (size_t j = 1; j <= length; j++) {
            bool same = tolower((unsigned char)*a) == tolower((unsigned char)b[j - 1]);
            size_t replaced = same ? diagonal : diagonal + 1;
            size_t shifted = SW_MIN(row[j], row[j - 1]) + 1;

            diagonal = row[j];
            row[j] = SW_MIN(replaced, shifted);
        }
    }
    return row[length];
}

const char *sw_closest(const char *text, const char *const *choices)
{
    const char *best = NULL;
    size_t length = strlen(text);
    size_t best_distance = SIZE_MAX;

    for (; *choices; choices++) {
        size_t distance = edit_distance(text, *choices);
        bool plausible =
            distance <= SW_MAX(length / 3, 2) || (length >= 4 && strcasestr(*choices, text));

        if (plausible && distance < best_distance) {
            best = *choices;
            best_distance = distance;
        }
    }
    return best;
}

bool sw_texts_contain(const sw_texts *texts, const char *text)
{
    SW_EACH (item, *texts)
        if (sw_streq(*item, text))
            return true;
    return false;
}

int sw_by_first_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int sw_by_first_text_of_pointer(const void *a, const void *b)
{
    return sw_by_first_text(*(const void *const *)a, *(const void *const *)b);
}

void sw_texts_sort(sw_texts *texts)
{
    SW_SORT(*texts, sw_by_first_text);
}

bool sw_parse_int(const char *text, int64_t *value)
{
    char *end;

    errno = 0;
    long long parsed = strtoll(text, &end, 10);
    if (errno != 0 || end == text || *end != '\0' || isspace((unsigned char)*text))
        return false;
    *value = parsed;
    return true;
}

bool sw_parse_double(const char *text, double *value)
{
    char *end;
    double parsed = strtod(text, &end);

    if (end == text || *end != '\0' || !sw_has_only(text, "+-.0123456789eE") || !isfinite(parsed))
        return false;
    *value = parsed;
    return true;
}

size_t sw_utf8_length(const char *text)
{
    unsigned long code = 0;

    if ((unsigned char)text[0] < 0x80)
        return 1;

    /* OpenSSL refuses overlong forms and surrogates. */
    int length = UTF8_getc((const unsigned char *)text, (int)strnlen(text, 4), &code);
    return length > 0 && code <= 0x10FFFF ? (size_t)length : 0;
}

const char *sw_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* This is FNV-1a, folded so that the low bits depend on all of it. */
uint64_t sw_hash(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash ^ hash >> 32;
}
