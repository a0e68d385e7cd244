/* credentials.h: an endpoint with the credentials that are good now. An object (refcount.h). */
#pragma once

#include "shared/kube/rest_config.h"

struct sw_credentials {
    struct sw_endpoint endpoint;
    int64_t expires; /* read them again from this time on */
    const struct sw_rest_config *config;
};

/* Reads the files that `config` names, and runs its exec plugin. Returns NULL with `err` set. */
SW_MUST_USE const struct sw_credentials *sw_credentials_read(const struct sw_rest_config *config,
                                                             int64_t now, struct sw_error *err);

/* Runs a plugin. No shell is involved. The plugin gets no input, and its standard error is ours. */
SW_MUST_USE bool sw_exec_run(const struct sw_exec_plugin *plugin, struct sw_buf *output,
                             struct sw_error *err);
