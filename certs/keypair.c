#include "certs/keypair.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include "shared/base/alloc.h"
#include "shared/base/clock.h"
#include "shared/base/log.h"

SW_DEFINE_CLEANUP(BIO *, BIO_free)
SW_DEFINE_CLEANUP(X509 *, X509_free)
SW_DEFINE_CLEANUP(X509_EXTENSION *, X509_EXTENSION_free)
SW_DEFINE_CLEANUP(EVP_PKEY *, EVP_PKEY_free)

void sw_keypair_done(struct sw_keypair *pair)
{
    if (pair->key_pem.data)
        OPENSSL_cleanse(pair->key_pem.data, pair->key_pem.length);
    sw_buf_done(&pair->key_pem);
    sw_buf_done(&pair->cert_pem);
}

bool sw_keypair_load(struct sw_keypair *pair, const char *cert_path, const char *key_path,
                     struct sw_error *err)
{
    if (!sw_buf_read_file(&pair->cert_pem, cert_path, SW_MIB, err) ||
        !sw_buf_read_file(&pair->key_pem, key_path, SW_MIB, err))
        return false;

    SW_CLEANUP(BIO_freep)
    BIO *cert_text = sw_must(BIO_new_mem_buf(sw_buf_text(&pair->cert_pem), -1));
    SW_CLEANUP(BIO_freep) BIO *key_text = sw_must(BIO_new_mem_buf(sw_buf_text(&pair->key_pem), -1));
    SW_CLEANUP(X509_freep) X509 *cert = PEM_read_bio_X509(cert_text, NULL, NULL, NULL);
    /* The empty passphrase keeps OpenSSL from asking for one at the terminal. */
    SW_CLEANUP(EVP_PKEY_freep) EVP_PKEY *key = PEM_read_bio_PrivateKey(key_text, NULL, NULL, "");

    if (!cert)
        return sw_fail(err, "%s holds no PEM certificate", cert_path);
    if (!key)
        return sw_fail(err, "%s holds no unencrypted PEM private key", key_path);
    if (X509_check_private_key(cert, key) != 1)
        return sw_fail(err, "the key in %s does not belong to the certificate in %s", key_path,
                       cert_path);
    if (X509_cmp_current_time(X509_get0_notAfter(cert)) < 0)
        sw_log(SW_LOG_WARNING, "the certificate in %s has expired", cert_path);
    return true;
}

static bool add_extension(X509 *cert, int nid, const char *value)
{
    SW_CLEANUP(X509_EXTENSION_freep)
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, nid, value);

    return extension && X509_add_ext(cert, extension, -1);
}

static void take_text(BIO *bio, struct sw_buf *out)
{
    char *text = NULL;
    long length = BIO_get_mem_data(bio, &text);

    sw_buf_append(out, text, (size_t)length);
}

bool sw_keypair_make_for_localhost(struct sw_keypair *pair, struct sw_error *err)
{
    SW_CLEANUP(EVP_PKEY_freep) EVP_PKEY *key = EVP_EC_gen("P-256");
    SW_CLEANUP(X509_freep) X509 *cert = sw_must(X509_new());
    SW_CLEANUP(BIO_freep) BIO *cert_text = sw_must(BIO_new(BIO_s_mem()));
    SW_CLEANUP(BIO_freep) BIO *key_text = sw_must(BIO_new(BIO_s_secmem()));
    X509_NAME *name = X509_get_subject_name(cert);
    uint64_t serial = 0;

    bool made = key && RAND_bytes((unsigned char *)&serial, sizeof serial) == 1 &&
                X509_set_version(cert, X509_VERSION_3) &&
                ASN1_INTEGER_set_uint64(X509_get_serialNumber(cert), serial) &&
                X509_gmtime_adj(X509_getm_notBefore(cert), -SW_HOUR) &&
                X509_gmtime_adj(X509_getm_notAfter(cert), 365 * SW_DAY) &&
                X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                           (const unsigned char *)"sliceward", -1, -1, 0) &&
                X509_set_issuer_name(cert, name) && X509_set_pubkey(cert, key) &&
                add_extension(cert, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1,IP:::1") &&
                add_extension(cert, NID_ext_key_usage, "serverAuth") &&
                X509_sign(cert, key, EVP_sha256()) && PEM_write_bio_X509(cert_text, cert) &&
                PEM_write_bio_PrivateKey(key_text, key, NULL, NULL, 0, NULL, NULL);
    if (!made)
        return sw_fail(err, "OpenSSL could not make a certificate; give --tls-cert and --tls-key");
    take_text(cert_text, &pair->cert_pem);
    take_text(key_text, &pair->key_pem);
    return true;
}
