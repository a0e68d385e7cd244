#include "shared/base/yaml.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <yaml.h>

#include "shared/base/alloc.h"
#include "shared/base/arena.h"
#include "shared/base/map.h"
#include "shared/base/text.h"

enum {
    MAX_DEPTH = 100,
    MAX_ALIASED_VALUES = 1000000, /* what aliases may expand to: stops "billion laughs" */
};

/* The user data of every mapping and list. */
struct lines {
    unsigned start;
    struct json_object *children; /* of the container's type, with lines for values */
};

/* A finished value, with what it would cost to walk if its aliases were copies. */
struct node {
    struct json_object *value;
    size_t size, height;
};

struct loader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct sw_arena arena;
    struct sw_map anchors;        /* of struct node */
    struct json_object *anchored; /* keeps their values alive */
    size_t aliased_values;
    const char *text;
    size_t length;
    struct sw_error *err;
};

static void lines_free(struct json_object *container, void *data)
{
    struct lines *lines = data;

    (void)container;
    json_object_put(lines->children);
    free(lines);
}

static struct lines *lines_of(struct json_object *value)
{
    bool container =
        json_object_is_type(value, json_type_object) || json_object_is_type(value, json_type_array);

    return container ? json_object_get_userdata(value) : NULL;
}

static struct json_object *container_new(struct json_object *(*make)(void), unsigned line)
{
    struct json_object *container = make();
    struct lines *lines = sw_calloc(1, sizeof *lines);

    *lines = (struct lines){line, make()};
    json_object_set_userdata(container, lines, lines_free);
    return container;
}

static void add_child(struct json_object *container, const char *key, struct json_object *value,
                      unsigned line)
{
    struct json_object *children = lines_of(container)->children;
    struct json_object *number = sw_must(json_object_new_int64(line));

    if (key) {
        sw_json_set(container, key, value);
        sw_json_set(children, key, number);
    } else {
        sw_json_append(container, value);
        sw_json_append(children, number);
    }
}

unsigned sw_yaml_start_line(struct json_object *container)
{
    const struct lines *lines = lines_of(container);

    return lines ? lines->start : 0;
}

unsigned sw_yaml_child_line(struct json_object *container, const char *key, size_t index)
{
    const struct lines *lines = lines_of(container);

    if (!lines || json_object_is_type(container, json_type_object) != (key != NULL))
        return 0;
    return (unsigned)json_object_get_int(key ? json_object_object_get(lines->children, key)
                                             : json_object_array_get_idx(lines->children, index));
}

static unsigned event_line(const struct loader *loader)
{
    return (unsigned)loader->event.start_mark.line + 1;
}

static bool fail_at(struct loader *loader, unsigned line, const char *problem)
{
    loader->err->line = line;
    return sw_fail(loader->err, "%s", problem);
}

/* Names the two usual causes, which libyaml's own words hide. */
static const char *hint_for_line(const struct loader *loader, unsigned line)
{
    const char *start = loader->text, *end = start + loader->length;

    for (const char *newline; line > 1 && (newline = memchr(start, '\n', (size_t)(end - start)));
         line--)
        start = newline + 1;

    const char *newline = memchr(start, '\n', (size_t)(end - start));
    size_t length = (size_t)((newline ? newline : end) - start);
    if (memmem(start, length, "{{", 2))
        return " (this looks like an unrendered template: use the output of `helm template`)";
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
    if (parser->error == YAML_READER_ERROR) /* an encoding error has only an offset */
        for (size_t i = 0; i < SW_MIN(parser->problem_offset, loader->length); i++)
            line += loader->text[i] == '\n';
    loader->err->line = line;
    return sw_fail(loader->err, "not valid YAML: %s%s",
                   parser->problem ? parser->problem : "out of memory",
                   hint_for_line(loader, line));
}

static struct json_object *plain_number(const char *text)
{
    char digits[64], *end;
    size_t length = 0;
    double real;

    if (strlen(text) >= sizeof digits || (!isdigit((unsigned char)*text) && !strchr("+-.", *text)))
        return NULL;
    for (; *text; text++)
        if (*text != '_')
            digits[length++] = *text;
    digits[length] = '\0';

    errno = 0;
    long long whole = strtoll(digits, &end, 0);
    if (errno == 0 && end != digits && !*end)
        return sw_must(json_object_new_int64(whole));
    if (!sw_parse_double(digits, &real))
        return NULL;
    /* Keeping the spelling lets a version such as 1.10 be read back as text. */
    return sw_must(json_object_new_double_s(real, digits));
}

static struct json_object *scalar_value(const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value;
    const char *tag = (const char *)event->data.scalar.tag;

    if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        !(tag && sw_equal(tag, YAML_STR_TAG))) {
        if (sw_is_one_of(text, SW_TEXTS("", "~", "null", "Null", "NULL")))
            return NULL;
        if (sw_is_one_of(text, SW_TEXTS("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true",
                                        "True", "TRUE")))
            return sw_must(json_object_new_boolean(true));
        if (sw_is_one_of(text, SW_TEXTS("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false",
                                        "False", "FALSE")))
            return sw_must(json_object_new_boolean(false));

        struct json_object *number = plain_number(text);
        if (number)
            return number;
    }
    return sw_must(json_object_new_string_len(text, (int)event->data.scalar.length));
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
    parent->height = SW_MAX(parent->height, child.height + 1);
    return ok;
}

static bool load_list(struct loader *loader, size_t depth, struct node *node)
{
    node->value = container_new(sw_json_new_array, event_line(loader));
    while (advance(loader)) {
        if (loader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;

        SW_AUTO_JSON struct json_object *item = NULL;
        unsigned line = event_line(loader);
        if (!load_child(loader, depth, node, &item))
            return false;
        add_child(node->value, NULL, SW_TAKE(item), line);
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

    for (const struct lh_entry *entry = json_object_get_object(source)->head; entry;
         entry = entry->next) {
        const char *key = lh_entry_k(entry);

        if (!json_object_object_get_ex(mapping, key, NULL))
            add_child(mapping, key, json_object_get(lh_entry_v(entry)),
                      sw_yaml_child_line(source, key, 0));
    }
    return true;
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
    else if (json_object_object_get_ex(mapping, key, NULL))
        sw_fail(loader->err, "key \"%.80s\" was already given on line %u", key,
                sw_yaml_child_line(mapping, key, 0));
    else
        return sw_strdup(key);
    loader->err->line = line;
    return NULL;
}

static bool load_mapping(struct loader *loader, size_t depth, struct node *node)
{
    SW_AUTO_JSON struct json_object *merged = NULL;
    unsigned merge_line = 0;

    node->value = container_new(sw_json_new_object, event_line(loader));
    while (advance(loader)) {
        if (loader->event.type == YAML_MAPPING_END_EVENT)
            return !merged || merge(node->value, merged) ||
                   fail_at(loader, merge_line, "\"<<\" takes a mapping or a list of mappings");

        unsigned line = event_line(loader);
        SW_AUTO_FREE char *key = load_key(loader, node->value);
        SW_AUTO_JSON struct json_object *value = NULL;
        if (!key || !advance(loader) || !load_child(loader, depth, node, &value))
            return false;

        if (sw_equal(key, "<<")) {
            merged = merged ? merged : sw_json_new_array();
            sw_json_append(merged, SW_TAKE(value));
            merge_line = line;
        } else {
            add_child(node->value, key, SW_TAKE(value), line);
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
    loader->aliased_values += anchored->size;
    if (loader->aliased_values > MAX_ALIASED_VALUES || depth + anchored->height > MAX_DEPTH)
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
        node->value = scalar_value(event);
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

static struct json_object *load_documents(const char *text, size_t length, struct sw_error *err)
{
    SW_CLEANUP(loader_done)
    struct loader loader = {
        .anchored = sw_json_new_array(), .text = text, .length = length, .err = err};
    SW_AUTO_JSON struct json_object *documents = container_new(sw_json_new_array, 1);

    sw_must(yaml_parser_initialize(&loader.parser) ? &loader : NULL);
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)text, length);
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
            add_child(documents, NULL, SW_TAKE(document), line);
    }
    return NULL;
}

struct json_object *sw_yaml_parse(const char *text, size_t length, struct sw_error *err)
{
    struct sw_error yaml_err = {0}, json_err = {0};
    struct json_object *documents = load_documents(text, length, &yaml_err);
    if (documents)
        return documents;

    /* Some JSON is not YAML 1.1: escaped surrogate pairs, and very long keys. */
    struct json_object *json = sw_json_parse(text, length, SIZE_MAX, &json_err);
    if (!json || !sw_after(yaml_err.message, "not valid YAML")) {
        json_object_put(json);
        *err = yaml_err;
        return NULL;
    }
    documents = container_new(sw_json_new_array, 1);
    add_child(documents, NULL, json, 1);
    return documents;
}

struct json_object *sw_yaml_parse_one(const char *text, size_t length, struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *documents = sw_yaml_parse(text, length, err);
    if (!documents)
        return NULL;

    size_t count = json_object_array_length(documents);
    if (count > 1) {
        sw_fail(err, "a second document starts here, but only one is read");
        err->line = sw_yaml_child_line(documents, NULL, 1);
        return NULL;
    }
    return count == 1 ? json_object_get(json_object_array_get_idx(documents, 0))
                      : sw_json_new_object();
}
