/* Races between instances, which a real API server cannot be made to show on demand. */
#include <curl/curl.h>

#include "shared/kube/lease.h"
#include "tests/support/peer.h"
#include "tests/support/testing.h"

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
    {"an absent Lease is created", .replies = {ABSENT, OURS}, .seconds = {0}, .leads = "y",
     .request = 1, .sent = "POST /apis/coordination.k8s.io/v1/namespaces/ns/leases "},
    {"unless another is first", .replies = {ABSENT, CONFLICT}, .seconds = {0}, .leads = "n",
     .request = 1, .sent = "\"holderIdentity\":\"me\""},
    {"a released one is taken at once", .replies = {LEASE("", "2001"), OURS}, .seconds = {0},
     .leads = "y", .request = 1, .sent = "\"resourceVersion\":\"7\""},
    {"a held one after 15 s, however old its time", .replies = {THEIRS, THEIRS, THEIRS, OURS},
     .seconds = {0, 14, 15}, .leads = "nny", .request = 3, .sent = "\"leaseTransitions\":1"},
    {"a renewal starts the wait again",
     .replies = {THEIRS, LEASE("other", "2002"), LEASE("other", "2002"), LEASE("other", "2002"),
                 OURS},
     .seconds = {0, 14, 28, 29}, .leads = "nnny", .request = 4, .sent = "PUT "},
    {"deleting it does not shorten the wait", .replies = {THEIRS, ABSENT, ABSENT, OURS},
     .seconds = {0, 2, 15}, .leads = "nny", .request = 3, .sent = "POST "},
    {"but ends a longer one",
     .replies = {REPLY(200, "{\"spec\":{\"holderIdentity\":\"x\",\"leaseDurationSeconds\":86400}}"),
                 ABSENT, ABSENT, OURS},
     .seconds = {0, 2, 17}, .leads = "nny", .request = 3, .sent = "POST "},
    {"a lost race is not a takeover", .replies = {THEIRS, THEIRS, CONFLICT}, .seconds = {0, 15},
     .leads = "nn", .request = 2, .sent = "PUT "},
    {"a holder that cannot renew leads for 10 s",
     .replies = {ABSENT, OURS, REPLY(500, ""), REPLY(500, "")}, .seconds = {0, 9, 10},
     .leads = "yyn", .request = 3, .sent = "GET "},
    {"a renewal adds 10 s", .replies = {ABSENT, OURS, OURS, OURS, REPLY(500, "")},
     .seconds = {0, 9, 18}, .leads = "yyy", .request = 3, .sent = "PUT "},
    {"a holder that finds another stops at once", .replies = {ABSENT, OURS, THEIRS},
     .seconds = {0, 2}, .leads = "yn", .request = 2, .sent = "GET "},
};

static void test_election(void **state)
{
    const struct election_row *row = *state;
    AUTO_PEER struct peer *peer = peer_start(row->replies);
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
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
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    SW_CLEANUP(sw_lease_done) struct sw_lease lease;

    lease_init(&lease, kube);
    now_ms = 0;
    sw_lease_try(&lease);
    now_ms = 10000;
    assert_false(sw_lease_is_held(&lease));
}

static void test_release_tries_again_after_a_conflict(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(OURS, CONFLICT, OURS, LEASE("", "2002")));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    SW_CLEANUP(sw_lease_done) struct sw_lease lease;

    lease_init(&lease, kube);
    sw_lease_release(&lease);
    assert_contains(peer_request(peer, 3), "\"holderIdentity\":\"\",\"leaseDurationSeconds\":1,");
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    ADD_ROWS(elections, test_election);
    ADD_TEST(test_a_pause_ends_the_lead_with_no_call);
    ADD_TEST(test_release_tries_again_after_a_conflict);
    return run_added();
}
