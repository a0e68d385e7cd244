/* tls.h: the certificate that a server shows, and the CAs whose clients it trusts. Both may be
 * replaced from any thread while it serves. */
#pragma once

#include <gnutls/gnutls.h>

#include "shared/base/error.h"

/* A client is trusted if it has a certificate from either CA. */
enum sw_client_ca {
    SW_CLIENT_CA_GIVEN, /* from --client-ca */
    SW_CLIENT_CA_OWN,   /* from sliceward's Secret */
    SW_CLIENT_CA_COUNT,
};

struct sw_tls;

/* With `checks_clients`, clients are asked for a certificate, and none is trusted until a CA is
 * set. Without it, every client is. */
struct sw_tls *sw_tls_new(bool checks_clients);
void sw_tls_free(struct sw_tls *tls);
SW_DEFINE_CLEANUP(struct sw_tls *, sw_tls_free)

/* On failure, both leave what was there. */
SW_MUST_USE bool sw_tls_set_certificate(struct sw_tls *tls, const char *chain_pem,
                                        const char *key_pem, struct sw_error *err);
SW_MUST_USE bool sw_tls_set_client_ca(struct sw_tls *tls, enum sw_client_ca which, const char *pem,
                                      struct sw_error *err);

/* Until it has one, every handshake fails. */
bool sw_tls_has_certificate(struct sw_tls *tls);

/* The TLS state of one connection. It belongs to that connection's thread. */
struct sw_tls_peer {
    struct sw_tls *tls;
    gnutls_session_t session;
    const struct sw_tls_credentials *identity;
    uint64_t generation;
    bool trusted;
};

/* Call the first before the handshake, and the second when the connection has closed. */
void sw_tls_peer_init(struct sw_tls_peer *peer, struct sw_tls *tls, gnutls_session_t session);
void sw_tls_peer_done(struct sw_tls_peer *peer);

/* Has the certificate or a CA changed since the handshake? */
bool sw_tls_peer_is_outdated(const struct sw_tls_peer *peer);

/* Judges the client by the CAs that are trusted now. The error is for the client to read. */
SW_MUST_USE bool sw_tls_peer_check(struct sw_tls_peer *peer, struct sw_error *err);
