/* The limits on a list. reflector_test.c has the lists that repeat themselves. */
#include "shared/kube/pager.h"

#include "tests/support/testing.h"

static const struct row {
    const char *name;
    size_t objects_per_page, object_bytes;
    int token_length;
    size_t pages_read;
    const char *error;
} rows[] = {
    {"empty pages without end", .pages_read = 3999, .error = "the list has more than 4000 pages"},
    {"full pages without end", .objects_per_page = 500, .pages_read = 1000,
     .error = "the list has more than 500000 objects"},
    {"pages that ignore the limit", .objects_per_page = 300000, .pages_read = 1,
     .error = "the list has more than 500000 objects"},
    {"large objects", .objects_per_page = 128, .object_bytes = SW_MIB, .pages_read = 4,
     .error = "the list's objects need more than 512 MiB of memory"},
    {"a token that is too long", .token_length = 16385,
     .error = "the continue token of page 1 is longer than 16384 bytes"},
};

static bool read_page(struct sw_pager *pager, const struct row *row, size_t number,
                      struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_buf_printf(&text, "%*zu", row->token_length, number);
    for (size_t i = 0; i < row->objects_per_page; i++)
        if (!sw_pager_note_object(pager, text.data, err) ||
            !sw_pager_note_kept(pager, row->object_bytes, err))
            return false;
    return sw_pager_end_page(pager, text.data, err);
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_PAGER struct sw_pager pager = {0};
    struct sw_error err = {0};
    size_t pages = 0;

    while (pages <= SW_MAX_LIST_PAGES && read_page(&pager, row, pages, &err))
        pages++;
    assert_int_equal(pages, row->pages_read);
    assert_string_equal(err.message, row->error);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
