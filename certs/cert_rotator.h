/* cert_rotator.h: keeps sliceward's own CA and certificates in a Secret, in service, and in the
 * webhooks' caBundle. Every instance does all of this; resourceVersions make them agree. */
#pragma once

#include "shared/http/tls.h"
#include "shared/kube/api.h"

/* All that this points to must outlive the task. */
struct sw_cert_rotator {
    struct sw_kube *kube;
    struct sw_tls *tls;
    const char *secret;         /* "NAMESPACE/NAME" */
    sw_texts names;             /* for the serving certificate */
    const char *webhook_config; /* may be NULL */
    bool trusts_clients;        /* trust the clients that have a certificate from this CA */
};

/* A task whose context is a `struct sw_cert_rotator`. */
sw_task_fn sw_cert_rotator_run;
