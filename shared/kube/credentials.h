/* credentials.h: an endpoint with the credentials that are good now. An object (base/object.h). */
#pragma once

#include "shared/kube/access.h"

struct sw_credentials {
    struct sw_endpoint endpoint;
    int64_t expires; /* read them again from this time on */
    const struct sw_access *access;
};

/* Reads the access's files, and runs its exec plugin. Returns NULL with `err` set. */
SW_MUST_USE const struct sw_credentials *sw_credentials_read(const struct sw_access *access,
                                                             int64_t now, struct sw_error *err);
