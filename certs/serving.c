#include "certs/serving.h"

#include "certs/x509.h"
#include "shared/http/metrics.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"

static const struct sw_metric expiry_timestamp = {
    "sliceward_certificate_expiry_timestamp_seconds",
    SW_GAUGE,
    "When the certificate in use expires.",
    SW_TEXTS("certificate"),
};

bool sw_serve_certificate(struct sw_tls *tls, const char *chain_pem, const char *key_pem,
                          struct sw_error *err)
{
    SW_AUTO_CERTS sw_certs *chain = sw_certs_parse(chain_pem, NULL);

    if (sk_X509_num(chain) == 0)
        return sw_fail(err, "there is no certificate to serve");
    if (!sw_tls_set_certificate(tls, chain_pem, key_pem, err))
        return false;

    int64_t expiry = sw_cert_expiry(sk_X509_value(chain, 0));
    bool expired = expiry < sw_now();
    sw_log(expired ? SW_LOG_WARNING : SW_LOG_INFO, "serving a certificate that %s at %s",
           expired ? "has expired" : "expires", sw_time_format(expiry).text);
    sw_metric_set(&expiry_timestamp, SW_TEXTS("serving"), (double)expiry);
    return true;
}

bool sw_serve_self_signed(struct sw_tls *tls, struct sw_error *err)
{
    const char *names[] = {"localhost", "127.0.0.1", "::1"};
    SW_AUTO_KEY EVP_PKEY *key = sw_key_new();
    SW_AUTO_CERT X509 *cert = sw_cert_issue(&(struct sw_cert_order){
        .role = SW_CERT_SERVER,
        .key = key,
        .now = sw_now(),
        .expiry = sw_now() + 365 * SW_DAY,
        .names = {names, SW_COUNT(names)},
    });
    SW_AUTO_BUF struct sw_buf cert_pem = {0};
    SW_AUTO_BUF struct sw_buf key_pem = {0};

    if (!cert)
        return sw_fail(err, "OpenSSL could not make a certificate; give --tls-cert and --tls-key");
    sw_cert_add_pem(&cert_pem, cert);
    sw_key_add_pem(&key_pem, key);
    return sw_serve_certificate(tls, cert_pem.data, key_pem.data, err);
}

void sw_record_ca_expiry(int64_t expiry)
{
    sw_metric_set(&expiry_timestamp, SW_TEXTS("ca"), (double)expiry);
}
