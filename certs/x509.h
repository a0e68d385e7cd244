/* x509.h: reading, making and checking certificates with OpenSSL. No I/O, and no clock. */
#pragma once

#include <openssl/x509v3.h>

#include "shared/base/buf.h"
#include "shared/base/text.h"

/* Certificates are valid from this long before they are made, for clocks that lag. */
#define SW_BACKDATE_SECONDS 3600

typedef STACK_OF(X509) sw_certs;

void sw_certs_free(sw_certs *certs);
SW_DEFINE_CLEANUP(sw_certs *, sw_certs_free)
SW_DEFINE_CLEANUP(X509 *, X509_free)
SW_DEFINE_CLEANUP(EVP_PKEY *, EVP_PKEY_free)
#define SW_AUTO_CERTS SW_CLEANUP(sw_certs_freep)
#define SW_AUTO_CERT SW_CLEANUP(X509_freep)
#define SW_AUTO_KEY SW_CLEANUP(EVP_PKEY_freep)

/* Declares `cert`, borrowed, as each in turn. */
#define SW_EACH_CERT(cert, certs) \
    for (int cert##_at = 0; cert##_at < sk_X509_num(certs); cert##_at++) \
        for (X509 * (cert) = sk_X509_value(certs, cert##_at); (cert); (cert) = NULL)

sw_certs *sw_certs_new(void);

/* Returns the certificates, which may be none, up to the first that is damaged. `damaged` may be
 * NULL. */
sw_certs *sw_certs_parse(const char *pem, bool *damaged);
bool sw_certs_contain(const sw_certs *certs, const X509 *cert);

/* Takes its own reference, unless the certificate is there already. */
void sw_certs_add(sw_certs *certs, X509 *cert);
void sw_certs_add_pem(struct sw_buf *out, const sw_certs *certs);

/* Does the first of `chain` lead to one of `roots` at that time, by way of the others? */
bool sw_certs_verify(sw_certs *chain, const sw_certs *roots, int purpose, int64_t now);

/* Returns NULL unless it is an unencrypted private key. */
EVP_PKEY *sw_key_parse(const char *pem);

/* Makes a P-256 key. Returns NULL if OpenSSL fails. */
EVP_PKEY *sw_key_new(void);
void sw_key_add_pem(struct sw_buf *out, const EVP_PKEY *key);

void sw_cert_add_pem(struct sw_buf *out, const X509 *cert);

/* Accepts NULL for either. */
bool sw_cert_has_key(const X509 *cert, const EVP_PKEY *key);

/* Both return seconds since the epoch. */
int64_t sw_cert_start(const X509 *cert);
int64_t sw_cert_expiry(const X509 *cert);

/* A name is a DNS name or an IP address. */
bool sw_name_is_valid(const char *name);
bool sw_cert_has_name(X509 *cert, const char *name);

/* Was this CA made by sliceward? */
bool sw_cert_is_ours(const X509 *cert);

enum sw_cert_role {
    SW_CERT_CA,
    SW_CERT_SERVER,
    SW_CERT_CLIENT,
};

struct sw_cert_order {
    enum sw_cert_role role;
    EVP_PKEY *key;
    int64_t now, expiry;
    sw_texts names;
    const X509 *names_of; /* it also gets this one's names; may be NULL */

    /* Both are NULL for a self-signed certificate. */
    X509 *issuer;
    EVP_PKEY *issuer_key;
};

/* A CA's subject follows from its key. Returns NULL if OpenSSL fails. */
X509 *sw_cert_issue(const struct sw_cert_order *order);
