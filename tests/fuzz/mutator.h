/* mutator.h: changes to JSON that leave it JSON. Changed bytes alone seldom get past the parser. */
#pragma once

#include "shared/base/buf.h"

/* Learns the members of a seed, in JSON or YAML, to graft them elsewhere. */
void mutator_learn(const struct sw_buf *seed);

/* Changes one value in the text, or in one of its lines. False if it found no JSON there. */
bool mutator_change(struct sw_buf *text, unsigned seed);

/* libFuzzer's own mutations. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
