/* secret.h: a token, a password or PEM, from a file. */
#pragma once

#include "shared/base/arena.h"
#include "shared/base/error.h"

/* Points `*text` at a copy in `arena`, which is never empty and has no white space at its end. A
 * `path` that is NULL or empty leaves `*text` alone. */
SW_MUST_USE bool sw_secret_file_read(const char *path, struct sw_arena *arena, const char **text,
                                     struct sw_error *err);
