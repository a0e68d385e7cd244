#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/http/client.h"
#include "shared/os/file.h"

const struct fuzz_target fuzz_targets[] = {
    {"config", fuzz_config},     {"extender", fuzz_extender},
    {"json", fuzz_json},         {"kubeconfig", fuzz_kubeconfig},
    {"manifest", fuzz_manifest}, {"prometheus", fuzz_prometheus},
    {"quantity", fuzz_quantity}, {"replies", fuzz_replies},
    {"review", fuzz_review},     {"text", fuzz_text},
    {"watch", fuzz_watch},       {0},
};

bool fuzz_run_reader(const struct fuzz_reader *readers, const char *input, size_t length)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *whole = sw_arena_slice(&arena, input, length);

    for (const struct fuzz_reader *reader = readers; reader->name; reader++) {
        const char *rest = sw_startswith(whole, reader->name);

        /* A copy ends where the text does, so that ASan sees a read past it. */
        if (rest && rest[0] == '\n')
            return reader->read(sw_arena_text(&arena, rest + 1), &arena);
    }
    return false;
}

void fuzz_answer_with(const char *text, size_t length, struct sw_response *response)
{
    size_t digits = length >= 3 && isdigit((unsigned char)text[0]) ? 3 : 0;

    if (digits > 0)
        response->status = strtol((char[]){text[0], text[1], text[2], 0}, NULL, 10);
    sw_buf_append(&response->body, text + digits, length - digits);
}

bool fuzz_answer_by_key(const char *lines, const char *request, struct sw_response *response)
{
    for (const char *line = lines; *line != '\0'; line += strspn(line, "\n")) {
        const char *end = line + strcspn(line, "\n"), *tab = line + strcspn(line, "\t\n");

        if (line[0] == '@' && tab < end &&
            memmem(request, strlen(request), line + 1, (size_t)(tab - line) - 1)) {
            fuzz_answer_with(tab + 1, (size_t)(end - tab) - 1, response);
            return true;
        }
        line = end;
    }
    return false;
}

sw_texts fuzz_seed_paths(const char *target, struct sw_arena *arena)
{
    sw_texts paths = {0};
    glob_t found;

    REQUIRE(glob(sw_arena_printf(arena, "tests/fuzz/seeds/%s/*", target), 0, NULL, &found) == 0,
            "run it in the root of the repository");
    for (size_t i = 0; i < found.gl_pathc; i++)
        *SW_PUSH(arena, paths) = sw_arena_text(arena, found.gl_pathv[i]);
    globfree(&found);
    return paths;
}

struct sw_buf fuzz_read_seed(const char *path)
{
    struct sw_buf seed = {0};
    struct sw_error err = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    REQUIRE(fd >= 0 && sw_buf_read_fd(&seed, fd, path, SW_MIB, &err), path);
    close(fd);
    return seed;
}

void fuzz_broken(const char *promise, const char *detail, const char *file, int line)
{
    printf("%s:%d: broken: %s\n%.3000s\n", file, line, promise, detail ? detail : "");
    fflush(stdout);
    abort();
}

bool is_printable(const char *text, const char *allowed)
{
    for (size_t length; *text; text += length) {
        const unsigned char *bytes = (const unsigned char *)text;
        bool control = bytes[0] < ' ' || bytes[0] == 0x7F || (bytes[0] == 0xC2 && bytes[1] < 0xA0);

        length = sw_utf8_length(text);
        if (length == 0 || (control && !strchr(allowed, *text)))
            return false;
    }
    return true;
}

struct json_object *fuzz_call(sw_handler *handle, void *context, const char *body, size_t length)
{
    const struct sw_request request = {.body = body, .length = length, .may_block = true};
    struct sw_reply reply = {0};
    struct sw_error err = {0};

    REQUIRE(handle(context, &request, &reply) == SW_REPLIED, "");

    SW_AUTO_BUF struct sw_buf text = reply.body;
    if (reply.status != SW_HTTP_OK) {
        REQUIRE(reply.status == SW_HTTP_BAD_REQUEST && is_printable(text.data, "\n"), text.data);
        return NULL;
    }

    /* Whole nodes are echoed, and may hold valid JSON that json-c cannot take. */
    struct sw_scan scan = sw_scan_start(text.data, text.length, &err);
    sw_scan_value(&scan);
    sw_scan_finish(&scan);
    REQUIRE(!scan.failed, text.data);
    return sw_json_parse(text.data, text.length, SIZE_MAX, &err);
}

/* libyaml alone reads UTF-16, so JSON that is not YAML is refused in it. */
static bool starts_like_json(const char *text, size_t length)
{
    struct sw_scan scan = sw_scan_start(text, length, NULL);

    return strchr("{[", sw_scan_peek(&scan)) != NULL;
}

/* The hints after an error depend on the encoding. */
static void drop_hint(struct sw_buf *description)
{
    for (const char *const *hint = SW_TEXTS(" (this looks like", " (YAML must be", " (the file ");
         *hint; hint++) {
        const char *found = strstr(sw_buf_text(description), *hint);

        if (found)
            sw_buf_truncate(description, (size_t)(found - description->data));
    }
    sw_buf_trim_end(description);
}

void require_same_however_saved(const char *text, size_t length, describer *read)
{
    SW_AUTO_BUF struct sw_buf clean = {0};
    SW_AUTO_BUF struct sw_buf saved = {0};
    SW_AUTO_BUF struct sw_buf other = {0};
    /* Trying one way for each input halves the cost. */
    bool wide =
        length % 2 == 0 && !starts_like_json(text, length) && !memmem(text, length, "%TAG", 4);

    sw_buf_add(&saved, wide ? "\xFF\xFE" : "\xEF\xBB\xBF");
    for (size_t i = 0; i < length; i++) {
        if (!text[i] || text[i] == '\r' || (unsigned char)text[i] > 0x7F)
            return;
        if (text[i] == '\n')
            sw_buf_append(&saved, "\r", wide ? 2 : 1);
        sw_buf_append(&saved, (char[]){text[i], 0}, wide ? 2 : 1);
    }
    read(text, length, &clean);
    read(saved.data, saved.length, &other);
    if (wide) {
        drop_hint(&clean);
        drop_hint(&other);
    }
    REQUIRE(sw_streq(sw_buf_text(&clean), sw_buf_text(&other)), sw_buf_text(&other));
}
