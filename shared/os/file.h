/* file.h: reads whole files. */
#pragma once

#include "shared/base/arena.h"
#include "shared/base/buf.h"

/* Both replace the contents, and fail past `limit` bytes: a regular file before it is read, and
 * anything else after 512 MiB at most. `name` is for the error. */
SW_MUST_USE bool sw_buf_read_fd(struct sw_buf *buf, int fd, const char *name, size_t limit,
                                struct sw_error *err);
SW_MUST_USE bool sw_buf_read_file(struct sw_buf *buf, const char *path, size_t limit,
                                  struct sw_error *err);

/* Reads a token, a password or PEM. Points `*text` at a copy in `arena`, which is never empty and
 * has no white space at its end. A `path` that is NULL or empty leaves `*text` alone. */
SW_MUST_USE bool sw_secret_file_read(const char *path, struct sw_arena *arena, const char **text,
                                     struct sw_error *err);
