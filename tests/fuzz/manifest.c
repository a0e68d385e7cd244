/* manifest.c: YAML or JSON, as the input of `check` and as a snapshot. */
#include "shared/json/yaml.h"
#include "shared/report/check.h"
#include "tests/fuzz/fuzz.h"

#define NAME "input.yaml"

static bool check(const char *text, size_t length, struct sw_output *out, struct sw_error *err)
{
    SW_AUTO_OBJECT_FILE struct sw_object_file contents =
        file_of(text, length, SW_FILE_MANIFEST, err);
    bool shows_denial = false;

    if (sw_failed(err)) {
        REQUIRE(err->line > 0 && err->line <= length + 1, err->message);
        return sw_error_in_file(err, NAME);
    }

    const sw_manifest_files files = {&(struct sw_manifest_file){.name = NAME, .contents = contents},
                                     1};
    sw_check(sample_cluster(), &files, "dev", NOW, out);
    SW_EACH (problem, out->problems)
        REQUIRE(sw_startswith(*problem, NAME ":") != NULL, *problem);
    require_sound_output(out);

    const struct sw_json root = sw_json_root(out->json, err), items = sw_json_get(&root, "items");
    SW_JSON_ITEMS (item, &items)
        shows_denial |= sw_streq(sw_json_text(&item, "verdict"), "deny");
    REQUIRE(out->found_fault == shows_denial, sw_json_dump(out->json));
    return out->problems.count == 0 || sw_fail(err, "%s", out->problems.items[0]);
}

static void describe(const char *text, size_t length, struct sw_buf *out)
{
    SW_AUTO_OUTPUT struct sw_output output = {0};
    struct sw_error err = {0};

    sw_buf_add(out, check(text, length, &output, &err) ? sw_json_dump(output.json) : err.message);
}

static void use_as_snapshot(const char *text, size_t length)
{
    struct sw_error err = {0};
    SW_AUTO_OBJECT_FILE struct sw_object_file contents =
        file_of(text, length, SW_FILE_SNAPSHOT, &err);
    SW_CLEANUP(sw_manifest_objects_done) struct sw_manifest_objects found = {0};

    if (!sw_manifest_visit(&contents, sw_manifest_objects_add, &found, &err)) {
        REQUIRE(sw_failed(&err), "");
        return;
    }
    if (found.objects[SW_KIND_NODE].count == 0)
        return;

    SW_AUTO_UNREF const struct sw_settings *settings =
        settings_of("prices: {instanceTypes: {p4: {onDemand: 27, spot: 9}}}");
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cluster_new(settings);
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        sw_cluster_replace_all(&cluster, kind, &found.objects[kind], NOW);
    require_sound_reports(cluster, NULL);
}

/* Adds each object in `value`, with its line. */
static bool add_objects(struct json_object *value, unsigned line, const struct sw_file_list *list,
                        void *out)
{
    const struct sw_json *root = SW_JSON_LENIENT(value);
    const struct sw_json items = sw_json_get(root, "items");
    bool is_list =
        sw_endswith(sw_json_text(root, "kind"), "List") && sw_json_is(&items, json_type_array);

    if (is_list || sw_json_is(root, json_type_array)) {
        SW_JSON_ITEMS (item, is_list ? &items : root)
            add_objects(item.value, sw_json_line(&item), list, out);
    } else if (value) {
        sw_buf_printf(out, "%u: %s\n", line, sw_json_dump(value));
    }
    return true;
}

static void require_same_in_parts(const char *text, size_t length)
{
    struct sw_error whole_err = {0}, parts_err = {0};
    SW_AUTO_BUF struct sw_buf whole = {0}, parts = {0};
    SW_AUTO_JSON struct json_object *documents =
        sw_yaml_parse(text, length, SW_FILE_SNAPSHOT, &whole_err);
    SW_AUTO_OBJECT_FILE struct sw_object_file file =
        file_of(text, length, SW_FILE_SNAPSHOT, &parts_err);

    /* Read whole, the file has the limits of one object. */
    if (strstr(whole_err.message, "this object") || strstr(whole_err.message, "too much"))
        return;
    REQUIRE(sw_streq(whole_err.message, parts_err.message) && whole_err.line == parts_err.line,
            parts_err.message);
    add_objects(documents, 1, NULL, &whole);
    sw_object_file_visit(&file, add_objects, &parts);
    REQUIRE(sw_streq(sw_buf_text(&whole), sw_buf_text(&parts)), sw_buf_text(&parts));
}

bool fuzz_manifest(const char *input, size_t length)
{
    SW_AUTO_OUTPUT struct sw_output out = {0};
    bool accepted = check(input, length, &out, &(struct sw_error){0});

    require_same_however_saved(input, length, describe);
    require_same_in_parts(input, length);
    use_as_snapshot(input, length);
    return accepted;
}
