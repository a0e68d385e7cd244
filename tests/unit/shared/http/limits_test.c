/* The bounds on waiting jobs and on late calls. */
#include <curl/curl.h>

#include "shared/http/workers.h"
#include "shared/os/clock.h"
#include "tests/support/peer.h"
#include "tests/support/testing.h"

static void do_nothing(struct sw_job *job)
{
}

static void the_queue_for_workers_has_an_end(void **state)
{
    static struct sw_job jobs[300];
    struct sw_workers *workers = sw_workers_start(0);
    size_t taken = 0;

    for (size_t i = 0; i < SW_COUNT(jobs); i++) {
        jobs[i].run = do_nothing;
        taken += sw_workers_submit(workers, &jobs[i]);
    }
    sw_workers_finish(workers);
    sw_workers_free(workers);
    assert_int_equal(taken, 256);
}

static void test_a_late_write_is_not_sent(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(200, "")));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    SW_AUTO_RESPONSE struct sw_response response = {0};
    struct sw_error err = {0};

    assert_false(sw_kube_call(kube,
                              &(struct sw_call){.path = "/late", .deadline_ms = sw_monotonic_ms()},
                              &response, &err));
    assert_true(sw_kube_call(kube, &(struct sw_call){.path = "/in-time"}, &response, &err));
    assert_contains(peer_request(peer, 0), "/in-time");
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    ADD_TEST(the_queue_for_workers_has_an_end);
    ADD_TEST(test_a_late_write_is_not_sent);
    return run_added();
}
