/* files.h: a certificate, its key and a client CA that someone else keeps in files. */
#pragma once

#include "shared/http/tls.h"
#include "shared/os/file_watch.h"
#include "shared/os/task.h"

/* A zeroed one has no files. */
struct sw_cert_files {
    struct sw_tls *tls;
    struct sw_file_watch cert, key, client_ca;
};

void sw_cert_files_done(struct sw_cert_files *files);

/* Both read their files into `files->tls`, and keep the paths. */
SW_MUST_USE bool sw_cert_files_load_pair(struct sw_cert_files *files, const char *cert_path,
                                         const char *key_path, struct sw_error *err);
SW_MUST_USE bool sw_cert_files_load_client_ca(struct sw_cert_files *files, const char *path,
                                              struct sw_error *err);

/* A task whose context is a `struct sw_cert_files`. It loads them again when they change, unless
 * they are damaged or do not belong together. */
sw_task_fn sw_cert_files_run;
