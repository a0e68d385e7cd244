#include "shared/json/yaml.h"

#include <yaml.h>

#include "shared/base/alloc.h"
#include "shared/base/arena.h"
#include "shared/base/map.h"
#include "shared/base/text.h"
#include "shared/json/encoding.h"
#include "shared/json/lines.h"
#include "shared/json/scalar.h"
#include "shared/json/scan.h"

#define NOT_YAML "not valid YAML"
#define NO_BREAK_SPACE "\xC2\xA0"

/* What aliases may expand to. Whoever reads the tree copies it, so this stops "billion laughs". */
#define MAX_ALIASED_BYTES (32 * SW_MIB)

enum {
    MAX_DEPTH = 100,
    MAX_ALIASED_VALUES = 1000000,

    /* With aliases counted as copies. A value costs up to 850 bytes, and most cost about 150. */
    MAX_SETTINGS_VALUES = 200000,
    MAX_VALUES = 2000000,
    MAX_LARGE_VALUES = 100000000,
};

/* How a text is read. */
struct manner {
    size_t max_values;
    bool is_settings, json_first;
};

/* A finished value, with what it would cost to walk if its aliases were copies. */
struct node {
    struct json_object *value;
    size_t size, bytes, height;
};

struct loader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct sw_arena arena;
    struct sw_map anchors;        /* of struct node */
    struct json_object *anchored; /* keeps their values alive */
    size_t values, aliased_values, aliased_bytes;
    struct manner manner;
    const char *text; /* from sw_encoding_normalize() */
    struct sw_error *err;
};

static unsigned event_line(const struct loader *loader)
{
    return (unsigned)loader->event.start_mark.line + 1;
}

static bool fail_at(struct loader *loader, unsigned line, const char *problem)
{
    loader->err->line = line;
    return sw_fail(loader->err, "%s", problem);
}

static unsigned line_at(const char *text, size_t offset)
{
    unsigned line = 1;

    for (size_t i = 0; i < offset && text[i]; i++)
        line += text[i] == '\n';
    return line;
}

/* Names the usual causes, which libyaml's own words hide. */
static const char *hint_for_line(const struct loader *loader, unsigned line)
{
    const char *start = loader->text, *previous = start;

    for (const char *newline; line > 1 && (newline = strchr(start, '\n')); line--) {
        previous = start;
        start = newline + 1;
    }

    size_t length = strcspn(start, "\n");
    if (memmem(start, length, "{{", 2))
        return SW_YAML_TEMPLATE_HINT;
    if (sw_startswith(start, "```"))
        return " (remove this Markdown fence)";
    /* One after a colon is noticed only on the next line. */
    if (memmem(previous, (size_t)(start - previous) + length, NO_BREAK_SPACE, 2))
        return " (there is a no-break space here or just above: type an ordinary one)";
    return memchr(start, '\t', length) ? " (YAML must be indented with spaces, not tabs)" : "";
}

static bool advance(struct loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;

    yaml_event_delete(&loader->event);
    if (yaml_parser_parse(&loader->parser, &loader->event))
        return true;

    /* A key with no colon is noticed only on the line after it. */
    bool in_key = parser->context && strstr(parser->context, "simple key");
    unsigned line = (unsigned)(in_key ? parser->context_mark : parser->problem_mark).line + 1;
    if (parser->error == YAML_READER_ERROR) /* a forbidden character has only an offset */
        line = line_at(loader->text, parser->problem_offset);
    loader->err->line = line;
    return sw_fail(loader->err, NOT_YAML ": %s%s",
                   parser->problem ? parser->problem : "out of memory",
                   hint_for_line(loader, line));
}

static void load_scalar(const struct loader *loader, struct node *node)
{
    const yaml_event_t *event = &loader->event;
    const char *text = (const char *)event->data.scalar.value;
    const char *tag = (const char *)event->data.scalar.tag;
    bool is_text =
        event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE || (tag && sw_streq(tag, YAML_STR_TAG));

    node->bytes = event->data.scalar.length;
    node->value =
        is_text ? sw_must(json_object_new_string_len(text, (int)node->bytes)) : sw_scalar_new(text);
    if (loader->manner.is_settings)
        sw_scalar_keep_spelling(node->value, text);
}

static bool load_node(struct loader *loader, size_t depth, struct node *node);

/* Loads the value that starts at the current event. The caller owns `*value`, even on failure. */
static bool load_child(struct loader *loader, size_t depth, struct node *parent,
                       struct json_object **value)
{
    struct node child = {.size = 1};
    bool ok = load_node(loader, depth + 1, &child);

    *value = child.value;
    parent->size += child.size;
    parent->bytes += child.bytes;
    parent->height = SW_MAX(parent->height, child.height + 1);
    return ok;
}

static bool load_list(struct loader *loader, size_t depth, struct node *node)
{
    node->value = sw_lines_start(sw_json_new_array(), event_line(loader));
    while (advance(loader)) {
        if (loader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;

        SW_AUTO_JSON struct json_object *item = NULL;
        unsigned line = event_line(loader);
        if (!load_child(loader, depth, node, &item))
            return false;
        sw_lines_add(node->value, NULL, SW_TAKE(item), line);
    }
    return false;
}

/* A mapping's own keys win over merged ones, and earlier merged ones over later. */
static bool merge(struct json_object *mapping, struct json_object *source)
{
    if (json_object_is_type(source, json_type_array)) {
        for (size_t i = 0; i < json_object_array_length(source); i++)
            if (!merge(mapping, json_object_array_get_idx(source, i)))
                return false;
        return true;
    }
    if (!json_object_is_type(source, json_type_object))
        return false;
    sw_lines_merge(mapping, source);
    return true;
}

/* YAML lets every own key win, but kubectl only those after the "<<", and it is kubectl that would
 * send a manifest. */
static void override_first(struct json_object *mapping, size_t count, struct json_object *sources)
{
    SW_AUTO_JSON struct json_object *merged = sw_lines_start(sw_json_new_object(), 0);
    struct json_object *value;

    merge(merged, sources);
    for (const struct lh_entry *entry = json_object_get_object(mapping)->head; count-- > 0;
         entry = entry->next)
        if (json_object_object_get_ex(merged, lh_entry_k(entry), &value))
            sw_json_set(mapping, lh_entry_k(entry), json_object_get(value));
}

/* Returns a copy of the key at the current event, or NULL on failure. */
static char *load_key(struct loader *loader, struct json_object *mapping)
{
    const yaml_event_t *event = &loader->event;
    const char *key =
        event->type == YAML_SCALAR_EVENT ? (const char *)event->data.scalar.value : NULL;
    unsigned line = event_line(loader);

    if (!key || strlen(key) != event->data.scalar.length)
        sw_fail(loader->err, "a key must be plain text%s", hint_for_line(loader, line));
    else if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
             sw_startswith(key, NO_BREAK_SPACE))
        sw_fail(loader->err, "this line is not indented%s", hint_for_line(loader, line));
    else if (json_object_object_get_ex(mapping, key, NULL))
        sw_fail(loader->err, "key \"%.80s\" was already given on line %u", key,
                sw_line_of_child(mapping, key, 0));
    else
        return sw_strdup(key);
    loader->err->line = line;
    return NULL;
}

static bool load_mapping(struct loader *loader, size_t depth, struct node *node)
{
    SW_AUTO_JSON struct json_object *merged = NULL;
    unsigned merge_line = 0;
    size_t before_merge = 0;

    node->value = sw_lines_start(sw_json_new_object(), event_line(loader));
    while (advance(loader)) {
        if (loader->event.type == YAML_MAPPING_END_EVENT) {
            if (merged && !loader->manner.is_settings)
                override_first(node->value, before_merge, merged);
            return !merged || merge(node->value, merged) ||
                   fail_at(loader, merge_line, "\"<<\" takes a mapping or a list of mappings");
        }

        unsigned line = event_line(loader);
        SW_AUTO_FREE char *key = load_key(loader, node->value);
        SW_AUTO_JSON struct json_object *value = NULL;
        bool merges = key && sw_streq(key, "<<") &&
                      loader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        if (!key || !advance(loader) || !load_child(loader, depth, node, &value))
            return false;

        node->bytes += strlen(key);
        if (merges) {
            merged = merged ? merged : sw_json_new_array();
            sw_json_append(merged, SW_TAKE(value));
            merge_line = line;
            before_merge = (size_t)json_object_object_length(node->value);
        } else {
            sw_lines_add(node->value, key, SW_TAKE(value), line);
        }
    }
    return false;
}

static bool load_alias(struct loader *loader, size_t depth, struct node *node)
{
    const struct node *anchored =
        sw_map_get(&loader->anchors, (const char *)loader->event.data.alias.anchor);

    if (!anchored)
        return fail_at(loader, event_line(loader), "this alias names no earlier anchor");
    loader->values += anchored->size - 1;
    loader->aliased_values += anchored->size;
    loader->aliased_bytes += anchored->bytes;
    if (loader->values > loader->manner.max_values || loader->aliased_values > MAX_ALIASED_VALUES ||
        loader->aliased_bytes > MAX_ALIASED_BYTES || depth + anchored->height > MAX_DEPTH)
        return fail_at(loader, event_line(loader), "aliases expand to too much");
    *node = *anchored;
    json_object_get(node->value);
    return true;
}

static bool load_node(struct loader *loader, size_t depth, struct node *node)
{
    const yaml_event_t *event = &loader->event;
    const yaml_char_t *anchor;

    if (depth > MAX_DEPTH)
        return fail_at(loader, event_line(loader), "nested too deeply");
    if (++loader->values > loader->manner.max_values) {
        loader->err->line = event_line(loader);
        return sw_fail(loader->err, "the file holds more than %zu values",
                       loader->manner.max_values);
    }
    if (event->type == YAML_ALIAS_EVENT)
        return load_alias(loader, depth, node);

    if (event->type == YAML_SCALAR_EVENT)
        anchor = event->data.scalar.anchor;
    else if (event->type == YAML_SEQUENCE_START_EVENT)
        anchor = event->data.sequence_start.anchor;
    else
        anchor = event->data.mapping_start.anchor;
    const char *name = anchor ? sw_arena_text(&loader->arena, (const char *)anchor) : NULL;

    if (event->type == YAML_SCALAR_EVENT)
        load_scalar(loader, node);
    else if (!(event->type == YAML_SEQUENCE_START_EVENT ? load_list : load_mapping)(loader, depth,
                                                                                    node))
        return false;

    /* Only a finished value can be aliased, so there are no cycles. */
    if (name) {
        struct node *anchored = SW_NEW(&loader->arena, struct node, 1);

        *anchored = *node;
        sw_json_append(loader->anchored, json_object_get(node->value));
        sw_map_set(&loader->anchors, &loader->arena, name, anchored);
    }
    return true;
}

static void loader_done(struct loader *loader)
{
    yaml_event_delete(&loader->event);
    yaml_parser_delete(&loader->parser);
    sw_arena_done(&loader->arena);
    json_object_put(loader->anchored);
}

static struct json_object *load_documents(const struct sw_buf *text, const struct manner *manner,
                                          struct sw_error *err)
{
    SW_CLEANUP(loader_done)
    struct loader loader = {
        .anchored = sw_json_new_array(), .manner = *manner, .text = text->data, .err = err};
    SW_AUTO_JSON struct json_object *documents = sw_lines_start(sw_json_new_array(), 1);

    /* libyaml's time grows with the square of their number, and Kubernetes has no use for them. */
    const char *directive = strstr(text->data, "\n%TAG");
    if (directive || sw_startswith(text->data, "%TAG")) {
        fail_at(&loader, directive ? line_at(text->data, (size_t)(directive - text->data) + 1) : 1,
                "%TAG directives are not read");
        return NULL;
    }

    sw_must(yaml_parser_initialize(&loader.parser) ? &loader : NULL);
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)text->data, text->length);
    while (advance(&loader)) {
        if (loader.event.type == YAML_STREAM_END_EVENT)
            return SW_TAKE(documents);
        if (loader.event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (!advance(&loader))
            break;

        SW_AUTO_JSON struct json_object *document = NULL;
        struct node stream = {0};
        unsigned line = event_line(&loader);
        if (!load_child(&loader, 0, &stream, &document))
            break;
        if (document)
            sw_lines_add(documents, NULL, SW_TAKE(document), line);
    }
    return NULL;
}

static struct json_object *load_json(const struct sw_buf *text, size_t max_values)
{
    struct json_object *json = sw_lines_parse_json(text->data, text->length, max_values);
    if (!json)
        return NULL;

    struct json_object *documents = sw_lines_start(sw_json_new_array(), 1);
    sw_lines_add(documents, NULL, json, sw_line_of(json));
    return documents;
}

/* kubectl reads JSON objects that follow one another, as jq prints them. If the text is several,
 * this adds it with a marker before each, and its lines unmoved if each starts one. */
static bool mark_json_documents(const struct sw_buf *text, struct sw_buf *out)
{
    struct sw_error ignored = {0};
    struct sw_scan scan = {
        .text = text->data, .at = text->data, .end = text->data + text->length, .err = &ignored};
    size_t count = 0;

    for (const char *done = scan.at; sw_scan_peek(&scan) == '{'; done = scan.at, count++) {
        sw_buf_append(out, done, (size_t)(scan.at - done));
        sw_buf_add(out, scan.at == scan.text || scan.at[-1] == '\n' ? "--- " : "\n--- ");

        const struct sw_span object = sw_scan_value(&scan);
        sw_buf_append(out, object.text, object.length);
    }
    return count > 1 && !scan.failed && scan.at == scan.end;
}

static struct json_object *parse(const char *saved, size_t length, const struct manner *manner,
                                 struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    SW_AUTO_BUF struct sw_buf marked = {0};
    struct sw_error cause = {0};

    if (!sw_encoding_normalize(&text, saved, length, err))
        return NULL;

    struct json_object *documents =
        manner->json_first ? load_json(&text, manner->max_values) : NULL;
    documents = documents ? documents : load_documents(&text, manner, &cause);
    if (!documents && sw_startswith(cause.message, NOT_YAML)) {
        /* Some JSON is not YAML 1.1: escaped surrogate pairs, and very long keys. */
        documents = mark_json_documents(&text, &marked) ? load_documents(&marked, manner, &cause)
                                                        : load_json(&text, manner->max_values);
    }
    if (!documents)
        *err = cause;
    return documents;
}

struct json_object *sw_yaml_parse(const char *text, size_t length, struct sw_error *err)
{
    return parse(text, length, &(struct manner){.max_values = MAX_VALUES}, err);
}

struct json_object *sw_yaml_parse_large(const char *text, size_t length, struct sw_error *err)
{
    return parse(text, length, &(struct manner){.max_values = MAX_LARGE_VALUES, .json_first = true},
                 err);
}

struct json_object *sw_yaml_parse_one(const char *text, size_t length, struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *documents =
        parse(text, length,
              &(struct manner){.max_values = MAX_SETTINGS_VALUES, .is_settings = true}, err);
    if (!documents)
        return NULL;

    size_t count = json_object_array_length(documents);
    if (count > 1) {
        sw_fail(err, "a second document starts here, but only one is read");
        err->line = sw_line_of_child(documents, NULL, 1);
        return NULL;
    }
    return count == 1 ? json_object_get(json_object_array_get_idx(documents, 0))
                      : sw_json_new_object();
}
