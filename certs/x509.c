#include "certs/x509.h"

#include <ctype.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdio.h>
#include <time.h>

#include "shared/base/alloc.h"
#include "shared/base/names.h"

#define CA_NAME_PREFIX "sliceward-ca-"

enum {
    SERIAL_BITS = 127,
};

SW_DEFINE_CLEANUP(ASN1_OCTET_STRING *, ASN1_OCTET_STRING_free)
SW_DEFINE_CLEANUP(BIGNUM *, BN_free)
SW_DEFINE_CLEANUP(BIO *, BIO_free)
SW_DEFINE_CLEANUP(GENERAL_NAMES *, GENERAL_NAMES_free)
SW_DEFINE_CLEANUP(X509_EXTENSION *, X509_EXTENSION_free)
SW_DEFINE_CLEANUP(X509_STORE_CTX *, X509_STORE_CTX_free)

/* libcurl shares this thread's queue of errors, and would take ours for its own. */
static bool forget_errors(bool result)
{
    ERR_clear_error();
    return result;
}

void sw_certs_free(sw_certs *certs)
{
    sk_X509_pop_free(certs, X509_free);
}

sw_certs *sw_certs_new(void)
{
    return sw_must(sk_X509_new_null());
}

sw_certs *sw_certs_parse(const char *pem, bool *damaged)
{
    SW_CLEANUP(BIO_freep) BIO *text = sw_must(BIO_new_mem_buf(pem, -1));
    sw_certs *certs = sw_certs_new();

    /* The empty passphrase keeps OpenSSL from asking for one at the terminal. */
    X509 *cert = NULL;
    while (PEM_read_bio_X509(text, &cert, NULL, ""))
        sw_must_succeed(sk_X509_push(certs, SW_TAKE(cert)) > 0);
    X509_free(cert);
    if (damaged)
        *damaged = ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE;
    ERR_clear_error();
    return certs;
}

bool sw_certs_contain(const sw_certs *certs, const X509 *cert)
{
    SW_EACH_CERT (other, certs)
        if (X509_cmp(other, cert) == 0)
            return true;
    return false;
}

void sw_certs_add(sw_certs *certs, X509 *cert)
{
    sw_must_succeed(X509_add_cert(certs, cert, X509_ADD_FLAG_UP_REF | X509_ADD_FLAG_NO_DUP));
}

static void add_bio_text(struct sw_buf *out, BIO *bio)
{
    char *text = NULL;
    long length = BIO_get_mem_data(bio, &text);

    sw_buf_append(out, text, (size_t)length);
}

void sw_cert_add_pem(struct sw_buf *out, const X509 *cert)
{
    SW_CLEANUP(BIO_freep) BIO *text = sw_must(BIO_new(BIO_s_mem()));

    sw_must_succeed(PEM_write_bio_X509(text, cert));
    add_bio_text(out, text);
}

void sw_certs_add_pem(struct sw_buf *out, const sw_certs *certs)
{
    SW_EACH_CERT (cert, certs)
        sw_cert_add_pem(out, cert);
}

bool sw_certs_verify(sw_certs *chain, const sw_certs *roots, int purpose, int64_t now)
{
    SW_CLEANUP(X509_STORE_CTX_freep) X509_STORE_CTX *context = sw_must(X509_STORE_CTX_new());

    if (sk_X509_num(chain) == 0 ||
        !X509_STORE_CTX_init(context, NULL, sk_X509_value(chain, 0), chain))
        return forget_errors(false);
    X509_STORE_CTX_set0_trusted_stack(context, (sw_certs *)roots);
    X509_STORE_CTX_set_time(context, 0, now);
    X509_STORE_CTX_set_flags(context, X509_V_FLAG_PARTIAL_CHAIN); /* as Go treats its roots */
    return forget_errors(X509_STORE_CTX_set_purpose(context, purpose) &&
                         X509_verify_cert(context) == 1);
}

EVP_PKEY *sw_key_parse(const char *pem)
{
    SW_CLEANUP(BIO_freep) BIO *text = sw_must(BIO_new_mem_buf(pem, -1));
    EVP_PKEY *key = PEM_read_bio_PrivateKey(text, NULL, NULL, "");

    ERR_clear_error();
    return key;
}

EVP_PKEY *sw_key_new(void)
{
    return EVP_EC_gen("P-256");
}

void sw_key_add_pem(struct sw_buf *out, const EVP_PKEY *key)
{
    SW_CLEANUP(BIO_freep) BIO *text = sw_must(BIO_new(BIO_s_secmem()));

    sw_must_succeed(PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL));
    add_bio_text(out, text);
}

bool sw_cert_has_key(const X509 *cert, const EVP_PKEY *key)
{
    return forget_errors(cert && key && X509_check_private_key(cert, key) == 1);
}

static int64_t seconds_of(const ASN1_TIME *time)
{
    struct tm fields;

    return ASN1_TIME_to_tm(time, &fields) ? timegm(&fields) : 0;
}

int64_t sw_cert_start(const X509 *cert)
{
    return seconds_of(X509_get0_notBefore(cert));
}

int64_t sw_cert_expiry(const X509 *cert)
{
    return seconds_of(X509_get0_notAfter(cert));
}

static bool is_address(const char *name)
{
    SW_CLEANUP(ASN1_OCTET_STRING_freep) ASN1_OCTET_STRING *address = a2i_IPADDRESS(name);

    return address != NULL;
}

bool sw_name_is_valid(const char *name)
{
    SW_AUTO_FREE char *lower = sw_strdup(name);

    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return is_address(name) || sw_is_dns_name(lower, strlen(lower));
}

bool sw_cert_has_name(X509 *cert, const char *name)
{
    return (is_address(name)
                ? X509_check_ip_asc(cert, name, 0)
                : X509_check_host(cert, name, 0, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, NULL)) == 1;
}

bool sw_cert_is_ours(const X509 *cert)
{
    char subject[128] = "";

    X509_NAME_oneline(X509_get_subject_name(cert), subject, sizeof subject);
    return sw_startswith(subject, "/CN=" CA_NAME_PREFIX) != NULL;
}

/* Each CA has a name of its own, since some verifiers try only the first of a name. */
static bool set_subject(X509 *cert, enum sw_cert_role role)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    char ca_name[32];

    if (!X509_pubkey_digest(cert, EVP_sha256(), digest, NULL))
        return false;
    snprintf(ca_name, sizeof ca_name, CA_NAME_PREFIX "%02x%02x%02x%02x", digest[0], digest[1],
             digest[2], digest[3]);

    const char *const names[] = {[SW_CERT_CA] = ca_name,
                                 [SW_CERT_SERVER] = "sliceward",
                                 [SW_CERT_CLIENT] = "sliceward-scheduler"};
    return X509_NAME_add_entry_by_txt(X509_get_subject_name(cert), "CN", MBSTRING_ASC,
                                      (const unsigned char *)names[role], -1, -1, 0);
}

static bool add_extension(X509 *cert, X509 *issuer, int nid, const char *value)
{
    X509V3_CTX context;

    X509V3_set_ctx(&context, issuer, cert, NULL, NULL, 0);
    SW_CLEANUP(X509_EXTENSION_freep)
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    return extension && X509_add_ext(cert, extension, -1);
}

static bool add_names(X509 *cert, const struct sw_cert_order *order)
{
    SW_CLEANUP(GENERAL_NAMES_freep)
    GENERAL_NAMES *names = order->names_of
                               ? X509_get_ext_d2i(order->names_of, NID_subject_alt_name, NULL, NULL)
                               : NULL;

    if (!names)
        names = sw_must(GENERAL_NAMES_new());
    SW_EACH (text, order->names) {
        if (order->names_of && sw_cert_has_name((X509 *)order->names_of, *text))
            continue;

        GENERAL_NAME *name =
            a2i_GENERAL_NAME(NULL, NULL, NULL, is_address(*text) ? GEN_IPADD : GEN_DNS, *text, 0);
        if (!name || !sk_GENERAL_NAME_push(names, name))
            return false;
    }
    return sk_GENERAL_NAME_num(names) == 0 ||
           X509_add1_ext_i2d(cert, NID_subject_alt_name, names, 0, X509V3_ADD_DEFAULT) == 1;
}

static bool add_extensions(X509 *cert, const struct sw_cert_order *order)
{
    bool is_ca = order->role == SW_CERT_CA;
    X509 *issuer = order->issuer;

    return add_extension(cert, cert, NID_basic_constraints,
                         is_ca ? "critical,CA:TRUE" : "critical,CA:FALSE") &&
           add_extension(cert, cert, NID_key_usage,
                         is_ca ? "critical,keyCertSign" : "critical,digitalSignature") &&
           add_extension(cert, cert, NID_subject_key_identifier, "hash") &&
           (!issuer || !X509_get0_subject_key_id(issuer) ||
            add_extension(cert, issuer, NID_authority_key_identifier, "keyid")) &&
           (is_ca || add_extension(cert, cert, NID_ext_key_usage,
                                   order->role == SW_CERT_SERVER ? "serverAuth" : "clientAuth")) &&
           add_names(cert, order);
}

X509 *sw_cert_issue(const struct sw_cert_order *order)
{
    SW_AUTO_CERT X509 *cert = sw_must(X509_new());
    SW_CLEANUP(BN_freep) BIGNUM *serial = sw_must(BN_new());

    bool made =
        order->key && X509_set_version(cert, X509_VERSION_3) &&
        BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
        BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(cert)) &&
        ASN1_TIME_set(X509_getm_notBefore(cert), order->now - SW_BACKDATE_SECONDS) &&
        ASN1_TIME_set(X509_getm_notAfter(cert), order->expiry) &&
        X509_set_pubkey(cert, order->key) && set_subject(cert, order->role) &&
        X509_set_issuer_name(cert, X509_get_subject_name(order->issuer ? order->issuer : cert)) &&
        add_extensions(cert, order) &&
        X509_sign(cert, order->issuer ? order->issuer_key : order->key, EVP_sha256());
    return forget_errors(made) ? SW_TAKE(cert) : NULL;
}
