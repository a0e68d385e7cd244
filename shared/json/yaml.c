#include "shared/json/yaml.h"

#include <yaml.h>

#include "shared/base/alloc.h"
#include "shared/base/arena.h"
#include "shared/base/map.h"
#include "shared/base/text.h"
#include "shared/json/json_file.h"
#include "shared/json/lines.h"
#include "shared/json/scalar.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"
#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

/* What aliases may expand to. Whoever reads the tree copies it, so this stops "billion laughs". */
#define MAX_ALIASED_BYTES (32 * SW_MIB)

/* A repair can triple the size, and json-c counts bytes in an int. */
#define MAX_REPAIRED_BYTES (512 * SW_MIB)

enum {
    MAX_DEPTH = 100,
    MAX_ALIASED_VALUES = 1000000,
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
    size_t max_values;
    bool is_settings;
    const char *text;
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

/* Names the two usual causes of an error on this line that libyaml's own words do not explain. */
static const char *hint_for_line(const struct loader *loader, unsigned line)
{
    const char *start = loader->text;

    for (; line > 1 && strchr(start, '\n'); line--)
        start = strchr(start, '\n') + 1;

    size_t length = strcspn(start, "\r\n");
    if (memmem(start, length, "{{", 2))
        return SW_YAML_TEMPLATE_HINT;
    return memchr(start, '\t', length) ? " (YAML must be indented with spaces, not tabs)" : "";
}

static bool fail_as_parser(struct loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;
    struct sw_error *err = loader->err;

    sw_must_succeed(parser->error != YAML_MEMORY_ERROR);
    if (parser->error == YAML_READER_ERROR) { /* libyaml gives such an error no line */
        err->line = 1 + sw_count_line_breaks(loader->text, loader->text + parser->problem_offset);
        return sw_fail(err, "not valid YAML: %s (save the file as UTF-8 text)", parser->problem);
    }
    err->line = (unsigned)parser->problem_mark.line + 1;

    /* Some faults, such as a key with no colon, show only on a later line. */
    unsigned context_line = parser->context ? (unsigned)parser->context_mark.line + 1 : err->line;
    const char *hint = parser->encoding == YAML_UTF8_ENCODING
                           ? hint_for_line(loader, err->line)
                           : " (the file is UTF-16; try saving it as UTF-8)";
    if (context_line == err->line)
        return sw_fail(err, "not valid YAML: %s%s", parser->problem, hint);
    return sw_fail(err, "not valid YAML: %s, %s on line %u%s", parser->problem, parser->context,
                   context_line, sw_is_set(hint) ? hint : hint_for_line(loader, context_line));
}

static bool advance(struct loader *loader)
{
    yaml_event_delete(&loader->event);
    return yaml_parser_parse(&loader->parser, &loader->event) || fail_as_parser(loader);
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
    if (loader->is_settings)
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

/* Adds the keys that the mapping lacks, so in a list the earlier sources win. */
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
    sw_lines_merge(mapping, source, SW_MERGE_KEEP);
    return true;
}

/* Only a finished value can be aliased, so there are no cycles. `name` is in the arena. */
static void add_anchor(struct loader *loader, const char *name, const struct node *node)
{
    struct node *anchored = SW_NEW(&loader->arena, struct node, 1);

    *anchored = *node;
    sw_json_append(loader->anchored, json_object_get(node->value));
    sw_map_set(&loader->anchors, &loader->arena, name, anchored);
}

/* Returns the text of the scalar that the current alias names, or NULL on failure. */
static const char *load_aliased_key(struct loader *loader, size_t depth)
{
    struct node node = {0};

    if (!load_node(loader, depth, &node))
        return NULL;

    SW_AUTO_JSON struct json_object *value = node.value; /* its anchor keeps it alive */
    const char *text =
        json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
    if (text && strlen(text) == node.bytes)
        return text;
    if (!text && value && !sw_lines_known(value))
        return sw_scalar_text(value);
    fail_at(loader, event_line(loader), "a key must be plain text");
    return NULL;
}

/* Returns the text of the current event, or NULL on failure. */
static const char *load_written_key(struct loader *loader)
{
    const yaml_event_t *event = &loader->event;
    const char *key =
        event->type == YAML_SCALAR_EVENT ? (const char *)event->data.scalar.value : NULL;
    bool is_plain = key && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    unsigned line = event_line(loader);

    /* Pasted text may be indented with no-break spaces. YAML takes them for part of a top-level
     * key, so the field would be passed over in silence. */
    if (!key || strlen(key) != event->data.scalar.length) {
        sw_fail(loader->err, "a key must be plain text%s", hint_for_line(loader, line));
    } else if (is_plain && sw_startswith(key, NO_BREAK_SPACE)) {
        sw_fail(loader->err, "this key starts with a no-break space; indent with ordinary spaces");
    } else if (is_plain && sw_startswith(key, REPLACEMENT_CHARACTER)) {
        sw_fail(loader->err,
                "this key starts with a byte that is not UTF-8 (save the file as UTF-8 text)");
    } else {
        if (event->data.scalar.anchor) {
            struct node node = {.size = 1};

            load_scalar(loader, &node);
            add_anchor(loader,
                       sw_arena_text(&loader->arena, (const char *)event->data.scalar.anchor),
                       &node);
            json_object_put(node.value);
        }
        return key;
    }
    loader->err->line = line;
    return NULL;
}

/* Returns a copy of the key at the current event, or NULL on failure. */
static char *load_key(struct loader *loader, size_t depth, struct json_object *mapping)
{
    const char *key = loader->event.type == YAML_ALIAS_EVENT ? load_aliased_key(loader, depth)
                                                             : load_written_key(loader);

    if (!key ||
        (loader->is_settings && !sw_lines_check_key(mapping, key, event_line(loader), loader->err)))
        return NULL;
    return sw_strdup(key);
}

/* In YAML a mapping's own keys always win over merged ones, so settings take theirs at the end. In
 * kubectl, which is what would send a manifest, a "<<" overrides the keys before it. */
static bool load_mapping(struct loader *loader, size_t depth, struct node *node)
{
    SW_AUTO_JSON struct json_object *merged = NULL;

    node->value = sw_lines_start(sw_json_new_object(), event_line(loader));
    while (advance(loader)) {
        if (loader->event.type == YAML_MAPPING_END_EVENT)
            return !merged || merge(node->value, merged);

        unsigned line = event_line(loader);
        SW_AUTO_FREE char *key = load_key(loader, depth, node->value);
        SW_AUTO_JSON struct json_object *value = NULL;
        bool merges = key && sw_streq(key, "<<") && loader->event.type == YAML_SCALAR_EVENT &&
                      loader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        if (!key || !advance(loader) || !load_child(loader, depth, node, &value))
            return false;

        node->bytes += strlen(key);
        if (!merges) {
            sw_lines_add(node->value, key, SW_TAKE(value), line);
            continue;
        }

        merged = merged ? merged : sw_lines_start(sw_json_new_object(), line);
        if (!merge(merged, value))
            return fail_at(loader, line, "\"<<\" takes a mapping or a list of mappings");
        if (!loader->is_settings) {
            sw_lines_merge(node->value, merged, SW_MERGE_REPLACE);
            json_object_put(SW_TAKE(merged));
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
    if (loader->values > loader->max_values || loader->aliased_values > MAX_ALIASED_VALUES ||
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
    if (++loader->values > loader->max_values) {
        loader->err->line = event_line(loader);
        return sw_fail(loader->err, "the file holds more than %zu values", loader->max_values);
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

    bool loaded = true;
    if (event->type == YAML_SCALAR_EVENT)
        load_scalar(loader, node);
    else if (event->type == YAML_SEQUENCE_START_EVENT)
        loaded = load_list(loader, depth, node);
    else
        loaded = load_mapping(loader, depth, node);

    if (loaded && name)
        add_anchor(loader, name, node);
    return loaded;
}

static void loader_done(struct loader *loader)
{
    yaml_event_delete(&loader->event);
    yaml_parser_delete(&loader->parser);
    sw_arena_done(&loader->arena);
    json_object_put(loader->anchored);
}

/* Returns the line of the first %TAG directive, or 0. */
static unsigned find_tag_directive(const char *text)
{
    for (const char *at = strstr(text, "%TAG"); at; at = strstr(at + 1, "%TAG"))
        if (at == text || at[-1] == '\n' || at[-1] == '\r')
            return 1 + sw_count_line_breaks(text, at);
    return 0;
}

static struct json_object *load_documents(const struct sw_buf *text, enum sw_yaml_limit max_values,
                                          struct sw_error *err)
{
    SW_CLEANUP(loader_done)
    struct loader loader = {.anchored = sw_json_new_array(),
                            .max_values = max_values,
                            .is_settings = max_values == SW_MAX_SETTINGS_VALUES,
                            .text = text->data,
                            .err = err};
    SW_AUTO_JSON struct json_object *documents = sw_lines_start(sw_json_new_array(), 1);

    /* libyaml's time grows with the square of their number, and Kubernetes has no use for them. */
    unsigned directive_line = find_tag_directive(text->data);
    if (directive_line > 0) {
        fail_at(&loader, directive_line, "%TAG directives are not read");
        return NULL;
    }

    sw_must_succeed(yaml_parser_initialize(&loader.parser));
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

/* Files that were joined with cat have a UTF-8 byte order mark at the start of each part. libyaml
 * drops the first, but counts each of the others as a column of indentation. */
static void add_without_marks(struct sw_buf *out, const char *text, size_t length)
{
    const size_t mark_length = strlen(BYTE_ORDER_MARK);
    const char *end = text + length;
    const char *from = text;
    const char *mark = memmem(text, length, BYTE_ORDER_MARK, mark_length);

    while (mark) {
        if (mark == from || mark[-1] == '\n' || mark[-1] == '\r') {
            sw_buf_append(out, from, (size_t)(mark - from));
            from = mark + mark_length;
        }
        mark = memmem(mark + 1, (size_t)(end - mark - 1), BYTE_ORDER_MARK, mark_length);
    }
    sw_buf_append(out, from, (size_t)(end - from));
}

/* Text in UTF-16 is left to libyaml, and so is text with a NUL, which it refuses. */
static void repair_utf8(struct sw_buf *text)
{
    if (strlen(text->data) != text->length ||
        sw_startswith_one_of(text->data, SW_TEXTS("\xFF\xFE", "\xFE\xFF")))
        return;

    SW_AUTO_JSON struct json_object *repaired = sw_json_new_text(text->data);
    sw_buf_set(text, json_object_get_string(repaired));
}

struct json_object *sw_yaml_parse(const char *file, size_t length, enum sw_yaml_limit max_values,
                                  struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    add_without_marks(&text, file, length);
    if (max_values == SW_MAX_MANIFEST_VALUES && text.length < MAX_REPAIRED_BYTES)
        repair_utf8(&text);
    if (sw_json_file_is_valid(&text, max_values))
        return sw_json_file_load(&text, max_values == SW_MAX_SETTINGS_VALUES, err);
    return load_documents(&text, max_values, err);
}

struct json_object *sw_yaml_parse_one(const char *text, size_t length, struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *documents =
        sw_yaml_parse(text, length, SW_MAX_SETTINGS_VALUES, err);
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
