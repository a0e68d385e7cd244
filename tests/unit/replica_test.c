/* Races between replicas, which a real API server cannot be made to show on demand. */
#include <curl/curl.h>

#include "certs/store.h"
#include "shared/kube/kubeconfig.h"
#include "shared/kube/lease.h"
#include "shared/os/clock.h"
#include "tests/support/fixtures.h"
#include "tests/support/peer.h"

#define LEASE(holder, renewed) \
    REPLY(200, "{\"metadata\":{\"resourceVersion\":\"7\"},\"spec\":{\"holderIdentity\":\"" holder \
               "\",\"leaseDurationSeconds\":15,\"renewTime\":\"" renewed "\"}}")
#define OURS LEASE("me", "2001")
#define THEIRS LEASE("other", "2001")
#define ABSENT REPLY(404, "")
#define CONFLICT REPLY(409, "")

static int64_t now_ms;

static int64_t test_clock(void)
{
    return now_ms;
}

static struct sw_kube *kube_at(const struct peer *peer)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

    sw_buf_printf(&text,
                  "current-context: c\ncontexts: [{name: c, context: {cluster: k}}]\n"
                  "clusters: [{name: k, cluster: {server: '%s'}}]\n",
                  peer_url(peer));
    SW_AUTO_UNREF const struct sw_rest_config *config =
        sw_rest_config_find(write_file("config", text.data), NULL, &err);
    assert_string_equal(err.message, "");
    return sw_kube_new(config, &err);
}

static void lease_init(struct sw_lease *lease, struct sw_kube *kube)
{
    sw_lease_init(lease, kube, "ns/name");
    lease->clock_ms = test_clock;
    memcpy(lease->identity, "me", sizeof "me");
}

/* A try at each second that is listed, and whether we lead after it. */
static const struct election_row {
    const char *name;
    const char *replies[8];
    int seconds[5];
    const char *leads;
    size_t request;
    const char *sent;
} elections[] = {
    {"an absent Lease is created",
     {ABSENT, OURS},
     {0},
     "y",
     1,
     "POST /apis/coordination.k8s.io/v1/namespaces/ns/leases "},
    {"unless another is first", {ABSENT, CONFLICT}, {0}, "n", 1, "\"holderIdentity\":\"me\""},
    {"a released one is taken at once",
     {LEASE("", "2001"), OURS},
     {0},
     "y",
     1,
     "\"resourceVersion\":\"7\""},
    {"a held one after 15 s, however old its time",
     {THEIRS, THEIRS, THEIRS, OURS},
     {0, 14, 15},
     "nny",
     3,
     "\"leaseTransitions\":1"},
    {"a renewal starts the wait again",
     {THEIRS, LEASE("other", "2002"), LEASE("other", "2002"), LEASE("other", "2002"), OURS},
     {0, 14, 28, 29},
     "nnny",
     4,
     "PUT "},
    {"deleting it does not shorten the wait",
     {THEIRS, ABSENT, ABSENT, OURS},
     {0, 2, 15},
     "nny",
     3,
     "POST "},
    {"but ends a longer one",
     {REPLY(200, "{\"spec\":{\"holderIdentity\":\"x\",\"leaseDurationSeconds\":86400}}"), ABSENT,
      ABSENT, OURS},
     {0, 2, 17},
     "nny",
     3,
     "POST "},
    {"a lost race is no takeover", {THEIRS, THEIRS, CONFLICT}, {0, 15}, "nn", 2, "PUT "},
    {"a holder that cannot renew leads for 10 s",
     {ABSENT, OURS, REPLY(500, ""), REPLY(500, "")},
     {0, 9, 10},
     "yyn",
     3,
     "GET "},
    {"a renewal adds 10 s",
     {ABSENT, OURS, OURS, OURS, REPLY(500, "")},
     {0, 9, 18},
     "yyy",
     3,
     "PUT "},
    {"a holder that finds another stops at once", {ABSENT, OURS, THEIRS}, {0, 2}, "yn", 2, "GET "},
};

static void test_election(void **state)
{
    const struct election_row *row = *state;
    AUTO_PEER struct peer *peer = peer_start(row->replies);
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_at(peer);
    SW_CLEANUP(sw_lease_done) struct sw_lease lease;

    lease_init(&lease, kube);
    for (size_t i = 0; row->leads[i]; i++) {
        now_ms = INT64_C(1000) * (1 + row->seconds[i]);
        sw_lease_try(&lease);
        assert_int_equal(sw_lease_is_held(&lease), row->leads[i] == 'y');
    }
    assert_contains(peer_request(peer, row->request), row->sent);
}

static void test_a_pause_ends_the_lead_with_no_call(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(ABSENT, OURS));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_at(peer);
    SW_CLEANUP(sw_lease_done) struct sw_lease lease;

    lease_init(&lease, kube);
    now_ms = 0;
    sw_lease_try(&lease);
    now_ms = 10000;
    assert_false(sw_lease_is_held(&lease));
}

static void test_a_late_write_is_not_sent(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(200, "")));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_at(peer);
    SW_AUTO_RESPONSE struct sw_response response = {0};
    struct sw_error err = {0};

    assert_false(sw_kube_call(kube,
                              &(struct sw_call){.path = "/late", .deadline_ms = sw_monotonic_ms()},
                              &response, &err));
    assert_true(sw_kube_call(kube, &(struct sw_call){.path = "/in-time"}, &response, &err));
    assert_contains(peer_request(peer, 0), "/in-time");
}

static void test_release_tries_again_after_a_conflict(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(OURS, CONFLICT, OURS, LEASE("", "2002")));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_at(peer);
    SW_CLEANUP(sw_lease_done) struct sw_lease lease;

    lease_init(&lease, kube);
    sw_lease_release(&lease);
    assert_contains(peer_request(peer, 3), "\"holderIdentity\":\"\",\"leaseDurationSeconds\":1,");
}

static void test_the_loser_of_a_race_takes_the_winners_ca(void **state)
{
    const sw_texts names = {(const char *[]){"localhost"}, 1};
    SW_AUTO_SECRET struct sw_secret empty = {0}, winners = {0}, ours = {0};
    SW_AUTO_BUF struct sw_buf filled = {0};
    struct sw_error err = {0};

    assert_true(sw_renew(&(struct sw_renewal){&empty, &empty, names, sw_now()}, &winners, &err));
    sw_buf_add(&filled, REPLY(200, "{\"data\":{"));
    for (enum sw_secret_key key = 0; key < SW_SECRET_KEY_COUNT; key++) {
        sw_buf_printf(&filled, "\"%s\":\"", sw_secret_keys[key]);
        sw_buf_add_base64(&filled, sw_secret_pem(&winners, key));
        sw_buf_add(&filled, key + 1 < SW_SECRET_KEY_COUNT ? "\"," : "\"}}");
    }

    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(
        REPLY(200, "{\"metadata\":{\"resourceVersion\":\"7\"},\"data\":{\"extra\":\"eA==\"}}"),
        CONFLICT, filled.data));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_at(peer);
    sw_store_secret(&(struct sw_object_editor){kube, "/api/v1", "secrets", "ns/tls"}, &names,
                    &ours);
    assert_contains(peer_request(peer, 1), "PUT /api/v1/namespaces/ns/secrets/tls ");
    assert_contains(peer_request(peer, 1),
                    "\"resourceVersion\":\"7\"},\"data\":{\"extra\":\"eA==\",");
    assert_true(sw_secret_equal(&ours, &winners));
}

int main(void)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return 1;
    ADD_ROWS(elections, test_election);
    ADD_TEST(test_a_pause_ends_the_lead_with_no_call);
    ADD_TEST(test_a_late_write_is_not_sent);
    ADD_TEST(test_release_tries_again_after_a_conflict);
    ADD_TEST(test_the_loser_of_a_race_takes_the_winners_ca);
    return run_added();
}
