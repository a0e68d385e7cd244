/* Which paths are answered, as a webhook configuration changes. */
#include "server/callers/path_list.h"
#include "tests/support/testing.h"

#define AUTO_LIST SW_CLEANUP(sw_path_list_done)

static void name_only(struct sw_path_list *list, const char *path, int64_t now_ms)
{
    const char *named[] = {path, path};

    sw_path_list_update(list, &(sw_texts){named, SW_COUNT(named)}, now_ms);
}

static void only_the_whole_path_is_answered(void **state)
{
    AUTO_LIST struct sw_path_list list = {0};

    assert_false(sw_path_list_has(&list, "", 0));
    name_only(&list, "/validate/ab", 0);
    assert_true(sw_path_list_has(&list, "/validate/ab", 0));
    for (const char *const *path = SW_TEXTS("", "/validate/a", "/validate/abc", "/validate/ac");
         *path; path++)
        assert_false(sw_path_list_has(&list, *path, 0));
}

static void a_path_lasts_while_the_configuration_cannot_be_read(void **state)
{
    AUTO_LIST struct sw_path_list list = {0};

    name_only(&list, "/a", 0);
    assert_true(sw_path_list_has(&list, "/a", 1000 * SW_PATH_GRACE_MS));
}

static void a_replaced_path_lasts_for_one_grace_period(void **state)
{
    AUTO_LIST struct sw_path_list list = {0};

    name_only(&list, "/old", 0);
    name_only(&list, "/new", 1000);
    name_only(&list, "/new", 3000);
    assert_true(sw_path_list_has(&list, "/old", 1000 + SW_PATH_GRACE_MS - 1));
    assert_false(sw_path_list_has(&list, "/old", 1000 + SW_PATH_GRACE_MS));
    assert_int_equal(list.changed_ms, 1000);

    name_only(&list, "/new", 1000 + SW_PATH_GRACE_MS);
    assert_int_equal(list.paths.count, 1);
}

static void a_path_that_comes_back_is_new_again(void **state)
{
    AUTO_LIST struct sw_path_list list = {0};

    name_only(&list, "/a", 0);
    name_only(&list, "/b", 1000);
    name_only(&list, "/a", 2000);
    assert_int_equal(list.changed_ms, 2000);
    assert_true(sw_path_list_has(&list, "/a", 10 * SW_PATH_GRACE_MS));
    assert_false(sw_path_list_has(&list, "/b", 10 * SW_PATH_GRACE_MS));
}

int main(void)
{
    ADD_TEST(only_the_whole_path_is_answered);
    ADD_TEST(a_path_lasts_while_the_configuration_cannot_be_read);
    ADD_TEST(a_replaced_path_lasts_for_one_grace_period);
    ADD_TEST(a_path_that_comes_back_is_new_again);
    return run_added();
}
