/* pager.h: follows a list from page to page, and stops one that would never end. */
#pragma once

#include "shared/base/buf.h"
#include "shared/base/map.h"

#define SW_MAX_LIST_BYTES (512 * SW_MIB)

enum {
    SW_PAGE_SIZE = 500,
    SW_MAX_LIST_OBJECTS = 500 * 1000, /* Kubernetes supports 150,000 pods */
    SW_MAX_LIST_PAGES = 4 * SW_MAX_LIST_OBJECTS / SW_PAGE_SIZE, /* a server may give short pages */
};

/* A zeroed one is at the first page. */
struct sw_pager {
    const char *token; /* for the next page; NULL before the first and after the last */

    /* Only pager.c uses the rest. */
    size_t pages, objects, kept_bytes;
    bool has_first_key; /* of the page that is being read */
    struct sw_map tokens, first_keys;
    struct sw_arena arena;
};

/* Leaves it at the first page again. */
void sw_pager_done(struct sw_pager *pager);
#define SW_AUTO_PAGER SW_CLEANUP(sw_pager_done)

/* Adds the query for the next page to a collection's path. */
void sw_pager_add_query(const struct sw_pager *pager, struct sw_buf *path);

/* Notes one item of the page that is being read. `key` is NULL if it is not known. */
SW_MUST_USE bool sw_pager_note_object(struct sw_pager *pager, const char *key,
                                      struct sw_error *err);

/* Notes memory that the caller keeps until the list ends. */
SW_MUST_USE bool sw_pager_note_kept(struct sw_pager *pager, size_t bytes, struct sw_error *err);

/* Ends a page, with its `metadata.continue`. */
SW_MUST_USE bool sw_pager_end_page(struct sw_pager *pager, const char *token, struct sw_error *err);
