#include "cli/input_files.h"

#include <unistd.h>

#include "shared/os/file.h"
#include "shared/os/folder.h"

/* A manifest's limits also hold for all of them together, since they are in memory together. */
#define MAX_MANIFEST_BYTES (256 * SW_MIB)
#define MAX_SNAPSHOT_BYTES (2000 * SW_MIB)

static bool is_stdin(const char *path)
{
    return sw_streq(path, "-");
}

static const char *name_of(const char *path)
{
    return is_stdin(path) ? SW_STDIN_NAME : path;
}

/* An error in the text has its line, and any other names the file. */
static bool open_file(struct sw_object_file *file, const char *path, enum sw_file_role role,
                      struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf bytes = {0};
    size_t limit = role == SW_FILE_SNAPSHOT ? MAX_SNAPSHOT_BYTES : MAX_MANIFEST_BYTES;
    bool was_read = is_stdin(path) ? sw_buf_read_fd(&bytes, STDIN_FILENO, SW_STDIN_NAME, limit, err)
                                   : sw_buf_read_file(&bytes, path, limit, err);

    return was_read && sw_object_file_open(file, &bytes, role, err);
}

static bool is_manifest_name(const char *name)
{
    const char *extension = strrchr(name, '.');

    return extension && (strcasecmp(extension, ".yaml") == 0 ||
                         strcasecmp(extension, ".yml") == 0 || strcasecmp(extension, ".json") == 0);
}

static bool find_manifests(sw_texts paths, sw_found_files *found, struct sw_arena *arena,
                           struct sw_error *err)
{
    static const struct sw_folder_search search = {
        .wants = is_manifest_name, .max_files = 100000, .max_entries = 1000000, .max_depth = 100};

    SW_EACH (path, paths) {
        size_t before = found->count;

        if (is_stdin(*path))
            *SW_PUSH(arena, *found) = (struct sw_found_file){.path = *path};
        else if (!sw_folder_find(*path, &search, found, arena, err))
            return false;
        if (found->count == before)
            *SW_PUSH(arena, *found) = (struct sw_found_file){
                *path,
                .problem = sw_arena_printf(arena, "%s has no .yaml, .yml or .json file", *path)};
    }
    return true;
}

struct totals {
    size_t bytes, values, objects;
};

/* `path` is the file that was added last. */
static bool check_totals(const struct totals *totals, const char *path, struct sw_error *err)
{
    if (totals->bytes > MAX_MANIFEST_BYTES)
        sw_fail(err, "the manifests are larger than %zu MiB in all", MAX_MANIFEST_BYTES / SW_MIB);
    else if (totals->values > SW_MAX_MANIFEST_VALUES)
        sw_fail(err, "the manifests hold more than %d values in all", SW_MAX_MANIFEST_VALUES);
    else if (totals->objects > SW_MAX_MANIFEST_OBJECTS)
        sw_fail(err, "the manifests hold more than %d objects in all", SW_MAX_MANIFEST_OBJECTS);
    else
        return true;
    return sw_error_in_file(err, name_of(path));
}

/* A file that is too large by itself is never read, so the others can still be judged. */
static bool check_sizes(const sw_found_files *found, struct sw_error *err)
{
    struct totals totals = {0};

    SW_EACH (file, *found) {
        totals.bytes += file->size <= MAX_MANIFEST_BYTES ? file->size : 0;
        if (!check_totals(&totals, file->path, err))
            return false;
    }
    return true;
}

static void read_manifest(struct sw_manifest_file *file, const struct sw_found_file *found,
                          struct sw_arena *arena)
{
    struct sw_error err = {0};

    file->name = name_of(found->path);
    if (found->problem)
        sw_fail(&err, "%s", found->problem);
    if (found->problem || !open_file(&file->contents, found->path, SW_FILE_MANIFEST, &err))
        file->error = sw_arena_copy(arena, &err, 1, sizeof err);
}

bool sw_read_manifests(sw_texts paths, sw_manifest_files *files, struct sw_arena *arena,
                       struct sw_error *err)
{
    sw_found_files found = {0};
    struct totals totals = {0};
    bool is_empty = true;

    if (!find_manifests(paths, &found, arena, err) || !check_sizes(&found, err))
        return false;
    SW_EACH (next, found) {
        struct sw_manifest_file *file = SW_PUSH(arena, *files);

        read_manifest(file, next, arena);
        totals.bytes += file->contents.text.bytes.length;
        totals.values += file->contents.values;
        totals.objects += file->contents.objects;
        if (!check_totals(&totals, next->path, err))
            return false;
        is_empty = is_empty && !file->error && file->contents.objects == 0;
    }
    /* A `helm template` that failed prints nothing, which must not look like a clean chart. */
    return !is_empty || sw_fail(err, "the input is empty");
}

bool sw_read_snapshot(const char *path, struct sw_manifest_objects *found, struct sw_error *err)
{
    SW_AUTO_OBJECT_FILE struct sw_object_file file = {0};

    if (!open_file(&file, path, SW_FILE_SNAPSHOT, err))
        return err->line > 0 ? sw_error_in_file(err, name_of(path)) : false;
    if (file.objects == 0)
        return sw_fail(err, "the snapshot %s is empty; did the command that wrote it fail?",
                       name_of(path));
    return sw_manifest_visit(&file, sw_manifest_objects_add, found, err) ||
           sw_error_in_file(err, name_of(path));
}
