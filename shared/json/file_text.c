#include "shared/json/file_text.h"

#include "shared/json/json_events.h"
#include "shared/json/lines.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* A repair makes copies of the text, and each bad byte becomes three. */
#define MAX_REPAIRED_BYTES (128 * SW_MIB)

/* Files that were joined with cat have a UTF-8 byte order mark at the start of each part. libyaml
 * drops the first, but counts each of the others as a column of indentation. */
static void remove_marks(struct sw_buf *text)
{
    const size_t mark_length = strlen(BYTE_ORDER_MARK);
    const char *end = text->data + text->length;
    const char *from = text->data;
    const char *mark = memmem(from, text->length, BYTE_ORDER_MARK, mark_length);
    size_t kept = 0;

    while (mark) {
        if (mark == from || mark[-1] == '\n' || mark[-1] == '\r') {
            memmove(text->data + kept, from, (size_t)(mark - from));
            kept += (size_t)(mark - from);
            from = mark + mark_length;
        }
        mark = memmem(mark + 1, (size_t)(end - mark - 1), BYTE_ORDER_MARK, mark_length);
    }
    memmove(text->data + kept, from, (size_t)(end - from));
    sw_buf_truncate(text, kept + (size_t)(end - from));
}

/* Counts the bytes before the first NUL that are not UTF-8. */
static size_t count_bad_bytes(const char *text)
{
    size_t count = 0;

    while (*text != '\0') {
        size_t length = (unsigned char)*text < 0x80 ? 1 : sw_utf8_length(text);

        count += length == 0;
        text += SW_MAX(length, 1);
    }
    return count;
}

/* Text in UTF-16 is left to libyaml, and so is text with a NUL, which it refuses. */
static bool repair_utf8(struct sw_buf *text, size_t bad_bytes)
{
    if (strlen(text->data) != text->length || text->length + 2 * bad_bytes > MAX_REPAIRED_BYTES ||
        sw_startswith_one_of(text->data, SW_TEXTS("\xFF\xFE", "\xFE\xFF")))
        return false;

    SW_AUTO_JSON struct json_object *repaired = sw_json_new_text(text->data);
    sw_buf_set(text, json_object_get_string(repaired));
    return true;
}

/* libyaml's time grows with the square of their number, and Kubernetes has no use for them. */
static bool refuse_tag_directives(const char *text, struct sw_error *err)
{
    for (const char *at = strstr(text, "%TAG"); at; at = strstr(at + 1, "%TAG")) {
        if (at == text || at[-1] == '\n' || at[-1] == '\r') {
            err->line = 1 + sw_count_line_breaks(text, at);
            return sw_fail(err, "%%TAG directives are not read");
        }
    }
    return true;
}

bool sw_file_text_prepare(struct sw_file_text *text, struct sw_error *err)
{
    struct sw_buf *bytes = &text->bytes;

    sw_buf_add(bytes, ""); /* an empty buffer may have no memory yet */
    remove_marks(bytes);

    size_t bad_bytes = count_bad_bytes(bytes->data);
    bool is_utf8 =
        bad_bytes == 0 || (text->role == SW_FILE_MANIFEST && repair_utf8(bytes, bad_bytes));
    text->is_json = is_utf8 && sw_json_events_can_read(bytes);
    return text->is_json || refuse_tag_directives(bytes->data, err);
}
