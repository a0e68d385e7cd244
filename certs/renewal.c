#include "certs/renewal.h"

#include "certs/x509.h"

enum {
    MAX_LINKS = 4 /* cross-signed CAs in a chain */
};

const char *const sw_secret_keys[] = {"ca.crt",  "ca.key",     "tls.crt",
                                      "tls.key", "client.crt", "client.key"};

static const struct leaf {
    enum sw_cert_role role;
    int purpose;
    enum sw_secret_key chain, key;
} leaves[] = {
    {SW_CERT_SERVER, X509_PURPOSE_SSL_SERVER, SW_TLS_CRT, SW_TLS_KEY},
    {SW_CERT_CLIENT, X509_PURPOSE_SSL_CLIENT, SW_CLIENT_CRT, SW_CLIENT_KEY},
};

/* The CA that signs; both NULL if there is none. */
struct authority {
    X509 *cert;
    EVP_PKEY *key;
};

void sw_secret_done(struct sw_secret *secret)
{
    for (size_t i = 0; i < SW_SECRET_KEY_COUNT; i++) {
        if (secret->pem[i].data)
            OPENSSL_cleanse(secret->pem[i].data, secret->pem[i].length);
        sw_buf_done(&secret->pem[i]);
    }
}

const char *sw_secret_pem(const struct sw_secret *secret, enum sw_secret_key key)
{
    return sw_buf_text(&secret->pem[key]);
}

void sw_secret_copy(struct sw_secret *to, const struct sw_secret *from)
{
    sw_secret_done(to);
    for (enum sw_secret_key key = 0; key < SW_SECRET_KEY_COUNT; key++)
        sw_buf_add(&to->pem[key], sw_secret_pem(from, key));
}

bool sw_secret_equal(const struct sw_secret *a, const struct sw_secret *b)
{
    for (enum sw_secret_key key = 0; key < SW_SECRET_KEY_COUNT; key++)
        if (!sw_streq(sw_secret_pem(a, key), sw_secret_pem(b, key)))
            return false;
    return true;
}

static bool is_current_ca(X509 *cert, int64_t now)
{
    return X509_check_ca(cert) == 1 && sw_cert_start(cert) <= now && now < sw_cert_expiry(cert);
}

static bool is_due(const X509 *cert, int64_t lifetime, int64_t now)
{
    return sw_cert_expiry(cert) - now < lifetime / 3;
}

static void authority_done(struct authority *ca)
{
    X509_free(SW_TAKE(ca->cert));
    EVP_PKEY_free(SW_TAKE(ca->key));
}
#define AUTO_AUTHORITY SW_CLEANUP(authority_done)

static struct authority authority_of(const struct sw_secret *secret, int64_t now)
{
    SW_AUTO_CERTS sw_certs *certs = sw_certs_parse(sw_secret_pem(secret, SW_CA_CRT), NULL);
    SW_AUTO_KEY EVP_PKEY *key = sw_key_parse(sw_secret_pem(secret, SW_CA_KEY));

    SW_EACH_CERT (cert, certs)
        if (is_current_ca(cert, now) && sw_cert_has_key(cert, key) && X509_up_ref(cert))
            return (struct authority){cert, SW_TAKE(key)};
    return (struct authority){0};
}

static void add_current_cas(sw_certs *to, const char *pem, int64_t now)
{
    SW_AUTO_CERTS sw_certs *certs = sw_certs_parse(pem, NULL);

    SW_EACH_CERT (cert, certs)
        if (is_current_ca(cert, now))
            sw_certs_add(to, cert);
}

/* Replaces `ca` with a new one. The old CA, if any, cross-signs the new one into `crossed`. */
static bool replace_authority(struct authority *ca, sw_certs *crossed, int64_t now)
{
    AUTO_AUTHORITY struct authority old = *ca;
    struct sw_cert_order order = {
        .role = SW_CERT_CA, .key = sw_key_new(), .now = now, .expiry = now + SW_CA_SECONDS};

    *ca = (struct authority){sw_cert_issue(&order), order.key};
    if (old.cert) {
        order.issuer = old.cert;
        order.issuer_key = old.key;
        order.expiry = sw_cert_expiry(old.cert);

        /* An old key that cannot sign must not keep us from getting a new one. */
        SW_AUTO_CERT X509 *link = sw_cert_issue(&order);
        if (link)
            sw_certs_add(crossed, link);
    }
    return ca->cert != NULL;
}

/* Finds the certificate in `crossed` by which an earlier CA cross-signed the issuer of `cert`. */
static X509 *link_above(X509 *cert, const sw_certs *crossed)
{
    SW_EACH_CERT (link, crossed)
        if (X509_check_issued(link, cert) == X509_V_OK && !X509_self_signed(link, false))
            return link;
    return NULL;
}

static void add_chain_pem(struct sw_buf *out, X509 *cert, const sw_certs *crossed)
{
    for (size_t i = 0; cert && i <= MAX_LINKS; i++, cert = link_above(cert, crossed))
        sw_cert_add_pem(out, cert);
}

static bool has_names(X509 *cert, const sw_texts *names)
{
    SW_EACH (name, *names)
        if (!sw_cert_has_name(cert, *name))
            return false;
    return true;
}

static bool renew_leaf(const struct sw_renewal *renewal, const struct leaf *leaf,
                       const struct authority *ca, const sw_certs *crossed, struct sw_secret *next)
{
    const char *key_pem = sw_secret_pem(renewal->stored, leaf->key);
    SW_AUTO_CERTS sw_certs *chain =
        sw_certs_parse(sw_secret_pem(renewal->stored, leaf->chain), NULL);
    SW_AUTO_CERTS sw_certs *roots = sw_certs_new();
    SW_AUTO_KEY EVP_PKEY *key = sw_key_parse(key_pem);
    X509 *cert = sk_X509_value(chain, 0);
    const sw_texts names = leaf->role == SW_CERT_SERVER ? renewal->names : (sw_texts){0};

    sw_certs_add(roots, ca->cert);
    bool is_good = sw_cert_has_key(cert, key) && !is_due(cert, SW_LEAF_SECONDS, renewal->now) &&
                   sw_certs_verify(chain, roots, leaf->purpose, renewal->now);
    if (is_good && has_names(cert, &names)) {
        add_chain_pem(&next->pem[leaf->chain], cert, crossed);
        sw_buf_add(&next->pem[leaf->key], key_pem);
        return true;
    }

    /* Names are added, not swapped, or instances with different flags would undo each other. */
    SW_AUTO_KEY EVP_PKEY *new_key = sw_key_new();
    SW_AUTO_CERT X509 *new_cert = sw_cert_issue(&(struct sw_cert_order){
        .role = leaf->role,
        .key = new_key,
        .now = renewal->now,
        .expiry = renewal->now + SW_LEAF_SECONDS,
        .names = names,
        .names_of = is_good ? cert : NULL,
        .issuer = ca->cert,
        .issuer_key = ca->key,
    });
    if (!new_cert)
        return false;
    add_chain_pem(&next->pem[leaf->chain], new_cert, crossed);
    sw_key_add_pem(&next->pem[leaf->key], new_key);
    return true;
}

bool sw_renew(const struct sw_renewal *renewal, struct sw_secret *next, struct sw_error *err)
{
    const int64_t now = renewal->now;
    AUTO_AUTHORITY struct authority ca = authority_of(renewal->stored, now);
    SW_AUTO_CERTS sw_certs *crossed = sw_certs_new();
    SW_AUTO_CERTS sw_certs *trusted = sw_certs_new();
    bool is_lost = !ca.cert, ok = true;

    for (size_t i = 0; i < SW_COUNT(leaves); i++)
        add_current_cas(
            crossed, sw_secret_pem(is_lost ? renewal->last_good : renewal->stored, leaves[i].chain),
            now);
    if (is_lost)
        ca = authority_of(renewal->last_good, now);
    if (is_lost || is_due(ca.cert, SW_CA_SECONDS, now))
        ok = replace_authority(&ca, crossed, now);

    for (size_t i = 0; ok && i < SW_COUNT(leaves); i++)
        ok = renew_leaf(renewal, &leaves[i], &ca, crossed, next);
    if (!ok)
        return sw_fail(err, "OpenSSL could not make a certificate");

    sw_certs_add(trusted, ca.cert);
    add_current_cas(trusted, sw_secret_pem(renewal->stored, SW_CA_CRT), now);
    sw_certs_add_pem(&next->pem[SW_CA_CRT], trusted);
    sw_key_add_pem(&next->pem[SW_CA_KEY], ca.key);
    return true;
}

bool sw_secret_can_serve(const struct sw_secret *secret, int64_t now)
{
    SW_AUTO_CERTS sw_certs *chain = sw_certs_parse(sw_secret_pem(secret, SW_TLS_CRT), NULL);
    SW_AUTO_KEY EVP_PKEY *key = sw_key_parse(sw_secret_pem(secret, SW_TLS_KEY));

    return sw_cert_has_key(sk_X509_value(chain, 0), key) &&
           sw_secret_is_trusted_by(secret, sw_secret_pem(secret, SW_CA_CRT), now);
}

int64_t sw_secret_ca_expiry(const struct sw_secret *secret)
{
    SW_AUTO_CERTS sw_certs *trusted = sw_certs_parse(sw_secret_pem(secret, SW_CA_CRT), NULL);

    return sw_cert_expiry(sk_X509_value(trusted, 0));
}

static bool is_new(const X509 *cert, int64_t now)
{
    return now < sw_cert_start(cert) + SW_BACKDATE_SECONDS + SW_GRACE_SECONDS;
}

bool sw_secret_is_in_grace(const struct sw_secret *secret, int64_t now)
{
    SW_AUTO_CERTS sw_certs *trusted = sw_certs_parse(sw_secret_pem(secret, SW_CA_CRT), NULL);

    return is_new(sk_X509_value(trusted, 0), now);
}

bool sw_secret_is_trusted_by(const struct sw_secret *secret, const char *ca_pem, int64_t now)
{
    SW_AUTO_CERTS sw_certs *chain = sw_certs_parse(sw_secret_pem(secret, SW_TLS_CRT), NULL);
    SW_AUTO_CERTS sw_certs *roots = sw_certs_parse(ca_pem, NULL);

    return sw_certs_verify(chain, roots, X509_PURPOSE_SSL_SERVER, now);
}

/* Order does not count, so that instances which need different old CAs settle on one bundle. A
 * new CA of ours stays too: another instance may have made it since this one read the Secret. */
bool sw_bundle_reconcile(const char *bundle, const struct sw_secret *secret,
                         const char *still_needed, int64_t now, struct sw_buf *out)
{
    bool damaged, in_grace = sw_secret_is_in_grace(secret, now);
    SW_AUTO_CERTS sw_certs *found = sw_certs_parse(bundle, &damaged);
    SW_AUTO_CERTS sw_certs *wanted = sw_certs_parse(sw_secret_pem(secret, SW_CA_CRT), NULL);

    add_current_cas(wanted, still_needed, now);
    SW_EACH_CERT (cert, found)
        if ((in_grace || is_new(cert, now)) && sw_cert_is_ours(cert) && is_current_ca(cert, now))
            sw_certs_add(wanted, cert);

    bool is_right = !damaged && sk_X509_num(found) == sk_X509_num(wanted);
    SW_EACH_CERT (cert, wanted)
        is_right &= sw_certs_contain(found, cert);
    if (!is_right)
        sw_certs_add_pem(out, wanted);
    return !is_right;
}
