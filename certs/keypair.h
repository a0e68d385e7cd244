/* keypair.h: the serving certificate and its key, in PEM. */
#pragma once

#include "shared/base/buf.h"

/* A zeroed one is empty. */
struct sw_keypair {
    struct sw_buf cert_pem, key_pem;
};

/* Wipes the key. */
void sw_keypair_done(struct sw_keypair *pair);

/* Fails unless both files can be read and belong together. */
SW_MUST_USE bool sw_keypair_load(struct sw_keypair *pair, const char *cert_path,
                                 const char *key_path, struct sw_error *err);

/* Makes a self-signed P-256 certificate for localhost. */
SW_MUST_USE bool sw_keypair_make_for_localhost(struct sw_keypair *pair, struct sw_error *err);
