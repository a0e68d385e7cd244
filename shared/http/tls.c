/* tls.c
 *
 * libmicrohttpd loads its certificate and client CA once, and verifies no client. So each
 * connection is given the current credentials before its handshake and holds a reference to them,
 * and clients are verified here.
 */
#include "shared/http/tls.h"

#include <gnutls/x509.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/base/text.h"
#include "shared/os/shared_ref.h"

enum {
    MAX_CLIENT_CHAIN = 8,
    MAX_HANDSHAKE_BYTES = 32 * 1024,
};

struct sw_tls_identity {
    gnutls_certificate_credentials_t credentials;
};

struct trust {
    gnutls_x509_trust_list_t list;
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
    sw_shared_ref_init(&tls->identity);
    for (size_t i = 0; i < SW_COUNT(tls->trust); i++)
        sw_shared_ref_init(&tls->trust[i]);
    return tls;
}

void sw_tls_free(struct sw_tls *tls)
{
    if (!tls)
        return;
    sw_shared_ref_done(&tls->identity);
    for (size_t i = 0; i < SW_COUNT(tls->trust); i++)
        sw_shared_ref_done(&tls->trust[i]);
    free(tls);
}

static void must_succeed(int status)
{
    sw_must(status < 0 ? NULL : &status);
}

static gnutls_datum_t datum_of(const char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

static void identity_done(void *object)
{
    gnutls_certificate_free_credentials(((struct sw_tls_identity *)object)->credentials);
}

bool sw_tls_set_certificate(struct sw_tls *tls, const char *chain_pem, const char *key_pem,
                            struct sw_error *err)
{
    SW_AUTO_UNREF struct sw_tls_identity *identity =
        sw_refcount_new(sizeof *identity, identity_done);
    const gnutls_datum_t chain = datum_of(chain_pem), key = datum_of(key_pem);

    must_succeed(gnutls_certificate_allocate_credentials(&identity->credentials));
    int status = gnutls_certificate_set_x509_key_mem(identity->credentials, &chain, &key,
                                                     GNUTLS_X509_FMT_PEM);
    if (status < 0)
        return sw_fail(err, "GnuTLS cannot use the certificate: %s", gnutls_strerror(status));
    sw_shared_ref_set(&tls->identity, identity);
    atomic_fetch_add(&tls->generation, 1);
    return true;
}

static void trust_done(void *object)
{
    gnutls_x509_trust_list_deinit(((struct trust *)object)->list, true);
}

bool sw_tls_set_client_ca(struct sw_tls *tls, enum sw_client_ca which, const char *pem,
                          struct sw_error *err)
{
    SW_AUTO_UNREF struct trust *trust = sw_refcount_new(sizeof *trust, trust_done);
    const gnutls_datum_t text = datum_of(pem);

    must_succeed(gnutls_x509_trust_list_init(&trust->list, 0));
    int count =
        gnutls_x509_trust_list_add_trust_mem(trust->list, &text, NULL, GNUTLS_X509_FMT_PEM, 0, 0);
    if (count <= 0)
        return sw_fail(err, "GnuTLS cannot use the CA: %s",
                       gnutls_strerror(count < 0 ? count : GNUTLS_E_NO_CERTIFICATE_FOUND));
    sw_shared_ref_set(&tls->trust[which], trust);
    atomic_fetch_add(&tls->generation, 1);
    return true;
}

bool sw_tls_has_certificate(struct sw_tls *tls)
{
    SW_AUTO_UNREF const struct sw_tls_identity *identity = sw_shared_ref_get(&tls->identity);

    return identity != NULL;
}

void sw_tls_peer_init(struct sw_tls_peer *peer, struct sw_tls *tls, gnutls_session_t session)
{
    *peer = (struct sw_tls_peer){.tls = tls,
                                 .session = session,
                                 .generation = atomic_load(&tls->generation),
                                 .trusted = !tls->checks_clients};
    peer->identity = sw_shared_ref_get(&tls->identity);
    if (peer->identity)
        must_succeed(
            gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, peer->identity->credentials));
    /* Not required, since the API server calls the same port with none. */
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

struct chain {
    gnutls_x509_crt_t items[MAX_CLIENT_CHAIN];
    unsigned count;
};

static void chain_done(struct chain *chain)
{
    while (chain->count > 0)
        gnutls_x509_crt_deinit(chain->items[--chain->count]);
}

static bool read_chain(gnutls_session_t session, struct chain *chain, struct sw_error *err)
{
    unsigned count = 0;
    const gnutls_datum_t *sent = gnutls_certificate_get_peers(session, &count);

    if (!sent || count == 0)
        return sw_fail(err, "none was sent");
    for (unsigned i = 0; i < SW_MIN(count, MAX_CLIENT_CHAIN); i++) {
        must_succeed(gnutls_x509_crt_init(&chain->items[chain->count++]));
        if (gnutls_x509_crt_import(chain->items[i], &sent[i], GNUTLS_X509_FMT_DER) < 0)
            return sw_fail(err, "the one sent cannot be read");
    }
    return true;
}

/* Returns GnuTLS's flags for what is wrong. Without the purpose, a server's would pass. */
static unsigned verify(struct sw_shared_ref *slot, struct chain *chain)
{
    SW_AUTO_UNREF const struct trust *trust = sw_shared_ref_get(slot);
    gnutls_typed_vdata_st purpose = {.type = GNUTLS_DT_KEY_PURPOSE_OID,
                                     .data = (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT};
    unsigned faults = 0;

    if (!trust || gnutls_x509_trust_list_verify_crt2(trust->list, chain->items, chain->count,
                                                     &purpose, 1, 0, &faults, NULL) < 0)
        return GNUTLS_CERT_INVALID | GNUTLS_CERT_SIGNER_NOT_FOUND;
    return faults;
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

bool sw_tls_peer_check(struct sw_tls_peer *peer, struct sw_error *err)
{
    if (!peer->tls->checks_clients || (peer->trusted && !sw_tls_peer_is_outdated(peer)))
        return true;

    SW_CLEANUP(chain_done) struct chain chain = {0};
    unsigned all_faults = 0;

    peer->trusted = false;
    if (!read_chain(peer->session, &chain, err))
        return false;
    for (size_t i = 0; i < SW_CLIENT_CA_COUNT && !peer->trusted; i++) {
        unsigned faults = verify(&peer->tls->trust[i], &chain);

        peer->trusted = faults == 0;
        all_faults |= faults;
    }
    return peer->trusted || sw_fail(err, "the one sent %s", describe(all_faults));
}
