#include "certs/cert_rotator.h"

#include "certs/serving.h"
#include "certs/store.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"

#define ADMISSION_GROUP "/apis/admissionregistration.k8s.io/v1"

enum {
    POLL_MS = 2000,    /* a watch would need permission to list Secrets */
    SETTLE_ROUNDS = 2, /* for every API server to have read a new caBundle */
};

struct state {
    const struct sw_cert_rotator *rotator;
    struct sw_object_editor secret, webhooks[2];

    struct sw_secret latest; /* the last good one that was read */
    struct sw_secret served; /* the one whose certificate is in service */
    size_t settled_rounds; /* rounds in a row, since `latest` changed, with every caBundle right */

    struct sw_buf former_cas; /* `ca.crt` before it last changed */
    struct sw_buf client_cas; /* the CAs whose clients are trusted now */
};

static void read_secret(struct state *state)
{
    SW_AUTO_BUF struct sw_buf cas = {0};

    sw_buf_add(&cas, sw_secret_pem(&state->latest, SW_CA_CRT));
    sw_store_secret(&state->secret, &state->rotator->names, &state->latest);
    if (!sw_streq(cas.data, sw_secret_pem(&state->latest, SW_CA_CRT))) {
        sw_buf_set(&state->former_cas, cas.data);
        state->settled_rounds = 0;
    }
}

/* A scheduler's mounted copy of the Secret lags behind, so clients of a CA that has left the Secret
 * are still trusted during the grace period. */
static bool trust_clients(struct state *state, int64_t now, struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf cas = {0};

    sw_buf_add(&cas, sw_secret_pem(&state->latest, SW_CA_CRT));
    if (sw_secret_is_in_grace(&state->latest, now))
        sw_buf_add(&cas, sw_buf_text(&state->former_cas));
    if (sw_streq(cas.data, sw_buf_text(&state->client_cas)))
        return true;
    if (!sw_tls_set_client_ca(state->rotator->tls, SW_CLIENT_CA_OWN, cas.data, err))
        return false;
    sw_buf_set(&state->client_cas, cas.data);
    return true;
}

static void reconcile_bundles(struct state *state, int64_t now)
{
    bool is_lost =
        !sw_secret_is_trusted_by(&state->served, sw_secret_pem(&state->latest, SW_CA_CRT), now);
    bool were_right = true;

    for (size_t i = 0; state->rotator->webhook_config && i < SW_COUNT(state->webhooks); i++)
        were_right &= sw_store_bundles(&state->webhooks[i], &state->latest,
                                       is_lost ? sw_secret_pem(&state->served, SW_CA_CRT) : "");
    state->settled_rounds = were_right ? state->settled_rounds + 1 : 0;
}

/* Replace a working certificate only with one that the API server is sure to accept. */
static bool may_switch(const struct state *state, int64_t now)
{
    const char *known_cas = sw_secret_pem(&state->served, SW_CA_CRT);

    return state->settled_rounds >= SETTLE_ROUNDS ||
           sw_secret_is_trusted_by(&state->latest, known_cas, now) ||
           !sw_secret_is_trusted_by(&state->served, known_cas, now);
}

static bool serve_latest(struct state *state, int64_t now, struct sw_error *err)
{
    const char *chain = sw_secret_pem(&state->latest, SW_TLS_CRT);

    if (sw_secret_equal(&state->latest, &state->served) || !may_switch(state, now))
        return true;
    if (!sw_streq(chain, sw_secret_pem(&state->served, SW_TLS_CRT)) &&
        !sw_serve_certificate(state->rotator->tls, chain, sw_secret_pem(&state->latest, SW_TLS_KEY),
                              err))
        return false;
    sw_secret_copy(&state->served, &state->latest);
    sw_record_ca_expiry(sw_secret_ca_expiry(&state->served));
    return true;
}

static void reconcile(struct state *state)
{
    struct sw_error err = {0};

    read_secret(state);
    if (!sw_is_set(sw_secret_pem(&state->latest, SW_CA_CRT)))
        return;

    int64_t now = sw_now();
    reconcile_bundles(state, now);
    if ((state->rotator->trusts_clients && !trust_clients(state, now, &err)) ||
        !serve_latest(state, now, &err))
        sw_log_limited(SW_LOG_ERROR, "certificates", "the Secret %s: %s", state->rotator->secret,
                       err.message);
}

void sw_cert_rotator_run(const struct sw_task *task, void *context)
{
    const struct sw_cert_rotator *rotator = context;
    struct state state = {
        .rotator = rotator,
        .secret = {rotator->kube, "/api/v1", "secrets", rotator->secret, .task = task},
        .webhooks = {{rotator->kube, ADMISSION_GROUP, "validatingwebhookconfigurations",
                      rotator->webhook_config, .task = task},
                     {rotator->kube, ADMISSION_GROUP, "mutatingwebhookconfigurations",
                      rotator->webhook_config, .task = task}},
    };

    do
        reconcile(&state);
    while (sw_task_wait(task, POLL_MS));

    sw_secret_done(&state.latest);
    sw_secret_done(&state.served);
    sw_buf_done(&state.former_cas);
    sw_buf_done(&state.client_cas);
}
