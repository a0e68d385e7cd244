#include "certs/files.h"

#include "certs/serving.h"
#include "certs/x509.h"
#include "shared/os/log.h"

#define MAX_FILE_BYTES SW_MIB

void sw_cert_files_done(struct sw_cert_files *files)
{
    sw_file_watch_done(&files->cert);
    sw_file_watch_done(&files->key);
    sw_file_watch_done(&files->client_ca);
}

/* Returns NULL with `err` set if the file could not be read. */
static const char *text_of(const struct sw_file_watch *file, struct sw_error *err)
{
    if (!sw_failed(&file->settled.err))
        return sw_buf_text(&file->settled.text);
    *err = file->settled.err;
    return NULL;
}

/* Returns at least one certificate, or NULL with `err` set. */
static sw_certs *certs_of(const struct sw_file_watch *file, struct sw_error *err)
{
    const char *pem = text_of(file, err);
    if (!pem)
        return NULL;

    bool damaged;
    SW_AUTO_CERTS sw_certs *certs = sw_certs_parse(pem, &damaged);
    if (damaged)
        sw_fail(err, "certificate %d in %s is damaged or cut short", sk_X509_num(certs) + 1,
                file->path);
    else if (sk_X509_num(certs) == 0)
        sw_fail(err, "%s holds no PEM certificate", file->path);
    else
        return SW_TAKE(certs);
    return NULL;
}

static bool use_pair(const struct sw_cert_files *files, struct sw_error *err)
{
    SW_AUTO_CERTS sw_certs *chain = certs_of(&files->cert, err);
    const char *key_pem = chain ? text_of(&files->key, err) : NULL;
    if (!key_pem)
        return false;

    SW_AUTO_KEY EVP_PKEY *key = sw_key_parse(key_pem);
    if (!key)
        return sw_fail(err, "%s holds no unencrypted PEM private key", files->key.path);
    if (!sw_cert_has_key(sk_X509_value(chain, 0), key))
        return sw_fail(err, "the key in %s does not belong to the certificate in %s",
                       files->key.path, files->cert.path);
    return sw_serve_certificate(files->tls, files->cert.settled.text.data, key_pem, err) ||
           sw_error_prefix(err, "%s", files->cert.path);
}

static bool use_client_ca(const struct sw_cert_files *files, struct sw_error *err)
{
    const struct sw_file_watch *file = &files->client_ca;
    SW_AUTO_CERTS sw_certs *certs = certs_of(file, err);

    return certs &&
           (sw_tls_set_client_ca(files->tls, SW_CLIENT_CA_GIVEN, file->settled.text.data, err) ||
            sw_error_prefix(err, "%s", file->path));
}

bool sw_cert_files_load_pair(struct sw_cert_files *files, const char *cert_path,
                             const char *key_path, struct sw_error *err)
{
    return sw_file_watch_open(&files->cert, cert_path, MAX_FILE_BYTES, err) &&
           sw_file_watch_open(&files->key, key_path, MAX_FILE_BYTES, err) && use_pair(files, err);
}

bool sw_cert_files_load_client_ca(struct sw_cert_files *files, const char *path,
                                  struct sw_error *err)
{
    return sw_file_watch_open(&files->client_ca, path, MAX_FILE_BYTES, err) &&
           use_client_ca(files, err);
}

void sw_cert_files_run(const struct sw_task *task, void *context)
{
    struct sw_cert_files *files = context;

    while (sw_task_wait(task, SW_FILE_WATCH_MS)) {
        bool cert_changed = sw_file_watch_poll(&files->cert);
        bool key_changed = sw_file_watch_poll(&files->key);
        struct sw_error err = {0};

        if ((cert_changed || key_changed) && !use_pair(files, &err))
            sw_log(SW_LOG_WARNING, "keeping the last good certificate: %s", err.message);
        if (!sw_file_watch_poll(&files->client_ca))
            continue;
        if (use_client_ca(files, &err))
            sw_log(SW_LOG_INFO, "reloaded %s", files->client_ca.path);
        else
            sw_log(SW_LOG_WARNING, "keeping the last good client CA: %s", err.message);
    }
}
