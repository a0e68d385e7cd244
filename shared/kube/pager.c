#include "shared/kube/pager.h"

#include "shared/base/text.h"
#include "shared/http/client.h"

#define REPEAT_HINT "a proxy may be dropping the parameter \"continue\""

enum {
    MAX_TOKEN_BYTES = 16 * 1024, /* the API server's holds a version and one object's key */
};

void sw_pager_done(struct sw_pager *pager)
{
    sw_arena_done(&pager->arena);
    *pager = (struct sw_pager){0};
}

void sw_pager_add_query(const struct sw_pager *pager, struct sw_buf *path)
{
    sw_buf_printf(path, "?limit=%d", SW_PAGE_SIZE);
    if (pager->token) {
        sw_buf_add(path, "&continue=");
        sw_buf_add_url_encoded(path, pager->token);
    }
}

/* A token holds the list's version. So in a busy cluster the same page comes with a new token each
 * time, and only its objects show that it is the same. */
bool sw_pager_note_object(struct sw_pager *pager, const char *key, struct sw_error *err)
{
    pager->objects++;
    if (pager->objects > SW_MAX_LIST_OBJECTS)
        return sw_fail(err, "the list has more than %d objects", SW_MAX_LIST_OBJECTS);
    if (!key || pager->has_first_key)
        return true;
    if (sw_map_get(&pager->first_keys, key))
        return sw_fail(err, "page %zu starts with \"%s\", as an earlier page did; " REPEAT_HINT,
                       pager->pages + 1, key);
    key = sw_arena_text(&pager->arena, key);
    sw_map_set(&pager->first_keys, &pager->arena, key, key);
    pager->has_first_key = true;
    return true;
}

bool sw_pager_note_kept(struct sw_pager *pager, size_t bytes, struct sw_error *err)
{
    pager->kept_bytes += bytes;
    return pager->kept_bytes <= SW_MAX_LIST_BYTES ||
           sw_fail(err, "the list's objects need more than %zu MiB of memory",
                   SW_MAX_LIST_BYTES / SW_MIB);
}

bool sw_pager_end_page(struct sw_pager *pager, const char *token, struct sw_error *err)
{
    pager->pages++;
    pager->has_first_key = false;
    pager->token = NULL;
    if (!sw_is_set(token))
        return true;
    if (pager->pages >= SW_MAX_LIST_PAGES)
        return sw_fail(err, "the list has more than %d pages", SW_MAX_LIST_PAGES);
    if (strlen(token) > MAX_TOKEN_BYTES)
        return sw_fail(err, "the continue token of page %zu is longer than %d bytes", pager->pages,
                       MAX_TOKEN_BYTES);
    if (sw_map_get(&pager->tokens, token))
        return sw_fail(err, "page %zu repeats the continue token of an earlier page; " REPEAT_HINT,
                       pager->pages);
    pager->token = sw_arena_text(&pager->arena, token);
    sw_map_set(&pager->tokens, &pager->arena, pager->token, pager->token);
    return true;
}
