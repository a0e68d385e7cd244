#include "shared/json/scan.h"

#include <ctype.h>
#include <endian.h>
#include <string.h>

/* The API server takes objects that nest 10,000 deep, and wraps them in lists and reviews. */
enum {
    MAX_DEPTH = 10100
};

/* Keeps the first error, and moves to the end so that every loop stops. */
static void fail(struct sw_scan *scan, const char *problem)
{
    if (!scan->failed)
        sw_fail(scan->err, "not JSON: %s at byte %td", problem, scan->at - scan->text);
    scan->failed = true;
    scan->at = scan->end;
}

static void fail_here(struct sw_scan *scan)
{
    fail(scan, scan->at == scan->end ? "it ends too soon," : "unexpected character");
}

static inline char current(const struct sw_scan *scan)
{
    return (char)(scan->at < scan->end ? *scan->at : '\0');
}

static inline bool accept(struct sw_scan *scan, char wanted)
{
    bool found = current(scan) == wanted;

    scan->at += found;
    return found;
}

inline char sw_scan_peek(struct sw_scan *scan)
{
    char c = current(scan);

    while (c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t')) {
        scan->at++;
        c = current(scan);
    }
    return c;
}

static inline void expect(struct sw_scan *scan, char wanted)
{
    if (current(scan) == wanted || sw_scan_peek(scan) == wanted)
        scan->at++;
    else
        fail_here(scan);
}

/* Sets the top bit of the first byte of `word` that is below `limit`, and of none before it. */
static inline uint64_t bytes_below(uint64_t word, uint8_t limit)
{
    const uint64_t ones = UINT64_MAX / 0xFF;

    return (word - ones * limit) & ~word & ones * 0x80;
}

static inline uint64_t bytes_equal(uint64_t word, uint8_t byte)
{
    return bytes_below(word ^ UINT64_MAX / 0xFF * byte, 1);
}

/* Finds the next quote, backslash or control character. Most of a document is the inside of
 * strings, so this reads eight bytes at a time. */
static inline const char *plain_end(const char *at, const char *end)
{
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = le64toh(word);

        uint64_t found = bytes_equal(word, '"') | bytes_equal(word, '\\') | bytes_below(word, ' ');
        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
        at++;
    return at;
}

static void pass_escape(struct sw_scan *scan, bool in_key)
{
    if (!accept(scan, '\\') || !current(scan) || !strchr("\"\\/bfnrtu", current(scan))) {
        fail_here(scan);
        return;
    }
    if (*scan->at++ != 'u')
        return;

    const char *digits = scan->at;
    while (scan->at < digits + 4 && isxdigit((unsigned char)current(scan)))
        scan->at++;
    if (scan->at < digits + 4)
        fail_here(scan);
    else if (in_key && memcmp(digits, "0000", 4) == 0) /* json-c would cut the key there */
        scan->unsupported = "a key holds a NUL";
}

static void pass_any_string(struct sw_scan *scan, bool is_key)
{
    expect(scan, '"');
    while (!scan->failed) {
        scan->at = plain_end(scan->at, scan->end);
        if (accept(scan, '"'))
            return;
        pass_escape(scan, is_key);
    }
}

/* Nearly every string has no space before it and no escape in it. */
__attribute__((always_inline)) static inline void pass_string(struct sw_scan *scan, bool is_key)
{
    const char *last = current(scan) == '"' ? plain_end(scan->at + 1, scan->end) : scan->end;

    if (last < scan->end && *last == '"')
        scan->at = last + 1;
    else
        pass_any_string(scan, is_key);
}

static void pass_digits(struct sw_scan *scan)
{
    if (!isdigit((unsigned char)current(scan)))
        fail_here(scan);
    while (isdigit((unsigned char)current(scan)))
        scan->at++;
}

static void pass_number(struct sw_scan *scan)
{
    accept(scan, '-');
    if (!accept(scan, '0'))
        pass_digits(scan);
    if (accept(scan, '.'))
        pass_digits(scan);
    if (accept(scan, 'e') || accept(scan, 'E')) {
        if (!accept(scan, '+'))
            accept(scan, '-');
        pass_digits(scan);
    }
}

static void pass_word(struct sw_scan *scan, const char *word)
{
    while (*word != '\0' && accept(scan, *word))
        word++;
    if (*word != '\0')
        fail_here(scan);
}

inline bool sw_scan_next(struct sw_scan *scan, size_t index, char close)
{
    if (index == 0) {
        scan->at++;
        scan->depth++;
    }
    if (sw_scan_peek(scan) == close) {
        scan->at++;
        scan->depth--;
        return false;
    }
    if (index > 0)
        expect(scan, ',');
    else if (scan->depth >= MAX_DEPTH)
        fail(scan, "nesting too deep");
    else if (scan->depth >= SW_JSON_MAX_DEPTH)
        scan->unsupported = "the JSON's nesting is too deep";
    return !scan->failed;
}

static void pass_value(struct sw_scan *scan)
{
    scan->values++;
    switch (sw_scan_peek(scan)) {
    case '"':
        pass_string(scan, false);
        break;
    case '{':
        for (size_t i = 0; sw_scan_next(scan, i, '}'); i++) {
            pass_string(scan, true);
            expect(scan, ':');
            pass_value(scan);
        }
        break;
    case '[':
        for (size_t i = 0; sw_scan_next(scan, i, ']'); i++)
            pass_value(scan);
        break;
    case 't':
        pass_word(scan, "true");
        break;
    case 'f':
        pass_word(scan, "false");
        break;
    case 'n':
        pass_word(scan, "null");
        break;
    default:
        pass_number(scan);
    }
}

struct sw_scan sw_scan_start(const char *text, size_t length, struct sw_error *err)
{
    return (struct sw_scan){.text = text, .at = text, .end = text + length, .err = err};
}

void sw_scan_finish(struct sw_scan *scan)
{
    sw_scan_peek(scan);
    if (scan->at != scan->end)
        fail(scan, "more text follows the value,");
    if (scan->failed)
        return;

    struct sw_scan again = {.at = scan->text, .end = scan->end};
    char first = sw_scan_peek(&again);
    scan->failed = first != '{' && first != '[';
    if (scan->failed)
        sw_fail(scan->err, "expected a JSON object or array");
}

bool sw_span_is_plain_string(struct sw_span value)
{
    return value.text[0] == '"' && !memchr(value.text, '\\', value.length);
}

struct sw_span sw_scan_value(struct sw_scan *scan)
{
    sw_scan_peek(scan);

    const char *start = scan->at;
    pass_value(scan);
    return (struct sw_span){start, (size_t)(scan->at - start)};
}

struct sw_span sw_scan_key(struct sw_scan *scan)
{
    sw_scan_peek(scan);

    const char *start = scan->at;
    pass_string(scan, true);

    const struct sw_span key = {start, (size_t)(scan->at - start)};
    expect(scan, ':');
    return key;
}
