/* encoding.h: text files, however an editor or a shell has saved them. */
#pragma once

#include "shared/base/buf.h"

/* Adds `text` as UTF-8, with "\n" for each line end and no byte order mark, not even where files
 * were joined. UTF-16 is read too, as PowerShell's `>` writes it. On failure `err` has the line. */
SW_MUST_USE bool sw_encoding_normalize(struct sw_buf *out, const char *text, size_t length,
                                       struct sw_error *err);
