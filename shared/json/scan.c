/* scan.c
 *
 * Each pass_ function takes the place where a token starts, and returns the place after it. Only
 * the public functions store a place in the scan, so the inner loops keep it in a register.
 */
#include "shared/json/scan.h"

#include <ctype.h>
#include <endian.h>
#include <string.h>

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

/* The API server takes objects that nest 10,000 deep, and wraps them in lists and reviews. */
enum {
    MAX_DEPTH = 10100
};

/* The compiler uses the processor's vector instructions for these. */
typedef unsigned char byte_vector __attribute__((vector_size(16)));
typedef uint64_t word_vector __attribute__((vector_size(16)));

/* Keeps the first error, and returns the end so that every loop stops. */
static const char *fail(struct sw_scan *scan, const char *at, const char *problem)
{
    if (!scan->failed)
        sw_fail(scan->err, "not JSON: %s at byte %td", problem, at - scan->text);
    scan->failed = true;
    return scan->end;
}

static const char *fail_here(struct sw_scan *scan, const char *at)
{
    return fail(scan, at, at == scan->end ? "it ends too soon," : "unexpected character");
}

static inline char byte_at(const struct sw_scan *scan, const char *at)
{
    return (char)(at < scan->end ? *at : '\0');
}

static inline const char *pass_space(const struct sw_scan *scan, const char *at)
{
    while (at < scan->end && *at <= ' ' &&
           (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

static const char *pass_space_and_mark(struct sw_scan *scan, const char *at, char mark)
{
    at = pass_space(scan, at);
    return byte_at(scan, at) == mark ? at + 1 : fail_here(scan, at);
}

/* The API server writes no white space, so that case is decided first. */
static inline const char *pass_mark(struct sw_scan *scan, const char *at, char mark)
{
    return byte_at(scan, at) == mark ? at + 1 : pass_space_and_mark(scan, at, mark);
}

/* Finds the next quote, backslash or control character. Most of a document is the inside of
 * strings, so this reads 16 bytes at a time. */
static inline const char *plain_end(const char *at, const char *end)
{
    for (byte_vector bytes; end - at >= (ptrdiff_t)sizeof bytes; at += sizeof bytes) {
        memcpy(&bytes, at, sizeof bytes);

        const word_vector found = (word_vector)((bytes == '"') | (bytes == '\\') | (bytes < ' '));
        if (found[0])
            return at + __builtin_ctzll(le64toh(found[0])) / 8;
        if (found[1])
            return at + 8 + __builtin_ctzll(le64toh(found[1])) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
        at++;
    return at;
}

static const char *pass_escape(struct sw_scan *scan, const char *at, bool in_key)
{
    if (byte_at(scan, at) != '\\')
        return fail_here(scan, at);

    char kind = byte_at(scan, ++at);
    if (kind != 'u')
        return kind && strchr("\"\\/bfnrt", kind) ? at + 1 : fail_here(scan, at);

    const char *digits = ++at;
    for (; at - digits < 4; at++)
        if (!isxdigit((unsigned char)byte_at(scan, at)))
            return fail_here(scan, at);
    if (in_key && memcmp(digits, "0000", 4) == 0) /* json-c would cut the key there */
        scan->unsupported = "a key holds a NUL";
    return at;
}

ALWAYS_INLINE const char *pass_string(struct sw_scan *scan, const char *at, bool is_key)
{
    at = plain_end(pass_mark(scan, at, '"'), scan->end);
    while (byte_at(scan, at) != '"') {
        if (scan->failed)
            return at;
        at = plain_end(pass_escape(scan, at, is_key), scan->end);
    }
    return at + 1;
}

/* Passes the next byte if it is one of these two. */
static const char *pass_either(const struct sw_scan *scan, const char *at, char one, char other)
{
    return byte_at(scan, at) == one || byte_at(scan, at) == other ? at + 1 : at;
}

static const char *pass_digits(struct sw_scan *scan, const char *at)
{
    if (!isdigit((unsigned char)byte_at(scan, at)))
        return fail_here(scan, at);
    while (isdigit((unsigned char)byte_at(scan, at)))
        at++;
    return at;
}

static const char *pass_number(struct sw_scan *scan, const char *at)
{
    if (byte_at(scan, at) == '-')
        at++;
    at = byte_at(scan, at) == '0' ? at + 1 : pass_digits(scan, at);
    if (byte_at(scan, at) == '.')
        at = pass_digits(scan, at + 1);
    if (byte_at(scan, at) == 'e' || byte_at(scan, at) == 'E')
        at = pass_digits(scan, pass_either(scan, at + 1, '+', '-'));
    return at;
}

static const char *pass_word(struct sw_scan *scan, const char *at, const char *word)
{
    for (; *word != '\0'; word++, at++)
        if (byte_at(scan, at) != *word)
            return fail_here(scan, at);
    return at;
}

/* As sw_scan_next(), from the place in `at`, which it moves. */
ALWAYS_INLINE bool next(struct sw_scan *scan, const char **at, size_t index, char close)
{
    if (index == 0) {
        ++*at;
        scan->depth++;
    }
    *at = pass_space(scan, *at);
    if (byte_at(scan, *at) == close) {
        ++*at;
        scan->depth--;
        return false;
    }
    if (index > 0)
        *at = pass_mark(scan, *at, ',');
    else if (scan->depth >= MAX_DEPTH)
        *at = fail(scan, *at, "nesting too deep");
    else if (scan->depth >= SW_JSON_MAX_DEPTH)
        scan->unsupported = "the JSON's nesting is too deep";
    return !scan->failed;
}

static const char *pass_value(struct sw_scan *scan, const char *at)
{
    scan->values++;
    at = pass_space(scan, at);
    switch (byte_at(scan, at)) {
    case '"':
        return pass_string(scan, at, false);
    case '{':
        for (size_t i = 0; next(scan, &at, i, '}'); i++)
            at = pass_value(scan, pass_mark(scan, pass_string(scan, at, true), ':'));
        return at;
    case '[':
        for (size_t i = 0; next(scan, &at, i, ']'); i++)
            at = pass_value(scan, at);
        return at;
    case 't':
        return pass_word(scan, at, "true");
    case 'f':
        return pass_word(scan, at, "false");
    case 'n':
        return pass_word(scan, at, "null");
    default:
        return pass_number(scan, at);
    }
}

struct sw_scan sw_scan_start(const char *text, size_t length, struct sw_error *err)
{
    return (struct sw_scan){.text = text, .at = text, .end = text + length, .err = err};
}

void sw_scan_finish(struct sw_scan *scan)
{
    scan->at = pass_space(scan, scan->at);
    if (scan->at != scan->end)
        scan->at = fail(scan, scan->at, "more text follows the value,");
    if (scan->failed)
        return;

    char first = byte_at(scan, pass_space(scan, scan->text));
    scan->failed = first != '{' && first != '[';
    if (scan->failed)
        sw_fail(scan->err, "expected a JSON object or array");
}

char sw_scan_peek(struct sw_scan *scan)
{
    scan->at = pass_space(scan, scan->at);
    return byte_at(scan, scan->at);
}

bool sw_scan_next(struct sw_scan *scan, size_t index, char close)
{
    return next(scan, &scan->at, index, close);
}

struct sw_span sw_scan_value(struct sw_scan *scan)
{
    const char *start = pass_space(scan, scan->at);

    scan->at = pass_value(scan, start);
    return (struct sw_span){start, (size_t)(scan->at - start)};
}

struct sw_span sw_scan_key(struct sw_scan *scan)
{
    const char *start = pass_space(scan, scan->at);
    const char *after = pass_string(scan, start, true);

    scan->at = pass_mark(scan, after, ':');
    return (struct sw_span){start, (size_t)(after - start)};
}

bool sw_span_is_plain_string(struct sw_span value)
{
    return value.text[0] == '"' && !memchr(value.text, '\\', value.length);
}
