#include "shared/json/json_file.h"

#include "shared/base/alloc.h"
#include "shared/base/text.h"
#include "shared/json/lines.h"
#include "shared/json/scalar.h"

struct loader {
    struct sw_scan scan;
    const char *counted; /* `line` includes the line breaks before this */
    unsigned line;
    bool refuses_repeats;
};

static bool is_at_container(struct sw_scan *scan)
{
    char first = sw_scan_peek(scan);

    return first == '{' || first == '[';
}

static bool is_utf8(const char *text)
{
    for (size_t length = 1; *text != '\0' && length > 0; text += length)
        length = sw_utf8_length(text);
    return *text == '\0';
}

bool sw_json_file_is_valid(const struct sw_buf *text, size_t max_values)
{
    struct sw_scan scan = sw_scan_start(text->data, text->length, &(struct sw_error){0});

    while (is_at_container(&scan))
        sw_scan_value(&scan);
    return !scan.failed && !scan.unsupported && scan.at == scan.end && scan.values <= max_values &&
           is_utf8(text->data);
}

/* Moves to the next token, and returns its line. */
static unsigned next_line(struct loader *loader)
{
    sw_scan_peek(&loader->scan);
    loader->line += sw_count_line_breaks(loader->counted, loader->scan.at);
    loader->counted = loader->scan.at;
    return loader->line;
}

static struct json_object *load_scalar(struct sw_span scalar)
{
    if (scalar.text[0] == '"')
        return sw_json_unquote(scalar);

    SW_AUTO_FREE char *word = sw_must(strndup(scalar.text, scalar.length));
    return sw_scalar_new(word);
}

static struct json_object *load_value(struct loader *loader)
{
    struct sw_scan *scan = &loader->scan;

    if (!is_at_container(scan))
        return load_scalar(sw_scan_value(scan));

    bool is_mapping = sw_scan_peek(scan) == '{';
    struct json_object *container = is_mapping ? sw_json_new_object() : sw_json_new_array();
    sw_lines_start(container, next_line(loader));
    for (size_t i = 0; !scan->failed && sw_scan_next(scan, i, is_mapping ? '}' : ']'); i++) {
        unsigned line = next_line(loader);
        SW_AUTO_JSON struct json_object *name = is_mapping ? load_scalar(sw_scan_key(scan)) : NULL;
        const char *key = json_object_get_string(name);

        if (key && loader->refuses_repeats && !sw_lines_check_key(container, key, line, scan->err))
            scan->failed = true;
        else
            sw_lines_add(container, key, load_value(loader), line);
    }
    return container;
}

struct json_object *sw_json_file_load(const struct sw_buf *text, bool refuses_repeats,
                                      struct sw_error *err)
{
    struct loader loader = {.scan = sw_scan_start(text->data, text->length, err),
                            .counted = text->data,
                            .line = 1,
                            .refuses_repeats = refuses_repeats};
    SW_AUTO_JSON struct json_object *documents = sw_lines_start(sw_json_new_array(), 1);

    while (!loader.scan.failed && is_at_container(&loader.scan)) {
        unsigned line = next_line(&loader);

        sw_lines_add(documents, NULL, load_value(&loader), line);
    }
    return loader.scan.failed ? NULL : SW_TAKE(documents);
}
