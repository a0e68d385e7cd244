/* tls.c
 *
 * libmicrohttpd loads its certificate and client CA once, and verifies no client. So each
 * connection is given the current credentials before its handshake and holds a reference to them,
 * and clients are verified here, against the CAs that are trusted at the time of the request.
 */
#include "shared/http/tls.h"

#include <gnutls/x509.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/base/text.h"
#include "shared/http/metrics.h"
#include "shared/os/shared_ref.h"

#define MAX_HANDSHAKE_BYTES ((size_t)32 * 1024)

static const struct sw_metric client_expiry_timestamp = {
    "sliceward_client_certificate_expiry_timestamp_seconds",
    SW_GAUGE,
    "When the last client certificate that was accepted expires.",
    NULL,
};

/* An object (refcount.h) that holds either a certificate and its key, or CAs. */
struct sw_tls_credentials {
    gnutls_certificate_credentials_t gnutls;
};

struct sw_tls {
    bool checks_clients;
    struct sw_shared_ref identity, trust[SW_CLIENT_CA_COUNT];
    _Atomic uint64_t generation; /* counts the changes to those */
};

struct sw_tls *sw_tls_new(bool checks_clients)
{
    struct sw_tls *tls = sw_calloc(1, sizeof *tls);

    tls->checks_clients = checks_clients;
    return tls;
}

void sw_tls_free(struct sw_tls *tls)
{
    sw_shared_ref_done(&tls->identity);
    for (size_t i = 0; i < SW_COUNT(tls->trust); i++)
        sw_shared_ref_done(&tls->trust[i]);
    free(tls);
}

static gnutls_datum_t datum_of(const char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

static void credentials_done(void *object)
{
    gnutls_certificate_free_credentials(((struct sw_tls_credentials *)object)->gnutls);
}

static struct sw_tls_credentials *credentials_new(void)
{
    struct sw_tls_credentials *credentials = sw_refcount_new(sizeof *credentials, credentials_done);

    sw_must_succeed(gnutls_certificate_allocate_credentials(&credentials->gnutls) == 0);
    return credentials;
}

/* Accepts NULL, and does nothing then. */
static void use_credentials(gnutls_session_t session, const struct sw_tls_credentials *credentials)
{
    if (credentials)
        sw_must_succeed(
            gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials->gnutls) == 0);
}

bool sw_tls_set_certificate(struct sw_tls *tls, const char *chain_pem, const char *key_pem,
                            struct sw_error *err)
{
    SW_AUTO_UNREF const struct sw_tls_credentials *identity = credentials_new();
    const gnutls_datum_t chain = datum_of(chain_pem);
    const gnutls_datum_t key = datum_of(key_pem);
    int status =
        gnutls_certificate_set_x509_key_mem(identity->gnutls, &chain, &key, GNUTLS_X509_FMT_PEM);
    if (status < 0)
        return sw_fail(err, "GnuTLS cannot use the certificate: %s", gnutls_strerror(status));
    sw_shared_ref_set(&tls->identity, identity);
    atomic_fetch_add(&tls->generation, 1);
    return true;
}

bool sw_tls_set_client_ca(struct sw_tls *tls, enum sw_client_ca which, const char *pem,
                          struct sw_error *err)
{
    SW_AUTO_UNREF const struct sw_tls_credentials *trust = credentials_new();
    const gnutls_datum_t text = datum_of(pem);
    int count = gnutls_certificate_set_x509_trust_mem(trust->gnutls, &text, GNUTLS_X509_FMT_PEM);

    if (count <= 0)
        return sw_fail(err, "GnuTLS cannot use the CA: %s",
                       gnutls_strerror(count < 0 ? count : GNUTLS_E_NO_CERTIFICATE_FOUND));
    sw_shared_ref_set(&tls->trust[which], trust);
    atomic_fetch_add(&tls->generation, 1);
    return true;
}

bool sw_tls_has_certificate(struct sw_tls *tls)
{
    SW_AUTO_UNREF const struct sw_tls_credentials *identity = sw_shared_ref_get(&tls->identity);

    return identity != NULL;
}

void sw_tls_peer_init(struct sw_tls_peer *peer, struct sw_tls *tls, gnutls_session_t session)
{
    *peer = (struct sw_tls_peer){.tls = tls,
                                 .session = session,
                                 .generation = atomic_load(&tls->generation),
                                 .trusted = !tls->checks_clients};
    peer->identity = sw_shared_ref_get(&tls->identity);
    use_credentials(session, peer->identity);
    /* A certificate is not required, since the API server calls the same port with none. */
    if (tls->checks_clients)
        gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUEST);
    gnutls_handshake_set_max_packet_length(session, MAX_HANDSHAKE_BYTES);
}

void sw_tls_peer_done(struct sw_tls_peer *peer)
{
    sw_unref(SW_TAKE(peer->identity));
}

bool sw_tls_peer_is_outdated(const struct sw_tls_peer *peer)
{
    return peer->tls && peer->generation != atomic_load(&peer->tls->generation);
}

/* Returns GnuTLS's flags for what is wrong with the client's certificate. GnuTLS verifies against
 * the session's credentials, so those are swapped for the CAs during the call. */
static unsigned verify(const struct sw_tls_peer *peer, enum sw_client_ca which)
{
    SW_AUTO_UNREF const struct sw_tls_credentials *trust =
        sw_shared_ref_get(&peer->tls->trust[which]);
    /* Without the purpose, a server's certificate would pass. */
    gnutls_typed_vdata_st purpose = {.type = GNUTLS_DT_KEY_PURPOSE_OID,
                                     .data = (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT};
    unsigned faults = 0;

    if (!trust)
        return GNUTLS_CERT_INVALID;
    use_credentials(peer->session, trust);
    int status = gnutls_certificate_verify_peers(peer->session, &purpose, 1, &faults);
    use_credentials(peer->session, peer->identity);
    return status < 0 ? GNUTLS_CERT_INVALID : faults;
}

static const char *describe(unsigned faults)
{
    if (faults & GNUTLS_CERT_EXPIRED)
        return "has expired";
    if (faults & GNUTLS_CERT_NOT_ACTIVATED)
        return "is not valid yet";
    if (faults & GNUTLS_CERT_PURPOSE_MISMATCH)
        return "is not for client authentication";
    return "is not from a trusted CA";
}

static void record_expiry(const gnutls_datum_t *der)
{
    gnutls_x509_crt_t certificate;

    if (gnutls_x509_crt_init(&certificate) < 0)
        return;
    if (gnutls_x509_crt_import(certificate, der, GNUTLS_X509_FMT_DER) >= 0)
        sw_metric_set(&client_expiry_timestamp, NULL,
                      (double)gnutls_x509_crt_get_expiration_time(certificate));
    gnutls_x509_crt_deinit(certificate);
}

bool sw_tls_peer_check(struct sw_tls_peer *peer, struct sw_error *err)
{
    if (!peer->tls->checks_clients || (peer->trusted && !sw_tls_peer_is_outdated(peer)))
        return true;

    const gnutls_datum_t *chain = gnutls_certificate_get_peers(peer->session, &(unsigned){0});
    unsigned all_faults = 0;

    peer->trusted = false;
    if (!chain)
        return sw_fail(err, "none was sent");
    for (enum sw_client_ca which = 0; which < SW_CLIENT_CA_COUNT && !peer->trusted; which++) {
        unsigned faults = verify(peer, which);

        peer->trusted = faults == 0;
        all_faults |= faults;
    }
    if (!peer->trusted)
        return sw_fail(err, "the one sent %s", describe(all_faults));
    record_expiry(&chain[0]);
    return true;
}
