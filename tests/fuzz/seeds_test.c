/* Replays each seed through its fuzz target. A seed named "bad-..." must be refused, and any other
 * accepted, so that none comes to stop at the first check without anyone noticing. */
#include "shared/base/alloc.h"
#include "tests/fuzz/fuzz.h"

struct seed {
    const char *path;
    fuzz_fn *run;
};

static void test_seed(void **state)
{
    const struct seed *seed = *state;
    SW_AUTO_BUF struct sw_buf text = fuzz_read_seed(seed->path);
    SW_AUTO_FREE char *bare = memcpy(sw_calloc(text.length, 1), text.data, text.length);

    assert_int_equal(seed->run(bare, text.length), !strstr(seed->path, "/bad-"));
}

int main(void)
{
    static struct sw_arena arena;

    for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
        const sw_texts paths = fuzz_seed_paths(target->name, &arena);

        SW_EACH (path, paths) {
            struct seed *seed = SW_NEW(&arena, struct seed, 1);

            *seed = (struct seed){*path, target->run};
            add_rows(seed, 1, sizeof *seed, test_seed);
        }
    }
    return run_added();
}
