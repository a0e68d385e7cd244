/* buf.h: a growing run of bytes, always followed by a NUL. A zeroed buffer is empty. It has no
 * size limit, so code that fills one from outside input must impose one. */
#pragma once

#include <stdarg.h>

#include "shared/base/error.h"

struct sw_buf {
    char *data; /* NULL until something is added */
    size_t length, capacity;
};

void sw_buf_done(struct sw_buf *buf);
#define SW_AUTO_BUF SW_CLEANUP(sw_buf_done)

/* The text is never NULL, and is valid until the buffer changes. */
const char *sw_buf_text(const struct sw_buf *buf);

void sw_buf_append(struct sw_buf *buf, const void *bytes, size_t length);
void sw_buf_add(struct sw_buf *buf, const char *text);
void sw_buf_add_char(struct sw_buf *buf, char c);
SW_PRINTF(2, 3) void sw_buf_printf(struct sw_buf *buf, const char *format, ...);
SW_PRINTF(2, 0) void sw_buf_vprintf(struct sw_buf *buf, const char *format, va_list args);

/* Adds `separator` unless the buffer is empty. */
void sw_buf_separate(struct sw_buf *buf, const char *separator);

/* Adds `text` as one line of valid UTF-8 that is safe for a log or a terminal. */
void sw_buf_add_printable(struct sw_buf *buf, const char *text);

void sw_buf_add_base64(struct sw_buf *buf, const char *text);
void sw_buf_add_bytes_as_base64(struct sw_buf *buf, const void *bytes, size_t length);
SW_MUST_USE bool sw_buf_add_from_base64(struct sw_buf *buf, const char *base64);

/* Replaces the contents. `text` must not point into the buffer. */
void sw_buf_set(struct sw_buf *buf, const char *text);

void sw_buf_truncate(struct sw_buf *buf, size_t length);
void sw_buf_trim_end(struct sw_buf *buf);

#define SW_MIB ((size_t)1 << 20)
