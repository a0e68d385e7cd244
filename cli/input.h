/* input.h: the manifests that -f names. */
#pragma once

#include "shared/codec/applied.h"

/* A zeroed one is empty. */
struct sw_input {
    struct sw_arena arena;
    sw_manifest_files files;
};

void sw_input_done(struct sw_input *input);
#define SW_AUTO_INPUT SW_CLEANUP(sw_input_done)

/* Each path is a file, a folder, or "-" for standard input. Fails if they hold no document. */
SW_MUST_USE bool sw_input_read(struct sw_input *input, const sw_texts *paths, struct sw_error *err);
