#include "server/callers/path_list.h"

#include <openssl/crypto.h>

void sw_path_list_done(struct sw_path_list *list)
{
    sw_arena_done(&list->arena);
    *list = (struct sw_path_list){0};
}

static void add_path(struct sw_path_list *list, const char *text, int64_t expires_ms)
{
    *SW_PUSH(&list->arena, list->paths) =
        (struct sw_listed_path){sw_arena_text(&list->arena, text), expires_ms};
}

static bool is_named(const struct sw_path_list *list, const char *path)
{
    return sw_path_list_has(list, path, INT64_MAX - 1);
}

void sw_path_list_update(struct sw_path_list *list, const sw_texts *named, int64_t now_ms)
{
    struct sw_path_list next = {.changed_ms = list->changed_ms};

    SW_EACH (path, *named) {
        if (!is_named(list, *path))
            next.changed_ms = now_ms;
        if (!is_named(&next, *path))
            add_path(&next, *path, INT64_MAX);
    }
    SW_EACH (old, list->paths)
        if (old->expires_ms > now_ms && !sw_texts_contain(named, old->text))
            add_path(&next, old->text, SW_MIN(old->expires_ms, now_ms + SW_PATH_GRACE_MS));
    sw_path_list_done(list);
    *list = next;
}

bool sw_path_list_has(const struct sw_path_list *list, const char *path, int64_t now_ms)
{
    size_t length = strlen(path);

    SW_EACH (listed, list->paths)
        if (listed->expires_ms > now_ms && strlen(listed->text) == length &&
            CRYPTO_memcmp(listed->text, path, length) == 0)
            return true;
    return false;
}
