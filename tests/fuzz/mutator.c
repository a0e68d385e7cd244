#include "tests/fuzz/mutator.h"

#include <stdio.h>
#include <stdlib.h>

#include "shared/base/arena.h"
#include "shared/base/text.h"
#include "shared/json/reader.h"
#include "shared/json/yaml.h"

/* A value, and the key of the member that its container is or is in. */
struct place {
    struct json_object *container, *value;
    const char *within, *key;
    size_t index;
};
typedef SW_LIST(struct place) places;

static struct sw_arena kept;
static places learned;
static SW_LIST(struct json_object *) seeds;

static const char *const odd_values[] = {
    "null",
    "true",
    "[]",
    "{}",
    "[{}]",
    "[null]",
    "\"\"",
    "0",
    "-1",
    "2",
    "1e30",
    "0.5",
    "2147483647",
    "9223372036854775807",
    "\"0\"",
    "\"2\"",
    "\"-1\"",
    "\"1e30\"",
    "\"2147483647\"",
    "\"1000000\"",
    "\"9223372036854775807\"",
    "\"NaN\"",
    "\"a\\u0000b\"",
    "\"\xff\"",
    "\"\\u001b[2J\\n\\u009b\"",
    "\"=1+1\"",
    "\"</script>\"",
    "\"$(a)'\\\"\\\\\"",
    "\"%s%n\"",
};

static size_t below(size_t limit, unsigned *seed)
{
    return (size_t)rand_r(seed) % limit;
}

static void collect(const struct sw_json *at, const char *within, places *all,
                    struct sw_arena *arena)
{
    if (at->parent)
        *SW_PUSH(arena, *all) =
            (struct place){at->parent->value, at->value, within, at->key, at->index};
    within = at->key ? at->key : within;
    if (sw_json_is(at, json_type_object))
        SW_JSON_MEMBERS (member, at)
            collect(&member, within, all, arena);
    if (sw_json_is(at, json_type_array))
        SW_JSON_ITEMS (item, at)
            collect(&item, within, all, arena);
}

static void learn(struct json_object *tree)
{
    const struct sw_json root = sw_json_root(tree, &(struct sw_error){0});

    *SW_PUSH(&kept, seeds) = tree;
    collect(&root, "", &learned, &kept);
}

void mutator_learn(const struct sw_buf *seed)
{
    struct json_object *tree =
        sw_yaml_parse(seed->data, seed->length, SW_FILE_MANIFEST, &(struct sw_error){0});

    if (tree)
        learn(tree);
    for (const char *line = seed->data; !tree && (line = strchr(line, '{'));
         line += strcspn(line, "\n"))
        learn(json_tokener_parse(line));
}

/* Returns a learned value, from a place like this one if it finds such. */
static const struct place *find_learned(const struct place *like, bool same_key, unsigned *seed)
{
    const struct place *found = NULL;

    for (size_t tries = 0; tries < 2 * learned.count; tries++) {
        found = &learned.items[below(learned.count, seed)];
        if (!found->key == !like->key &&
            (same_key && like->key ? sw_streq(found->key, like->key)
                                   : sw_streq(found->within, like->within)))
            break;
    }
    return found;
}

static struct json_object *with_changed_bytes(struct json_object *value)
{
    char bytes[256];

    snprintf(bytes, sizeof bytes / 2, "%s", value ? json_object_get_string(value) : "");
    size_t length = LLVMFuzzerMutate((uint8_t *)bytes, strlen(bytes), sizeof bytes);
    return json_object_new_string_len(bytes, (int)length);
}

static void put(const struct place *place, const char *key, struct json_object *value)
{
    if (place->key)
        json_object_object_add(place->container, key ? key : place->key, value);
    else
        json_object_array_put_idx(place->container, place->index, value);
}

static void change(const struct place *place, unsigned *seed)
{
    size_t way = below(8, seed);
    const struct place *other = find_learned(place, way == 0, seed);

    if (way == 0)
        put(place, NULL, json_object_get(other->value));
    else if (way <= 2 && !place->key)
        json_object_array_add(place->container, json_object_get(other->value));
    else if (way <= 2)
        put(place, other->key, json_object_get(other->value));
    else if (way == 3 && place->key)
        json_object_object_del(place->container, place->key);
    else if (way == 3)
        json_object_array_del_idx(place->container, place->index, 1);
    else if (way <= 5)
        put(place, NULL, json_tokener_parse(odd_values[below(SW_COUNT(odd_values), seed)]));
    else
        put(place, NULL, with_changed_bytes(place->value));
}

bool mutator_change(struct sw_buf *text, unsigned seed)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const char *whole = sw_buf_text(text), *start = whole + below(text->length + 1, &seed);
    places all = {0};

    while (start > whole && start[-1] != '\n')
        start--;
    start += strcspn(start, "{\n");

    const char *end = start + strcspn(start, "\n");
    SW_AUTO_JSON struct json_object *tree =
        json_tokener_parse(sw_arena_slice(&scratch, start, (size_t)(end - start)));
    const struct sw_json root = sw_json_root(tree, &(struct sw_error){0});
    collect(&root, "", &all, &scratch);
    if (all.count == 0 || learned.count == 0)
        return false;
    change(&all.items[below(all.count, &seed)], &seed);

    const char *changed =
        sw_arena_printf(&scratch, "%.*s%s%s", (int)(start - whole), whole, sw_json_dump(tree), end);
    sw_buf_truncate(text, 0);
    sw_buf_add(text, changed);
    return true;
}
