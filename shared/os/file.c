#include "shared/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "shared/base/text.h"

bool sw_buf_read_fd(struct sw_buf *buf, int fd, const char *name, size_t limit,
                    struct sw_error *err)
{
    char block[16384];

    sw_buf_truncate(buf, 0);
    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, block, sizeof block));

        sw_buf_append(buf, block, got > 0 ? (size_t)got : 0);
        if (got < 0)
            return sw_fail(err, "cannot read %s: %s", name, strerror(errno));
        if (buf->length > limit)
            return sw_fail(err, "%s is larger than %zu MiB", name, limit / SW_MIB);
        if (got == 0)
            return true;
    }
}

bool sw_buf_read_file(struct sw_buf *buf, const char *path, size_t limit, struct sw_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return sw_fail(err, "cannot read %s: %s", path, strerror(errno));

    bool ok = sw_buf_read_fd(buf, fd, path, limit, err);
    close(fd);
    return ok;
}

bool sw_secret_file_read(const char *path, struct sw_arena *arena, const char **text,
                         struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf contents = {0};

    if (!sw_is_set(path))
        return true;
    if (!sw_buf_read_file(&contents, path, SW_MIB, err))
        return false;
    sw_buf_trim_end(&contents);
    if (contents.length == 0)
        return sw_fail(err, "%s is empty", path);
    *text = sw_arena_text(arena, contents.data);
    return true;
}
