#include "shared/os/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/base/alloc.h"
#include "shared/base/map.h"
#include "shared/base/text.h"

SW_DEFINE_CLEANUP(FTS *, fts_close)

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_first_visit(struct sw_map *seen, const struct stat *folder, struct sw_arena *arena)
{
    char key[48];

    snprintf(key, sizeof key, "%jx:%jx", (uintmax_t)folder->st_dev, (uintmax_t)folder->st_ino);
    if (sw_map_get(seen, key))
        return false;
    sw_map_set(seen, arena, sw_arena_text(arena, key), seen);
    return true;
}

/* The kernel follows only 40 links in one path. Past that, a good link looks like a broken one. */
static bool is_behind_too_many_links(const FTSENT *link)
{
    SW_AUTO_FREE char *parent = sw_must(strndup(link->fts_path, link->fts_parent->fts_pathlen));
    int folder = open(parent, O_PATH | O_CLOEXEC);
    bool is_good = faccessat(folder, link->fts_name, F_OK, 0) == 0;

    close(folder);
    return is_good;
}

/* Returns whether the entry belongs in the list. Sets `*cause` if it cannot be read. */
static bool is_listed(const FTSENT *entry, const struct sw_folder_search *search,
                      const char **cause)
{
    bool is_named = entry->fts_level == FTS_ROOTLEVEL;

    switch (entry->fts_info) {
    case FTS_D:
    case FTS_DC:
        return false;
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        *cause = strerror(entry->fts_errno);
        return true;
    case FTS_SLNONE:
        if (!is_named && is_behind_too_many_links(entry))
            return true;
        break;
    case FTS_F:
        break;
    default:
        *cause = is_named ? NULL : "it is not a regular file";
    }
    return is_named || search->wants(entry->fts_name);
}

static void add_file(sw_found_files *files, const char *path, size_t size, const char *cause,
                     struct sw_arena *arena)
{
    *SW_PUSH(arena, *files) = (struct sw_found_file){
        sw_arena_text(arena, path), size,
        cause ? sw_arena_printf(arena, "cannot read %s: %s", path, cause) : NULL};
}

bool sw_folder_find(const char *path, const struct sw_folder_search *search, sw_found_files *files,
                    struct sw_arena *arena, struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_CLEANUP(fts_closep)
    FTS *walk =
        fts_open((char *const[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    struct sw_map seen = {0};
    size_t entries = 0;

    if (!walk) {
        add_file(files, path, 0, strerror(errno), arena);
        return true;
    }
    for (FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        const char *cause = NULL;

        if (entry->fts_info == FTS_DP)
            continue;
        if (entry->fts_level > FTS_ROOTLEVEL && ++entries > search->max_entries)
            return sw_fail(err, "%s holds more than %zu files and folders", path,
                           search->max_entries);
        if ((entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.') ||
            (entry->fts_info == FTS_D && !is_first_visit(&seen, entry->fts_statp, &scratch))) {
            fts_set(walk, entry, FTS_SKIP);
            continue;
        }
        if (entry->fts_info == FTS_D && entry->fts_level > search->max_depth)
            return sw_fail(err, "%s has folders more than %d levels deep", path, search->max_depth);
        if (!is_listed(entry, search, &cause))
            continue;
        if (files->count >= search->max_files)
            return sw_fail(err, "with %s, there are more than %zu files to read", path,
                           search->max_files);
        add_file(files, entry->fts_path,
                 entry->fts_info == FTS_F ? (size_t)entry->fts_statp->st_size : 0, cause, arena);
    }
    return true;
}
