#include "shared/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/base/text.h"

/* Only reading a pipe shows its size, so refusing one takes this much memory. */
#define MAX_PIPE_BYTES (512 * SW_MIB)

enum {
    FIRST_BLOCK_BYTES = 4096,
    WRITER_WAIT_SECONDS = 3,
};

static bool fail_as_too_large(const char *name, size_t limit, struct sw_error *err)
{
    return sw_fail(err, "%s is larger than %zu MiB%s", name, limit / SW_MIB,
                   limit == MAX_PIPE_BYTES ? ", the limit for a pipe; save it to a file" : "");
}

/* A file can be within its limit and still too large for this machine. */
static bool resize(struct sw_buf *buf, size_t capacity)
{
    char *data = realloc(buf->data, capacity);

    if (!data)
        return false;
    data[buf->length] = '\0';
    buf->data = data;
    buf->capacity = capacity;
    return true;
}

bool sw_buf_read_fd(struct sw_buf *buf, int fd, const char *name, size_t limit,
                    struct sw_error *err)
{
    struct stat about;
    bool is_regular = fstat(fd, &about) == 0 && S_ISREG(about.st_mode);
    size_t expected = is_regular ? (size_t)about.st_size : FIRST_BLOCK_BYTES;

    sw_buf_done(buf);
    if (!is_regular)
        limit = SW_MIN(limit, MAX_PIPE_BYTES);
    else if (expected > limit)
        return fail_as_too_large(name, limit, err);

    while (buf->length <= limit) {
        /* There must be room for the NUL, and for one byte more than is expected. */
        if (buf->length + 2 > buf->capacity &&
            !resize(buf, SW_MIN(SW_MAX(expected, 2 * buf->length), limit) + 2))
            return sw_fail(
                err, "cannot read %s: its whole text must fit in memory, and there is not enough",
                name);

        ssize_t got =
            TEMP_FAILURE_RETRY(read(fd, buf->data + buf->length, buf->capacity - buf->length - 1));
        if (got < 0)
            return sw_fail(err, "cannot read %s: %s", name, strerror(errno));
        if (got == 0)
            return true;
        buf->length += (size_t)got;
        buf->data[buf->length] = '\0';
    }
    return fail_as_too_large(name, limit, err);
}

/* A pipe is ready once it has data, or a writer has come and gone. A regular file always is. */
static bool is_ready(int fd, int wait_ms)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait_ms)) != 0;
}

/* A read waits for a writer that is connected, however slow, but with none it ends at once. */
static bool read_opened(struct sw_buf *buf, int fd, const char *path, size_t limit,
                        struct sw_error *err)
{
    bool was_ready = is_ready(fd, WRITER_WAIT_SECONDS * 1000);

    fcntl(fd, F_SETFL, 0);
    if (!sw_buf_read_fd(buf, fd, path, limit, err))
        return false;
    if (!was_ready && buf->length == 0 && !is_ready(fd, 0))
        return sw_fail(err, "cannot read %s: it is a pipe, and no writer opened it in %d seconds",
                       path, WRITER_WAIT_SECONDS);
    return true;
}

bool sw_buf_read_file(struct sw_buf *buf, const char *path, size_t limit, struct sw_error *err)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer forever. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return sw_fail(err, "cannot read %s: %s", path, strerror(errno));

    bool ok = read_opened(buf, fd, path, limit, err);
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
