#include "shared/json/toml.h"

#include "shared/base/buf.h"
#include "shared/base/text.h"

enum {
    MAX_DEPTH = 32,
    MAX_PATH_BYTES = 4096,
};

struct parser {
    const char *text, *at;
    struct sw_buf path, value;
    int depth, arrays; /* the brackets of any kind that are open, and the arrays among them */
    sw_toml_visitor *visit;
    void *context;
    struct sw_error *err;
};

static bool expected(const struct parser *parser, const char *what)
{
    unsigned line = 1;

    for (const char *at = parser->text; at < parser->at; at++)
        line += *at == '\n';
    return sw_fail(parser->err, "line %u: expected %s", line, what);
}

static bool take(struct parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " \t");

    const char *rest = sw_startswith(parser->at, token);
    if (rest)
        parser->at = rest;
    return rest != NULL;
}

static void skip_blank_lines(struct parser *parser)
{
    for (;;) {
        parser->at += strspn(parser->at, " \t\r\n");
        if (*parser->at != '#')
            return;
        parser->at += strcspn(parser->at, "\n");
    }
}

/* Adds a quoted string to `out`, or else a run of the `bare` characters. */
static bool read_word(struct parser *parser, const char *bare, struct sw_buf *out, const char *what)
{
    const char *quote = NULL;

    for (const char *const *each = SW_TEXTS("\"\"\"", "'''", "\"", "'"); *each && !quote; each++)
        quote = take(parser, *each) ? *each : NULL;
    if (!quote) {
        size_t length = strspn(parser->at, bare);

        sw_buf_append(out, parser->at, length);
        parser->at += length;
        return length > 0 || expected(parser, what);
    }

    /* A string with three quotes may span lines, and may end with quotes of its own. */
    bool is_long = quote[1] != '\0';
    const char *end = parser->at;
    while (!sw_startswith(end, quote) || (is_long && end[3] == quote[0])) {
        if (*end == '\0' || (*end == '\n' && !is_long))
            return expected(parser, "the end of the string");
        end += *end == '\\' && quote[0] == '"' && end[1] != '\0' ? 2 : 1;
    }
    sw_buf_append(out, parser->at, (size_t)(end - parser->at));
    parser->at = end + strlen(quote);
    return true;
}

static bool read_key(struct parser *parser)
{
    do {
        sw_buf_separate(&parser->path, "/");
        if (!read_word(parser, SW_LETTERS_AND_DIGITS "_-", &parser->path, "a key"))
            return false;
    } while (take(parser, "."));
    return parser->path.length <= MAX_PATH_BYTES || expected(parser, "a shorter key");
}

static bool read_value(struct parser *parser);

static bool read_pair(struct parser *parser)
{
    size_t table = parser->path.length;
    bool ok =
        read_key(parser) && (take(parser, "=") || expected(parser, "\"=\"")) && read_value(parser);

    sw_buf_truncate(&parser->path, table);
    return ok;
}

static bool read_members(struct parser *parser, bool is_array)
{
    const char *end = is_array ? "]" : "}";

    if (++parser->depth > MAX_DEPTH)
        return expected(parser, "less nesting");
    parser->arrays += is_array;
    for (skip_blank_lines(parser); !take(parser, end); skip_blank_lines(parser)) {
        if (!(is_array ? read_value(parser) : read_pair(parser)))
            return false;
        skip_blank_lines(parser);
        if (!take(parser, ",") && *parser->at != *end)
            return expected(parser, "a comma or a closing bracket");
    }
    parser->arrays -= is_array;
    parser->depth--;
    return true;
}

static bool read_value(struct parser *parser)
{
    if (take(parser, "["))
        return read_members(parser, true);
    if (take(parser, "{"))
        return read_members(parser, false);

    sw_buf_set(&parser->value, "");
    if (!read_word(parser, SW_LETTERS_AND_DIGITS "_+-.:", &parser->value, "a value"))
        return false;
    if (parser->arrays == 0)
        parser->visit(parser->context, sw_buf_text(&parser->path), sw_buf_text(&parser->value));
    return true;
}

static bool read_header(struct parser *parser)
{
    bool is_array = take(parser, "[");

    parser->arrays = is_array;
    sw_buf_set(&parser->path, "");
    return read_key(parser) &&
           (take(parser, is_array ? "]]" : "]") || expected(parser, "a closing bracket"));
}

bool sw_toml_visit(const char *text, sw_toml_visitor *visit, void *context, struct sw_error *err)
{
    struct parser parser = {
        .text = text, .at = text, .visit = visit, .context = context, .err = err};
    bool ok = true;

    for (skip_blank_lines(&parser); ok && *parser.at != '\0'; skip_blank_lines(&parser)) {
        ok = take(&parser, "[") ? read_header(&parser) : read_pair(&parser);
        parser.at += strspn(parser.at, " \t\r");
        ok = ok && (strchr("#\n", *parser.at) || expected(&parser, "the end of the line"));
    }
    sw_buf_done(&parser.path);
    sw_buf_done(&parser.value);
    return ok;
}
