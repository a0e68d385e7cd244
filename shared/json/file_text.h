/* file_text.h: makes the bytes of a file of YAML or JSON ready to be parsed.
 *
 * The text is UTF-8, or UTF-16 with a byte order mark. In a manifest, bytes that are not UTF-8
 * become U+FFFD, as they do in kubectl. */
#pragma once

#include "shared/base/buf.h"
#include "shared/base/error.h"

enum sw_file_role {
    SW_FILE_SETTINGS,
    SW_FILE_MANIFEST,
    SW_FILE_SNAPSHOT,
};

/* These count an alias as a copy. In a tree, a value costs up to 850 bytes, and most about 150. */
enum {
    SW_MAX_SETTINGS_VALUES = 200000,
    SW_MAX_OBJECT_VALUES = 400000,
    SW_MAX_MANIFEST_VALUES = 20000000,
    SW_MAX_SNAPSHOT_VALUES = 100000000,
};

/* The caller fills in the first two members, and frees `bytes`. */
struct sw_file_text {
    struct sw_buf bytes;
    enum sw_file_role role;
    bool is_json;
};

/* Changes the bytes in place. On failure, `err` has its line. */
SW_MUST_USE bool sw_file_text_prepare(struct sw_file_text *text, struct sw_error *err);
