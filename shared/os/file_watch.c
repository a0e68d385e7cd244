#include "shared/os/file_watch.h"

#include <string.h>
#include <sys/stat.h>

#include "shared/os/file.h"

static bool is_same(const struct sw_file_version *a, const struct sw_file_version *b)
{
    return sw_failed(&a->err) == sw_failed(&b->err) && a->text.length == b->text.length &&
           memcmp(sw_buf_text(&a->text), sw_buf_text(&b->text), a->text.length) == 0;
}

static void copy(struct sw_file_version *to, const struct sw_file_version *from)
{
    sw_buf_truncate(&to->text, 0);
    sw_buf_append(&to->text, sw_buf_text(&from->text), from->text.length);
    to->err = from->err;
}

bool sw_file_watch_open(struct sw_file_watch *file, const char *path, size_t limit,
                        struct sw_error *err)
{
    struct stat about;

    *file = (struct sw_file_watch){.path = path,
                                   .limit = limit,
                                   .can_change = stat(path, &about) != 0 || S_ISREG(about.st_mode)};
    if (!sw_buf_read_file(&file->settled.text, path, limit, err))
        return false;
    copy(&file->previous, &file->settled);
    return true;
}

void sw_file_watch_done(struct sw_file_watch *file)
{
    sw_buf_done(&file->settled.text);
    sw_buf_done(&file->previous.text);
}

bool sw_file_watch_poll(struct sw_file_watch *file)
{
    struct sw_file_version current = {0};

    if (!file->can_change)
        return false;
    if (!sw_buf_read_file(&current.text, file->path, file->limit, &current.err))
        sw_buf_truncate(&current.text, 0);

    bool changed = is_same(&current, &file->previous) && !is_same(&current, &file->settled);
    if (changed)
        copy(&file->settled, &current);
    sw_buf_done(&file->previous.text);
    file->previous = current;
    return changed;
}
