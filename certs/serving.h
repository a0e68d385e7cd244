/* serving.h: puts a certificate into service, and tells the metrics when it expires. */
#pragma once

#include "shared/http/tls.h"

/* On failure the previous certificate stays in service. */
SW_MUST_USE bool sw_serve_certificate(struct sw_tls *tls, const char *chain_pem,
                                      const char *key_pem, struct sw_error *err);

/* Makes and serves a self-signed certificate for localhost. */
SW_MUST_USE bool sw_serve_self_signed(struct sw_tls *tls, struct sw_error *err);

void sw_record_ca_expiry(int64_t expiry);
