#include "shared/base/buf.h"

#include <ctype.h>
#include <limits.h>
#include <openssl/asn1.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/base/text.h"

void sw_buf_done(struct sw_buf *buf)
{
    free(buf->data);
    *buf = (struct sw_buf){0};
}

const char *sw_buf_text(const struct sw_buf *buf)
{
    return buf->data ? buf->data : "";
}

static void grow(struct sw_buf *buf, size_t needed)
{
    buf->capacity = SW_MAX(needed, buf->capacity * 2 + 248);
    buf->data = sw_must(realloc(buf->data, buf->capacity));
}

/* Returns where `length` more bytes and a NUL may be written. */
static inline char *reserve(struct sw_buf *buf, size_t length)
{
    size_t needed = buf->length + length + 1;

    if (!buf->data || needed > buf->capacity)
        grow(buf, needed);
    return buf->data + buf->length;
}

static void commit(struct sw_buf *buf, size_t length)
{
    buf->length += length;
    buf->data[buf->length] = '\0';
}

void sw_buf_append(struct sw_buf *buf, const void *bytes, size_t length)
{
    memcpy(reserve(buf, length), bytes, length);
    commit(buf, length);
}

void sw_buf_add(struct sw_buf *buf, const char *text)
{
    sw_buf_append(buf, text, strlen(text));
}

void sw_buf_add_char(struct sw_buf *buf, char c)
{
    *reserve(buf, 1) = c;
    commit(buf, 1);
}

void sw_buf_vprintf(struct sw_buf *buf, const char *format, va_list args)
{
    char small[1024]; /* not the buffer itself, which an argument may point into */
    SW_AUTO_FREE char *large = NULL;
    va_list again;

    va_copy(again, args);
    int length = vsnprintf(small, sizeof small, format, args);
    if ((size_t)length >= sizeof small)
        sw_must_succeed(vasprintf(&large, format, again) >= 0);
    va_end(again);
    sw_buf_add(buf, large ? large : small);
}

void sw_buf_printf(struct sw_buf *buf, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    sw_buf_vprintf(buf, format, args);
    va_end(args);
}

void sw_buf_separate(struct sw_buf *buf, const char *separator)
{
    if (buf->length > 0)
        sw_buf_add(buf, separator);
}

/* Returns the length of the character at `text`, or 0 if it is not valid or not safe to show. */
static size_t printable_length(const char *text)
{
    size_t length = sw_utf8_length(text);
    unsigned long code = 0;

    UTF8_getc((const unsigned char *)text, (int)length, &code);
    bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0);
    /* These break a line, or show the rest of it in another order. */
    bool changes_layout = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return is_control || changes_layout ? 0 : length;
}

void sw_buf_add_printable(struct sw_buf *buf, const char *text)
{
    while (*text) {
        size_t length = 0;

        while (text[length] >= ' ' && text[length] <= '~')
            length++;
        if (length == 0)
            length = printable_length(text);
        if (length == 0) {
            sw_buf_printf(buf, "\\x%02x", (unsigned char)*text);
            length = 1;
        } else {
            sw_buf_append(buf, text, length);
        }
        text += length;
    }
}

void sw_buf_add_base64(struct sw_buf *buf, const char *text)
{
    sw_buf_add_bytes_as_base64(buf, text, strlen(text));
}

void sw_buf_add_bytes_as_base64(struct sw_buf *buf, const void *bytes, size_t length)
{
    unsigned char *out = (unsigned char *)reserve(buf, (length + 2) / 3 * 4);

    commit(buf, (size_t)EVP_EncodeBlock(out, bytes, (int)length));
}

SW_DEFINE_CLEANUP(EVP_ENCODE_CTX *, EVP_ENCODE_CTX_free)

bool sw_buf_add_from_base64(struct sw_buf *buf, const char *base64)
{
    SW_CLEANUP(EVP_ENCODE_CTX_freep) EVP_ENCODE_CTX *decoder = sw_must(EVP_ENCODE_CTX_new());
    size_t length = strlen(base64);
    unsigned char *out = (unsigned char *)reserve(buf, length);
    int body = 0, tail = 0;

    EVP_DecodeInit(decoder);
    /* OpenSSL takes a dash as the end of the data, so PEM would decode to nothing. */
    bool ok =
        length < INT_MAX && !strchr(base64, '-') &&
        EVP_DecodeUpdate(decoder, out, &body, (const unsigned char *)base64, (int)length) >= 0 &&
        EVP_DecodeFinal(decoder, out + body, &tail) == 1;
    commit(buf, ok ? (size_t)body + (size_t)tail : 0);
    return ok;
}

void sw_buf_truncate(struct sw_buf *buf, size_t length)
{
    if (length < buf->length) {
        buf->length = length;
        buf->data[length] = '\0';
    }
}

void sw_buf_set(struct sw_buf *buf, const char *text)
{
    sw_buf_truncate(buf, 0);
    sw_buf_add(buf, text);
}

void sw_buf_trim_end(struct sw_buf *buf)
{
    while (buf->length > 0 && isspace((unsigned char)buf->data[buf->length - 1]))
        sw_buf_truncate(buf, buf->length - 1);
}
