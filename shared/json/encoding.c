#include "shared/json/encoding.h"

#include "shared/base/text.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static void add_utf8(struct sw_buf *out, uint32_t code)
{
    static const unsigned char leads[] = {[1] = 0, [2] = 0xC0, [3] = 0xE0, [4] = 0xF0};
    size_t length =
        1 + (size_t)(code >= 0x80) + (size_t)(code >= 0x800) + (size_t)(code >= 0x10000);
    unsigned char bytes[4];

    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        bytes[i] = (unsigned char)(0x80 | (code & 0x3F));
    bytes[0] = (unsigned char)(leads[length] | code);
    sw_buf_append(out, bytes, length);
}

static uint32_t unit_at(const unsigned char *bytes, bool big_endian)
{
    return (uint32_t)bytes[big_endian ? 0 : 1] << 8 | bytes[big_endian ? 1 : 0];
}

/* Not iconv, which loads UTF-16 from a module that small images lack. Half of a pair, or of a unit,
 * comes out as bad UTF-8, to be refused with its line. */
static void add_utf16(struct sw_buf *out, const unsigned char *bytes, size_t length)
{
    bool big_endian = bytes[0] == 0xFE || bytes[0] == 0;

    for (size_t at = 0; at + 1 < length; at += 2) {
        uint32_t code = unit_at(bytes + at, big_endian),
                 next = at + 3 < length ? unit_at(bytes + at + 2, big_endian) : 0;

        if (code >> 10 == 0xD800 >> 10 && next >> 10 == 0xDC00 >> 10) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (next & 0x3FF));
            at += 2;
        }
        add_utf8(out, code);
    }
    if (length % 2 != 0)
        sw_buf_add(out, "\xFF");
}

/* As YAML tells it: by the mark, or by the zero half of a first character that is ASCII. */
static bool is_utf16(const unsigned char *bytes, size_t length)
{
    return length >= 2 && (unit_at(bytes, true) == 0xFEFF || unit_at(bytes, false) == 0xFEFF ||
                           (bytes[0] == 0) != (bytes[1] == 0));
}

bool sw_encoding_normalize(struct sw_buf *out, const char *text, size_t length,
                           struct sw_error *err)
{
    size_t start = out->length;
    unsigned line = 1;

    sw_buf_add(out, "");
    if (is_utf16((const unsigned char *)text, length))
        add_utf16(out, (const unsigned char *)text, length);
    else
        sw_buf_append(out, text, length);

    char *first = out->data + start, *to = first;
    for (const char *from = first, *end = out->data + out->length; from < end;) {
        size_t bytes = sw_utf8_length(from);

        if (bytes == 0 || !*from) {
            err->line = line;
            return sw_fail(err, "%s: save the file as UTF-8",
                           *from ? "this line is in another encoding" : "this line holds a NUL");
        }
        if (*from == '\r' || *from == '\n') {
            from += from[0] == '\r' && from[1] == '\n' ? 2 : 1;
            *to++ = '\n';
            line++;
        } else if (bytes == 3 && sw_startswith(from, BYTE_ORDER_MARK) &&
                   (to == first || to[-1] == '\n')) {
            from += bytes;
        } else {
            while (bytes-- > 0)
                *to++ = *from++;
        }
    }
    sw_buf_truncate(out, (size_t)(to - out->data));
    return true;
}
