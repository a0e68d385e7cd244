/* input_files.h: reads the manifests and snapshots that flags name. "-" is standard input. */
#pragma once

#include "shared/codec/applied.h"

/* Reads files and folders into `files`, whose owner calls sw_object_file_done() for each. A file
 * that cannot be read is added with its error. Fails if the input is empty, or too large in all. */
SW_MUST_USE bool sw_read_manifests(sw_texts paths, sw_manifest_files *files, struct sw_arena *arena,
                                   struct sw_error *err);

/* Adds a snapshot's objects to `found`. An error names the file. */
SW_MUST_USE bool sw_read_snapshot(const char *path, struct sw_manifest_objects *found,
                                  struct sw_error *err);
