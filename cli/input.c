#include "cli/input.h"

#include <errno.h>
#include <fts.h>

#include "cli/source.h"

SW_DEFINE_CLEANUP(FTS *, fts_close)

void sw_input_done(struct sw_input *input)
{
    SW_EACH (file, input->files)
        json_object_put(file->documents);
    sw_arena_done(&input->arena);
}

static bool add_file(struct sw_input *input, const char *path, struct sw_error *err)
{
    struct json_object *documents = sw_source_read_manifests(path, false, err);

    if (documents)
        *SW_PUSH(&input->arena, input->files) = (struct sw_manifest_file){
            sw_arena_text(&input->arena, sw_source_name(path)), documents};
    return documents != NULL;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_manifest_name(const char *name)
{
    const char *extension = strrchr(name, '.');

    return extension && (strcasecmp(extension, ".yaml") == 0 ||
                         strcasecmp(extension, ".yml") == 0 || strcasecmp(extension, ".json") == 0);
}

/* A folder is read to any depth, in order of name, but for what is hidden. */
static bool add_path(struct sw_input *input, const char *path, struct sw_error *err)
{
    if (sw_streq(path, "-"))
        return add_file(input, path, err);

    SW_CLEANUP(fts_closep)
    FTS *walk =
        fts_open((char *const[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    size_t before = input->files.count;
    if (!walk)
        return sw_fail(err, "cannot read %s: %s", path, strerror(errno));

    for (FTSENT *entry; (entry = fts_read(walk));) {
        bool named = entry->fts_level == FTS_ROOTLEVEL;

        if (!named && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
            return sw_fail(err, "cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
        else if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP || entry->fts_info == FTS_DC)
            continue;
        else if ((named || is_manifest_name(entry->fts_name)) &&
                 !add_file(input, entry->fts_path, err))
            return false;
    }
    return input->files.count > before ||
           sw_fail(err, "%s holds no .yaml, .yml or .json file", path);
}

/* A `helm template` that failed must not pass for a clean chart. */
static bool has_documents(const struct sw_input *input)
{
    SW_EACH (file, input->files)
        if (json_object_array_length(file->documents) > 0)
            return true;
    return false;
}

bool sw_input_read(struct sw_input *input, const sw_texts *paths, struct sw_error *err)
{
    SW_EACH (path, *paths)
        if (!add_path(input, *path, err))
            return false;
    return has_documents(input) || sw_fail(err, "the input is empty");
}
