/* These forms are recognised, with either quote and any white space:
 *
 *   NAME == VALUE    VALUE == NAME    NAME != VALUE    NAME in [VALUE, ...]
 *   A && B           (A)              A || B, if both are == tests of one name
 *
 * NAME is device.driver, device.attributes['DOMAIN'].ID or device.attributes['DOMAIN']['ID']. */
#include "shared/codec/device_selector.h"

#include <ctype.h>

#include "shared/json/scan.h"

/* No attribute can have this name. */
#define DRIVER_KEY "device.driver"

enum {
    MAX_DEPTH = 8,
    MAX_TESTS = 32,
};

const char *sw_unqualified(const char *name)
{
    const char *rest = sw_startswith(name, SW_DRA_DRIVER "/");

    return rest ? rest : name;
}

static void skip(struct sw_span *text, size_t length)
{
    while (length < text->length && isspace((unsigned char)text->text[length]))
        length++;
    *text = (struct sw_span){text->text + length, text->length - length};
}

static bool accept(struct sw_span *text, const char *token)
{
    size_t length = strlen(token);

    skip(text, 0);
    if (text->length < length || memcmp(text->text, token, length) != 0)
        return false;
    skip(text, length);
    return true;
}

/* Each function named read_* returns NULL or false if the text does not start with its form. */
static const char *read_word(struct sw_span *text, struct sw_arena *arena)
{
    size_t length = SW_MIN(strspn(text->text, SW_LETTERS_AND_DIGITS "_"), text->length);
    const char *word = length > 0 ? sw_arena_slice(arena, text->text, length) : NULL;

    skip(text, length);
    return word;
}

static const char *read_string(struct sw_span *text, struct sw_arena *arena)
{
    bool is_quoted = text->length > 0 && (text->text[0] == '\'' || text->text[0] == '"');
    const char *end = is_quoted ? memchr(text->text + 1, text->text[0], text->length - 1) : NULL;
    if (!end)
        return NULL;

    const char *string = sw_arena_slice(arena, text->text + 1, (size_t)(end - text->text - 1));
    skip(text, (size_t)(end - text->text) + 1);
    return string;
}

/* A number must be spelled as an attribute's is. */
static const char *read_value(struct sw_span *text, struct sw_arena *arena)
{
    const char *value = read_string(text, arena);
    if (value)
        return value;

    struct sw_span rest = *text;
    value = read_word(&rest, arena);
    if (!value || !(sw_is_one_of(value, SW_TEXTS("true", "false", "0")) ||
                    (value[0] != '0' && sw_has_only(value, "0123456789"))))
        return NULL;
    *text = rest;
    return value;
}

static const char *read_index(struct sw_span *text, struct sw_arena *arena)
{
    const char *index = accept(text, "[") ? read_string(text, arena) : NULL;

    return index && accept(text, "]") ? index : NULL;
}

static const char *read_name(struct sw_span *text, struct sw_arena *arena)
{
    if (accept(text, DRIVER_KEY))
        return DRIVER_KEY;

    const char *domain = accept(text, "device.attributes") ? read_index(text, arena) : NULL;
    if (!domain)
        return NULL;

    const char *id = accept(text, ".") ? read_word(text, arena) : read_index(text, arena);
    return id ? sw_unqualified(sw_arena_printf(arena, "%s/%s", domain, id)) : NULL;
}

static bool read_values(struct sw_span *text, struct sw_requirement *test, bool is_list,
                        struct sw_arena *arena)
{
    do {
        const char *value = read_value(text, arena);

        if (!value)
            return false;
        *SW_PUSH(arena, test->values) = value;
    } while (is_list && accept(text, ","));
    return !is_list || accept(text, "]");
}

/* Adds to the values of `test`, and sets its key and its operator. */
static bool read_test(struct sw_span *text, struct sw_requirement *test, struct sw_arena *arena)
{
    skip(text, 0);

    bool is_reversed = read_values(text, test, false, arena);
    if (!is_reversed)
        test->key = read_name(text, arena);

    bool is_list = !is_reversed && accept(text, "in");
    test->op = !is_list && accept(text, "!=") ? SW_OP_NOT_IN : SW_OP_IN;
    if (test->op == SW_OP_IN && !accept(text, is_list ? "[" : "=="))
        return false;
    if (is_reversed)
        test->key = read_name(text, arena);
    return test->key && (is_reversed || read_values(text, test, is_list, arena));
}

static void add_test(struct sw_span text, sw_selector_term *tests, struct sw_arena *arena)
{
    struct sw_requirement test = {0};

    if (!read_test(&text, &test, arena))
        return;
    while (test.op == SW_OP_IN && accept(&text, "||")) {
        const char *key = test.key;

        if (!read_test(&text, &test, arena) || test.op != SW_OP_IN || !sw_streq(key, test.key))
            return;
    }
    if (text.length == 0 && tests->count < MAX_TESTS && !sw_attribute_is_per_device(test.key))
        *SW_PUSH(arena, *tests) = test;
}

/* The offset of the first `token` outside strings and brackets, or the text's length. */
static size_t find_outermost(struct sw_span text, const char *token)
{
    size_t depth = 0, length = strlen(token);
    char quote = '\0';

    for (size_t i = 0; i + length <= text.length; i++) {
        char c = text.text[i];

        if (quote != '\0')
            quote = (char)(c == quote ? '\0' : quote);
        else if (depth == 0 && memcmp(text.text + i, token, length) == 0)
            return i;
        else if (c == '\'' || c == '"')
            quote = c;
        else if (strchr("([{", c))
            depth++;
        else if (strchr(")]}", c) && depth > 0)
            depth--;
    }
    return text.length;
}

static void add_tests(struct sw_span text, int depth, sw_selector_term *tests,
                      struct sw_arena *arena)
{
    /* These bind less tightly than &&, so its operands need not hold. */
    if (find_outermost(text, "||") < text.length || find_outermost(text, "?") < text.length) {
        add_test(text, tests, arena);
        return;
    }
    do {
        struct sw_span operand = {text.text, find_outermost(text, "&&")};

        skip(&text, operand.length);
        if (!accept(&operand, "(")) {
            add_test(operand, tests, arena);
            continue;
        }

        const struct sw_span inner = {operand.text, find_outermost(operand, ")")};
        skip(&operand, inner.length);
        if (accept(&operand, ")") && operand.length == 0 && depth < MAX_DEPTH)
            add_tests(inner, depth + 1, tests, arena);
    } while (accept(&text, "&&"));
}

/* Escapes, comments and long strings could hide a quote or a bracket from find_outermost(). */
static bool is_plain(const char *expression)
{
    return !strchr(expression, '\\') && !strstr(expression, "//") && !strstr(expression, "'''") &&
           !strstr(expression, "\"\"\"");
}

struct sw_device_selector sw_device_selector_decode(const struct sw_json *list,
                                                    struct sw_arena *arena)
{
    struct sw_device_selector selector = {.driver = SW_DRIVER_UNSTATED};
    sw_selector_term tests = {0};

    SW_JSON_ITEMS (item, list) {
        const char *expression = sw_json_text(SW_JSON_AT(&item, "cel"), "expression");

        if (strstr(expression, SW_DRA_DRIVER))
            selector.driver = SW_DRIVER_NVIDIA;
        if (is_plain(expression))
            add_tests((struct sw_span){expression, strlen(expression)}, 0, &tests, arena);
    }
    SW_EACH (test, tests) {
        if (!sw_streq(test->key, DRIVER_KEY))
            *SW_PUSH(arena, selector.tests) = *test;
        else if (!sw_requirement_accepts(test, SW_DRA_DRIVER))
            selector.driver = SW_DRIVER_OTHER;
    }
    return selector;
}
