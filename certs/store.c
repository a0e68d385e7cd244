#include "certs/store.h"

#include "shared/os/clock.h"
#include "shared/os/log.h"

#define PERMISSIONS "get and update on it"

enum {
    TRIES = 3,              /* after a 409, the next read shows what the winner wrote */
    LONGEST_PLAIN_WORD = 40 /* in an error; a line of PEM has 64 */
};

/* What is not base64 reads as empty, and so is replaced. */
static void read_pem(const struct sw_json *object, const char *key, struct sw_buf *out)
{
    if (!sw_buf_add_from_base64(out, sw_json_text(object, key)))
        sw_buf_truncate(out, 0);
}

static void set_pem(struct json_object *object, const char *key, const struct sw_buf *pem)
{
    SW_AUTO_BUF struct sw_buf base64 = {0};

    sw_buf_add_base64(&base64, sw_buf_text(pem));
    sw_json_set_text(object, key, base64.data);
}

/* An admission policy may quote the Secret that it refuses, so this cuts off any long base64. */
static void cut_before_keys(struct sw_error *err)
{
    for (char *at = err->message; *at; at++)
        if (strspn(at, SW_LETTERS_AND_DIGITS "+/") > LONGEST_PLAIN_WORD)
            memcpy(at, "...", sizeof "...");
}

static bool write_secret(struct sw_object_editor *editor, const struct sw_secret *stored,
                         const struct sw_secret *next, struct sw_error *err)
{
    struct json_object *data = sw_json_ensure_object(editor->json, "data");
    SW_AUTO_BUF struct sw_buf changed = {0};

    for (enum sw_secret_key key = 0; key < SW_SECRET_KEY_COUNT; key++) {
        if (sw_streq(sw_secret_pem(stored, key), sw_secret_pem(next, key)))
            continue;
        set_pem(data, sw_secret_keys[key], &next->pem[key]);
        sw_buf_separate(&changed, ", ");
        sw_buf_add(&changed, sw_secret_keys[key]);
    }
    if (!sw_editor_write(editor, err))
        return false;
    sw_log(SW_LOG_INFO, "wrote %s to the Secret %s", changed.data, editor->key);
    return true;
}

static void try_secret(struct sw_object_editor *editor, const sw_texts *names,
                       struct sw_secret *last_good, struct sw_error *err)
{
    SW_AUTO_SECRET struct sw_secret stored = {0};
    SW_AUTO_SECRET struct sw_secret next = {0};

    if (!sw_editor_read(editor, err))
        return;
    if (!editor->json) {
        sw_fail(err, "there is no Secret %s; create it, with no data", editor->key);
        return;
    }

    const struct sw_json root = sw_json_root(editor->json, err);
    for (enum sw_secret_key key = 0; key < SW_SECRET_KEY_COUNT; key++)
        read_pem(SW_JSON_AT(&root, "data"), sw_secret_keys[key], &stored.pem[key]);
    if (!sw_failed(err) &&
        sw_renew(&(struct sw_renewal){&stored, last_good, *names, sw_now()}, &next, err) &&
        (sw_secret_equal(&stored, &next) || write_secret(editor, &stored, &next, err)))
        sw_secret_copy(last_good, &next);
    else if (!sw_secret_can_serve(last_good, sw_now()) && sw_secret_can_serve(&stored, sw_now()))
        sw_secret_copy(last_good, &stored); /* it is due for renewal, but better than none */
}

void sw_store_secret(struct sw_object_editor *editor, const sw_texts *names,
                     struct sw_secret *last_good)
{
    struct sw_error err;

    for (int tries = 0; tries < TRIES; tries++) {
        err = (struct sw_error){0};
        try_secret(editor, names, last_good, &err);
        if (editor->status != SW_HTTP_CONFLICT)
            break;
    }
    cut_before_keys(&err);
    sw_editor_report(editor, &err, PERMISSIONS);
    sw_editor_done(editor);
}

/* Returns whether any webhook was changed. */
static bool reconcile_webhooks(struct json_object *configuration, const struct sw_secret *secret,
                               const char *still_needed, struct sw_error *err)
{
    const struct sw_json root = sw_json_root(configuration, err);
    bool changed = false;

    SW_JSON_ITEMS (webhook, SW_JSON_AT(&root, "webhooks")) {
        const struct sw_json client = sw_json_get(&webhook, "clientConfig");
        SW_AUTO_BUF struct sw_buf bundle = {0};
        SW_AUTO_BUF struct sw_buf reconciled = {0};

        read_pem(&client, "caBundle", &bundle);
        if (sw_json_is(&client, json_type_object) &&
            sw_bundle_reconcile(sw_buf_text(&bundle), secret, still_needed, sw_now(),
                                &reconciled)) {
            set_pem(client.value, "caBundle", &reconciled);
            changed = true;
        }
    }
    return changed;
}

bool sw_store_bundles(struct sw_object_editor *editor, const struct sw_secret *secret,
                      const char *still_needed)
{
    struct sw_error err;
    bool was_wrong = false;
    for (int tries = 0; tries < TRIES; tries++) {
        err = (struct sw_error){0};
        if (!sw_editor_read(editor, &err) ||
            !reconcile_webhooks(editor->json, secret, still_needed, &err))
            break;
        was_wrong = true;
        if (sw_editor_write(editor, &err))
            sw_log_limited(SW_LOG_INFO, editor->plural, "set caBundle in %s %s", editor->plural,
                           editor->key);
        if (editor->status != SW_HTTP_CONFLICT)
            break;
    }
    sw_editor_report(editor, &err, PERMISSIONS);
    sw_editor_done(editor);
    return !was_wrong && !sw_failed(&err);
}
