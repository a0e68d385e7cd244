/* Finding the files in a folder. */
#include "shared/os/folder.h"

#include <stdlib.h>
#include <unistd.h>

#include "tests/support/fixtures.h"

static const struct row {
    const char *name, *script; /* the script fills the folder "in" */
    const char *found;         /* each file's path or problem, or the error */
} rows[] = {
    {"in order of name, less what is hidden or unwanted",
     "mkdir b .git; touch c.yaml b/a.yaml .git/a.yaml .a.yaml a.txt", "in/b/a.yaml in/c.yaml"},
    {"links to a folder are followed once",
     "mkdir b ../out; touch b/x.yaml ../out/y.yaml; ln -s b a; ln -s ../out c; ln -s ../out d",
     "in/a/x.yaml in/c/y.yaml"},
    {"links that lead in a circle, or nowhere",
     "touch a.yaml; ln -s . here; ln -s self self; ln -s gone broken", "in/a.yaml"},
    {"a pipe or a device is not opened", "mkfifo a.yaml other; ln -s /dev/zero b.yaml",
     "cannot read in/a.yaml: it is not a regular file cannot read in/b.yaml: it is not a regular "
     "file"},
    {"unless it is named", "cd ..; rmdir in; mkfifo in", "in"},
    {"a path that does not exist", "cd ..; rmdir in", "cannot read in: No such file or directory"},
    {"at each limit", "mkdir -p a/b; touch a/b/a.yaml b.yaml c.yaml 1 2 3",
     "in/a/b/a.yaml in/b.yaml in/c.yaml"},
    {"too many files", "touch a.yaml b.yaml c.yaml d.yaml",
     "with in, there are more than 3 files to read"},
    {"too many entries", "touch 1 2 3 4 5 6 7 8 9", "in holds more than 8 files and folders"},
    {"too deep", "mkdir -p a/b/c", "in has folders more than 2 levels deep"},
};

static bool is_yaml(const char *name)
{
    return sw_endswith(name, ".yaml");
}

static void find(const char *script, const struct sw_folder_search *search, struct sw_buf *found)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    char folder[] = "/tmp/sliceward-folder-XXXXXX";
    sw_found_files files = {0};
    struct sw_error err = {0};

    assert_int_equal(chdir(mkdtemp(folder)), 0);
    /* NOLINTBEGIN(cert-env33-c): the commands are the test's own */
    assert_int_equal(system(sw_arena_printf(&arena, "set -e; mkdir in; cd in; %s", script)), 0);
    bool is_found = sw_folder_find("in", search, &files, &arena, &err);
    assert_int_equal(chdir("/"), 0);
    assert_int_equal(system(sw_arena_printf(&arena, "rm -r %s", folder)), 0);
    /* NOLINTEND(cert-env33-c) */

    SW_EACH (file, files) {
        sw_buf_separate(found, " ");
        sw_buf_add(found, file->problem ? file->problem : file->path);
    }
    if (!is_found)
        sw_buf_set(found, err.message);
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_BUF struct sw_buf found = {0};

    find(row->script,
         &(struct sw_folder_search){is_yaml, .max_files = 3, .max_entries = 8, .max_depth = 2},
         &found);
    assert_string_equal(sw_buf_text(&found), row->found);
}

/* It is listed so that reading it fails, and what is behind it is not lost in silence. */
static void a_link_that_the_kernel_will_not_follow_is_listed(void **state)
{
    SW_AUTO_BUF struct sw_buf found = {0};

    find("for i in $(seq 41); do mkdir ../$i; ln -s ../$i a; cd ../$i; done",
         &(struct sw_folder_search){is_yaml, .max_files = 3, .max_entries = 99, .max_depth = 99},
         &found);
    assert_int_equal(found.length, strlen("in") + 41 * strlen("/a"));
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(a_link_that_the_kernel_will_not_follow_is_listed);
    return run_added();
}
