#include "shared/codec/mechanisms.h"

#include <stdatomic.h>

#include "shared/base/alloc.h"
#include "shared/base/names.h"

/* Each version keeps the one before it, and the settings that hold its keys. */
struct version {
    sw_renamed_keys keys;
    const struct sw_settings *settings;
    const struct version *previous;
};

static const struct version nothing_renamed;
static _Atomic(const struct version *) current = &nothing_renamed;

static bool are_equal(const sw_renamed_keys *a, const sw_renamed_keys *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!sw_streq(a->items[i].name, b->items[i].name) ||
            a->items[i].original != b->items[i].original)
            return false;
    return true;
}

void sw_renamed_keys_set(const struct sw_settings *settings)
{
    if (are_equal(sw_renamed_keys_get(), &settings->renamed_keys))
        return;

    struct version *next = sw_calloc(1, sizeof *next);
    next->keys = settings->renamed_keys;
    next->settings = sw_ref(settings);
    next->previous = atomic_exchange(&current, next);
}

const sw_renamed_keys *sw_renamed_keys_get(void)
{
    return &atomic_load(&current)->keys;
}

static const struct sw_mechanism_key *decode_original(const struct sw_json *at,
                                                      struct sw_arena *arena)
{
    const char **names = SW_NEW(arena, const char *, sw_mechanism_key_count + 1);

    for (size_t i = 0; i < sw_mechanism_key_count; i++)
        names[i] = sw_mechanism_keys[i].name;
    return &sw_mechanism_keys[sw_json_as_choice(at, names)];
}

/* A name that no pod can have would silently match nothing, and one that means something else
 * would turn ordinary pods into GPU pods. */
static void check_name(const struct sw_json *at, const struct sw_mechanism_key *original)
{
    const char *name = at->key;
    const char *star = strchr(name, '*');
    bool is_annotation = original->place == SW_KEY_ANNOTATION;

    if (!sw_is_set(name) || !sw_has_only(name, SW_LETTERS_AND_DIGITS "-_./*"))
        sw_json_fail(at, "no pod can have this name: use letters, digits, and - _ . /");
    else if (!strchr(original->name, '*') && star)
        sw_json_fail(at, "the name must have no *, as %s has none", original->name);
    else if (strchr(original->name, '*') && (!star || star == name || strchr(star + 1, '*')))
        sw_json_fail(at, "the name needs a prefix, and then one * for the container's name");
    else if (!is_annotation && !strchr(name, '/'))
        sw_json_fail(at, "the name of a resource needs a domain, as in example.com/gpu-memory");
    else if (sw_mechanism_key_find(NULL, name, is_annotation) || sw_resource_is_nvidia(name))
        sw_json_fail(at, "sliceward knows this name already: write NEW-NAME: DEFAULT-NAME");
}

sw_renamed_keys sw_renamed_keys_decode(const struct sw_json *map, struct sw_arena *arena)
{
    sw_renamed_keys keys = {0};

    SW_JSON_MEMBERS (member, map) {
        const struct sw_mechanism_key *original = decode_original(&member, arena);

        check_name(&member, original);
        *SW_PUSH(arena, keys) = (struct sw_renamed_key){sw_arena_text(arena, member.key), original};
    }
    return keys;
}
