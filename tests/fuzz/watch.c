/* watch.c: a reflector's list and watch, against a model that reads each line with json-c alone.
 * The input's first byte picks the kind. The rest of its first line is the list, and the other
 * lines are the watch, which arrives in pieces. */
#include "shared/base/map.h"
#include "shared/cache/reflector.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sandbox.h"

static struct stream {
    struct sw_span list, events;
    size_t calls;
    struct sw_buf next_path; /* of the call after the watch */
} stream;

struct model {
    enum sw_kind kind;
    struct sw_arena arena;
    struct sw_map versions; /* by key; NULL once it is gone */
    size_t count;
    const char *version;
    bool unsure; /* json-c could not say what a line means */
};

static void answer(const struct sw_call *call, struct sw_response *response)
{
    size_t piece = 1 + stream.events.length % 97;

    if (stream.calls++ == 0) {
        sw_buf_append(&response->body, stream.list.text, stream.list.length);
    } else if (stream.calls == 2 && call->stream) {
        for (size_t at = 0; at < stream.events.length; at += piece)
            if (!call->stream(call->context, stream.events.text + at,
                              SW_MIN(piece, stream.events.length - at)))
                break;
    } else {
        sw_buf_add(&stream.next_path, sandbox.stopping ? "" : call->path);
        response->status = SW_HTTP_UNAVAILABLE;
        sandbox.stopping = true;
    }
}

static struct json_object *parse(struct model *model, const char *text, size_t length)
{
    struct json_object *tree = sw_json_pick(text, length, NULL, SIZE_MAX, &(struct sw_error){0});

    model->unsure |= !tree;
    return tree;
}

static void model_apply(struct model *model, struct json_object *json, bool deleted)
{
    struct sw_error err = {0};
    const struct sw_json object = sw_json_root(json, &err),
                         metadata = sw_json_get(&object, "metadata");
    SW_AUTO_UNREF const struct sw_meta *decoded =
        deleted ? NULL : sw_decode_stored(model->kind, &object, "");
    bool namespaced = sw_kinds[model->kind].namespaced;
    const char *key = sw_arena_printf(&model->arena, "%s%s%s",
                                      namespaced ? sw_json_text(&metadata, "namespace") : "",
                                      namespaced ? "/" : "", sw_json_text(&metadata, "name"));
    bool known = sw_map_get(&model->versions, key) != NULL;

    model->unsure |= known && !model->version; /* no list names an object twice */
    model->count = model->count - known + (decoded != NULL);
    sw_map_set(&model->versions, &model->arena, key,
               decoded ? sw_arena_text(&model->arena, decoded->version) : NULL);
}

static bool model_list(struct model *model)
{
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *page = parse(model, stream.list.text, stream.list.length);
    const struct sw_json root = sw_json_root(page, &err), items = sw_json_get(&root, "items"),
                         metadata = sw_json_get(&root, "metadata");

    SW_JSON_ITEMS (item, &items)
        model_apply(model, item.value, false);
    model->version =
        sw_arena_text(&model->arena, sw_json_required_text(&metadata, "resourceVersion"));
    return !*sw_json_text(&metadata, "continue") && !sw_failed(&err);
}

/* Returns whether the watch may be resumed. Whatever its object, a well-formed event allows it. */
static bool model_watch(struct model *model)
{
    const char *line = stream.events.text, *end = line + stream.events.length;

    for (const char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
         line = newline + 1) {
        if (newline == line)
            continue;

        struct sw_error err = {0};
        SW_AUTO_JSON struct json_object *event = parse(model, line, (size_t)(newline - line));
        const struct sw_json root = sw_json_root(event, &err),
                             object = sw_json_get(&root, "object"),
                             metadata = sw_json_get(&object, "metadata");
        const char *type = sw_json_required_text(&root, "type"),
                   *version = sw_json_required_text(&metadata, "resourceVersion");
        if (sw_failed(&err) || sw_streq(type, "ERROR"))
            return false;
        if (!sw_streq(type, "BOOKMARK"))
            model_apply(model, object.value, sw_streq(type, "DELETED"));
        model->version = sw_arena_text(&model->arena, version);
    }
    return true;
}

static bool compare(struct model *model, struct sw_cache *cache)
{
    bool listed = model_list(model), resumes = listed && model_watch(model);
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    SW_AUTO_BUF struct sw_buf ending = {0};
    const char *path = sw_buf_text(&stream.next_path);
    const struct sw_meta *object;
    size_t count = 0;

    if (model->unsure)
        return false;
    REQUIRE(sw_cache_knows(cache, model->kind) == listed, "");
    if (!listed)
        return false;

    sw_buf_add(&ending, "resourceVersion=");
    sw_buf_add_url_encoded(&ending, model->version);
    REQUIRE(resumes ? sw_endswith(path, ending.data) : !strstr(path, "watch="), path);
    SW_COW_EACH (object, cluster->objects[model->kind]) {
        const char *version = sw_map_get(&model->versions, object->key);

        REQUIRE(version && sw_streq(version, object->version), object->key);
        count++;
    }
    REQUIRE(count == model->count, "");
    return resumes;
}

bool fuzz_watch(const char *input, size_t length)
{
    const char *newline = length > 1 ? memchr(input + 1, '\n', length - 1) : NULL;
    if (!newline)
        return false;

    struct model model = {.kind = (unsigned char)(*input - '0') % SW_KIND_COUNT};
    SW_AUTO_UNREF struct sw_rest_config *config = sw_refcount_new(sizeof *config, NULL);
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = sw_kube_new(config, &(struct sw_error){0});
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = sw_cache_new(sample_cluster()->settings);

    /* ConfigMaps are read only once a ClusterPolicy has named their namespace. */
    if (model.kind == SW_KIND_CONFIG_MAP) {
        SW_AUTO_UNREF const void *policy = object_of(SW_KIND_CLUSTER_POLICY, CLUSTER_POLICY(""));

        sw_cache_put(cache, SW_KIND_CLUSTER_POLICY, policy);
    }
    stream = (struct stream){{input + 1, (size_t)(newline - input - 1)},
                             {newline + 1, (size_t)(input + length - newline - 1)}};
    sandbox = (struct sandbox){.answer = answer};
    sw_reflector_run(NULL,
                     &(struct sw_reflector){.kube = kube, .cache = cache, .kind = model.kind});
    sandbox = (struct sandbox){0};

    bool resumed = compare(&model, cache);
    sw_buf_done(&stream.next_path);
    sw_arena_done(&model.arena);
    return resumed;
}
