#include "shared/report/runbook/quoting.h"

#include <ctype.h>
#include <inttypes.h>

#include "shared/base/buf.h"
#include "shared/base/map.h"

enum {
    MAX_FILE_STEM = 200
};

const char *sw_yaml_file_name(const char *const *parts, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf stem = {0};
    uint64_t hash = 0;
    bool is_exact = true;

    for (; *parts; parts++) {
        hash = hash * 31 + sw_hash(*parts);
        sw_buf_separate(&stem, "_");
        for (const char *at = *parts; *at != '\0'; at++) {
            bool is_safe = islower((unsigned char)*at) || isdigit((unsigned char)*at) ||
                           (at != *parts && (*at == '-' || *at == '.'));

            sw_buf_append(&stem, is_safe ? at : "_", 1);
            is_exact &= is_safe;
        }
    }
    if (is_exact && stem.length <= MAX_FILE_STEM)
        return sw_arena_printf(arena, "%s.yaml", sw_buf_text(&stem));
    return sw_arena_printf(arena, "%.*s_%016" PRIx64 ".yaml", MAX_FILE_STEM, sw_buf_text(&stem),
                           hash);
}

static bool is_printable_ascii(char c)
{
    return c >= ' ' && c <= '~';
}

const char *sw_shell_word(const char *text, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf out = {0};

    if (sw_is_set(text) && text[0] != '-' && sw_has_only(text, SW_LETTERS_AND_DIGITS "._/=:-"))
        return text;
    for (; *text != '\0'; text++) {
        if (*text == '\'')
            sw_buf_add(&out, "'\\''");
        else if (is_printable_ascii(*text))
            sw_buf_add_char(&out, *text);
        else
            sw_buf_printf(&out, "'$'\\x%02x''", (unsigned char)*text);
    }
    return sw_arena_printf(arena, "'%s'", sw_buf_text(&out));
}

const char *sw_shell_words(sw_texts texts, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf words = {0};

    SW_EACH (text, texts) {
        sw_buf_separate(&words, " ");
        sw_buf_add(&words, sw_shell_word(*text, arena));
    }
    return sw_arena_text(arena, sw_buf_text(&words));
}
