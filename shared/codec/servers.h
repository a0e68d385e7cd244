/* servers.h: recognises programs that reserve a fixed part of a GPU's memory when they start. */
#pragma once

#include "shared/json/reader.h"
#include "shared/model/pod.h"

/* For the field mask. A variable is always read if its name has one of the first words. The other
 * variables, and a container's image, command and arguments, matter only if one of the other words
 * is among these. */
#define SW_SERVER_VARIABLE_WORDS "MEM", "XLA_"
#define SW_SERVER_COMMAND_WORDS \
    "vllm", "sglang", "text-generation", "jax", "utilization", "UTILIZATION", "fraction", \
        "FRACTION", "XLA_"

/* Returns NULL if the container runs no such program, or if its manifest does not show the amount.
 * It records no error, and keeps none of the container's text. */
const struct sw_reserved_memory *sw_reserved_memory_decode(const struct sw_json *container,
                                                           struct sw_arena *arena);
