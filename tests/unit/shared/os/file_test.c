/* Reading files, and noticing that they change. */
#include <unistd.h>

#include "shared/os/file.h"
#include "shared/os/file_watch.h"
#include "tests/support/fixtures.h"

static void a_file_over_its_limit_is_refused(void **state)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

    assert_false(sw_buf_read_file(&text, "/dev/zero", SW_MIB, &err));
    assert_string_equal(err.message, "/dev/zero is larger than 1 MiB");
}

static void a_change_counts_once_two_reads_agree(void **state)
{
    const char *path = write_file("watched", "");
    SW_CLEANUP(sw_file_watch_done) struct sw_file_watch watch;

    assert_true(sw_file_watch_open(&watch, path, SW_MIB, &(struct sw_error){0}));
    assert_false(sw_file_watch_poll(&watch));

    unlink(path); /* a missing file differs from an empty one */
    assert_false(sw_file_watch_poll(&watch));
    assert_true(sw_file_watch_poll(&watch));
    assert_contains(watch.settled.err.message, "No such file");

    write_file("watched", "half");
    assert_false(sw_file_watch_poll(&watch));
    write_file("watched", "whole");
    assert_false(sw_file_watch_poll(&watch));
    assert_true(sw_file_watch_poll(&watch));
    assert_string_equal(watch.settled.text.data, "whole");
    assert_false(sw_file_watch_poll(&watch));
}

int main(void)
{
    ADD_TEST(a_file_over_its_limit_is_refused);
    ADD_TEST(a_change_counts_once_two_reads_agree);
    return run_added();
}
