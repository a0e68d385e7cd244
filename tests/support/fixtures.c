#include "tests/support/fixtures.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/codec/config.h"
#include "shared/codec/manifest.h"
#include "shared/json/yaml.h"

const struct sw_settings *settings_of(const char *config)
{
    struct sw_error err = {0};
    const struct sw_settings *settings =
        sw_config_parse(config ? config : "", config ? strlen(config) : 0, &err);

    assert_string_equal(err.message, "");
    return settings;
}

struct sw_object_file file_of(const char *text, size_t length, enum sw_file_role role,
                              struct sw_error *err)
{
    struct sw_object_file file = {0};
    struct sw_buf bytes = {0};

    sw_buf_append(&bytes, text, length);
    return sw_object_file_open(&file, &bytes, role, err) ? file : (struct sw_object_file){0};
}

struct sw_cache *cache_of(const char *config, const char *objects)
{
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_settings *settings = settings_of(config);
    SW_AUTO_OBJECT_FILE struct sw_object_file contents =
        file_of(objects, strlen(objects), SW_FILE_MANIFEST, &err);
    SW_CLEANUP(sw_manifest_objects_done) struct sw_manifest_objects found = {0};
    struct sw_cache *cache = sw_cache_new(settings);

    if (!sw_manifest_visit(&contents, sw_manifest_objects_add, &found, &err))
        fail_msg("bad fixture, line %u: %s", err.line, err.message);
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        sw_cache_replace(cache, kind, &found.objects[kind]);
    return cache;
}

const struct sw_cluster_state *cluster_of(const char *config, const char *objects)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(config, objects);

    return sw_cache_state(cache);
}

struct json_object *json_of(const char *yaml)
{
    struct sw_error err = {0};
    struct json_object *json = sw_yaml_parse_one(yaml, strlen(yaml), &err);

    assert_string_equal(err.message, "");
    return json;
}

const void *object_of(enum sw_kind kind, const char *yaml)
{
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *json = json_of(yaml);
    const struct sw_json root = sw_json_root(json, &err);
    const void *object = sw_decode(kind, &root, "default");

    assert_string_equal(err.message, "");
    return object;
}

const char *text_at(struct json_object *root, const char *pointer)
{
    struct json_object *value = NULL;

    if (json_pointer_get(root, pointer, &value) != 0 || !value)
        return "";
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value)
                                                        : sw_json_dump(value);
}

struct json_object *call_raw(sw_handler *handle, void *context, const char *body, size_t length,
                             enum sw_http_status *status)
{
    struct sw_reply reply = {0};
    struct sw_error not_json = {0};

    assert_int_equal(handle(context, &(struct sw_request){body, length, true}, &reply), SW_REPLIED);

    struct json_object *json =
        sw_json_parse(reply.body.data, reply.body.length, SIZE_MAX, &not_json);
    if (!json) {
        json = sw_json_new_object();
        sw_json_set_text(json, "text", reply.body.data);
    }
    *status = reply.status;
    sw_buf_done(&reply.body);
    return json;
}

struct json_object *call(sw_handler *handle, void *context, const char *yaml)
{
    SW_AUTO_JSON struct json_object *request = json_of(yaml);
    const char *body = sw_json_dump(request);
    enum sw_http_status status;
    struct json_object *reply = call_raw(handle, context, body, strlen(body), &status);

    if (status != SW_HTTP_OK)
        fail_msg("got %d: %s", status, sw_json_dump(reply));
    return reply;
}

static struct sw_arena paths;
static char *folder;

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info;
    (void)type;
    (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *write_file(const char *name, const char *text)
{
    if (!folder) {
        folder = sw_must(mkdtemp((char *)sw_arena_text(&paths, P_tmpdir "/sliceward-test.XXXXXX")));
        atexit(remove_folder);
    }

    const char *path = sw_arena_printf(&paths, "%s/%s", folder, name);
    FILE *file = sw_must(fopen(path, "w"));
    fputs(text, file);
    fclose(file);
    return path;
}
