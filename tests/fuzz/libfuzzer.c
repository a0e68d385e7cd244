/* libfuzzer.c: libFuzzer's entry points, for the target that $FUZZ_TARGET names. */
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/mutator.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static const struct fuzz_target *target = fuzz_targets;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *name = getenv("FUZZ_TARGET");

    while (name && target->name && !sw_streq(target->name, name))
        target++;
    REQUIRE(name && target->name, "set FUZZ_TARGET to a name in tests/fuzz/seeds/");

    const sw_texts paths = fuzz_seed_paths(name, &arena);
    SW_EACH (path, paths) {
        SW_AUTO_BUF struct sw_buf seed = fuzz_read_seed(*path);

        mutator_learn(&seed);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->run((const char *)data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_buf_append(&text, data, size);
    if (seed % 3 == 0 || !mutator_change(&text, seed) || text.length > max_size)
        return LLVMFuzzerMutate(data, size, max_size);
    memcpy(data, text.data, text.length);
    return text.length;
}
