/* rest_config.h: where the API server is and how to prove who we are, as a kubeconfig or a pod's
 * service account says. An object (refcount.h). Text that is not set is NULL or empty. */
#pragma once

#include "shared/http/client.h"
#include "shared/model/labels.h"

/* A program that prints credentials, such as `aws eks get-token`. */
struct sw_exec_plugin {
    const char *command, *install_hint;
    sw_texts args;
    SW_LIST(struct sw_label) env;
    const char *info; /* KUBERNETES_EXEC_INFO; NULL for a program that is not a kubeconfig's */
    const struct sw_task *task; /* the program is killed when it is told to stop; may be NULL */
};

struct sw_rest_config {
    struct sw_endpoint endpoint; /* with the credentials that were given inline */
    const char *token_file, *cert_file, *key_file;
    struct sw_exec_plugin exec;
    const char *namespace; /* the context's, or else the pod's */
};

/* Looks where kubectl does: in `kubeconfig` if it is given, else in $KUBECONFIG's files or
 * ~/.kube/config. If they name no server, it uses the pod's service account. `context` may be NULL.
 * Returns NULL with `err` set. */
SW_MUST_USE const struct sw_rest_config *
sw_rest_config_find(const char *kubeconfig, const char *context, struct sw_error *err);

/* The same, with the service account's `token`, `ca.crt` and `namespace` in the folder `account`.
 */
SW_MUST_USE const struct sw_rest_config *sw_rest_config_find_with_account(const char *kubeconfig,
                                                                          const char *context,
                                                                          const char *account,
                                                                          struct sw_error *err);
