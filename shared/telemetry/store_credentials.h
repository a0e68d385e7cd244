/* store_credentials.h: the short-lived credentials of a managed Prometheus, which a command prints
 * or the environment holds. For one thread. No error repeats what a command printed. */
#pragma once

#include "shared/http/client.h"
#include "shared/model/settings.h"

/* Zero it, and keep it from one read to the next, so that the command seldom runs. */
struct sw_store_credentials {
    const char *token;
    struct sw_aws_signing aws;

    int64_t expires; /* they are read again from this time on; 0 makes that happen at once */
    uint64_t source; /* of the settings under which they were read */
    struct sw_arena arena;
};

void sw_store_credentials_done(struct sw_store_credentials *credentials);

/* Do the settings call for such credentials? */
bool sw_store_needs_credentials(const struct sw_prometheus_settings *settings);

/* Reads them, unless they are still good at `now`. `task` may be NULL. */
SW_MUST_USE bool sw_store_credentials_update(struct sw_store_credentials *credentials,
                                             const struct sw_prometheus_settings *settings,
                                             int64_t now, const struct sw_task *task,
                                             struct sw_error *err);
