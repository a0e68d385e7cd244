#include <curl/curl.h>
#include <inttypes.h>
#include <poll.h>

#include "shared/telemetry/collector.h"
#include "tests/support/fixtures.h"
#include "tests/support/peer.h"

#define MATRIX(series) \
    REPLY(200, \
          "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[" series "]}}")
#define NOTHING MATRIX("")
#define FOUR(reply) reply, reply, reply, reply
#define GPU_NODE(count) NODE("node", GFD("NVIDIA-L4", count, 1, "none"), "nvidia.com/gpu: " #count)

/* Prometheus answers for the last two hours, and refuses all that follows. */
static const struct row {
    const char *name, *objects;
    bool is_partial;
} rows[] = {
    {"a large cluster gets its newest hours first", .objects = GPU_NODE(800), .is_partial = true},
    {"a small one waits for its window", .objects = GPU_NODE(8)},
};

static const struct sw_history *wait_for_failure(struct sw_shared_ref *ref)
{
    for (;; poll(NULL, 0, 1)) {
        SW_AUTO_UNREF const struct sw_history *history = sw_shared_ref_get(ref);

        if (history && sw_is_set(history->problem))
            return SW_TAKE(history);
    }
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *series = sw_arena_printf(
        &arena, MATRIX("{\"metric\":{\"Hostname\":\"node\"},\"values\":[[%" PRId64 ",\"30\"]]}"),
        sw_now() - SW_STEP_SECONDS);
    const char *refusal = REPLY(403, "");
    AUTO_PEER struct peer *peer =
        peer_start(SW_TEXTS(NOTHING, NOTHING,                     /* which cluster's series */
                            series, FOUR(NOTHING), FOUR(NOTHING), /* the last hour */
                            FOUR(NOTHING),                        /* the hour before it */
                            FOUR(refusal), FOUR(refusal)));
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, row->objects);
    SW_CLEANUP(sw_shared_ref_done) struct sw_shared_ref ref = {.lock = PTHREAD_MUTEX_INITIALIZER};
    struct sw_collector collector = {peer_url(peer), cache, &ref};
    struct sw_task *task = sw_task_start("collector", sw_collector_run, &collector);
    SW_AUTO_UNREF const struct sw_history *history = wait_for_failure(&ref);

    sw_task_stop(task);
    assert_int_equal(history->is_partial, row->is_partial);
    assert_int_equal(history->series.count, row->is_partial ? 1 : 0);
    assert_true(history->awaited_until > sw_now());
    if (row->is_partial)
        assert_int_equal(history->last_step - history->first_step + 1,
                         SW_PARTIAL_HOURS * SW_STEPS_PER_HOUR);
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    ADD_ROWS(rows, test_row);
    return run_added();
}
