#include "shared/kube/lease.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "shared/os/clock.h"
#include "shared/os/log.h"

#define PERMISSIONS "create on leases, and get and update on this one"

enum {
    DURATION_SECONDS = 15,
    LEAD_MS = 10000,
    RETRY_MS = 2000,
    LONG_AGO_MS = -1,  /* not 0, which to a call means no deadline */
    RELEASE_TRIES = 2, /* a renewal that was given up on may land between our read and our write */
};

/* The Lease's spec. Its text is borrowed from the editor's JSON. */
struct record {
    const char *holder, *renewed;
    int64_t duration_seconds, transitions;
};

void sw_lease_init(struct sw_lease *lease, struct sw_kube *kube, const char *key)
{
    char host[HOST_NAME_MAX + 1] = "";
    uint64_t suffix;

    *lease = (struct sw_lease){
        .leads_until_ms = key ? LONG_AGO_MS : INT64_MAX,
        .clock_ms = sw_monotonic_ms,
        .editor = {kube, "/apis/coordination.k8s.io/v1", "leases", .key = key},
    };
    gethostname(host, sizeof host - 1);
    if (getrandom(&suffix, sizeof suffix, 0) < 0)
        suffix = (uint64_t)sw_monotonic_ms() << 32 | (uint64_t)getpid();
    snprintf(lease->identity, sizeof lease->identity, "%s_%016" PRIx64, host, suffix);
}

void sw_lease_done(struct sw_lease *lease)
{
    sw_editor_done(&lease->editor);
}

int64_t sw_lease_deadline_ms(const struct sw_lease *lease)
{
    return atomic_load(&lease->leads_until_ms);
}

bool sw_lease_is_held(const struct sw_lease *lease)
{
    return lease->clock_ms() < sw_lease_deadline_ms(lease);
}

static bool read_record(struct sw_lease *lease, struct record *record, struct sw_error *err)
{
    if (!sw_editor_read(&lease->editor, err))
        return false;

    const struct sw_json root = sw_json_root(lease->editor.json, err);
    const struct sw_json spec = sw_json_get(&root, "spec");
    *record = (struct record){
        .holder = sw_json_text(&spec, "holderIdentity"),
        .renewed = sw_json_text(&spec, "renewTime"),
        .duration_seconds = sw_json_count_or(&spec, "leaseDurationSeconds", DURATION_SECONDS),
        .transitions = sw_json_count_or(&spec, "leaseTransitions", 0),
    };
    return !sw_failed(err) || sw_error_prefix(err, "the Lease %s", lease->editor.key);
}

/* The API server takes exactly six decimals. */
static void set_to_now(struct json_object *spec, const char *key)
{
    struct timespec now;
    char text[48];

    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(text, sizeof text, "%.19s.%06ldZ", sw_time_format(now.tv_sec).text,
             now.tv_nsec / 1000);
    sw_json_set_text(spec, key, text);
}

/* Returns the spec, in a new Lease if there is none. */
static struct json_object *set_holder(struct sw_object_editor *editor, const char *holder,
                                      int64_t seconds)
{
    if (!editor->json)
        editor->json =
            sw_json_new_resource("coordination.k8s.io/v1", "Lease", strchr(editor->key, '/') + 1);

    struct json_object *spec = sw_json_ensure_object(editor->json, "spec");
    sw_json_set_text(spec, "holderIdentity", holder);
    sw_json_set_int(spec, "leaseDurationSeconds", seconds);
    set_to_now(spec, "renewTime");
    return spec;
}

/* A Lease that was deleted is not free at once: its holder may not know yet. */
static void observe(struct sw_lease *lease, const struct record *record, bool is_ours)
{
    uint64_t seen = sw_hash(record->holder) * 31 + sw_hash(record->renewed);

    if (!lease->editor.json)
        lease->free_from_ms =
            SW_MIN(lease->free_from_ms, lease->clock_ms() + INT64_C(1000) * DURATION_SECONDS);
    if (!lease->editor.json || seen == lease->seen)
        return;
    lease->seen = seen;
    lease->free_from_ms = sw_is_set(record->holder) && !is_ours
                              ? lease->clock_ms() + record->duration_seconds * 1000
                              : 0;
}

static void take(struct sw_lease *lease, struct sw_error *err)
{
    struct record record;
    if (!read_record(lease, &record, err))
        return;

    bool is_ours = sw_streq(record.holder, lease->identity);
    bool existed = lease->editor.json != NULL;
    observe(lease, &record, is_ours);
    if (existed && !is_ours)
        atomic_store(&lease->leads_until_ms, LONG_AGO_MS);

    int64_t sent_ms = lease->clock_ms();
    if (sent_ms < lease->free_from_ms)
        return;

    struct json_object *spec = set_holder(&lease->editor, lease->identity, DURATION_SECONDS);
    if (!is_ours) {
        set_to_now(spec, "acquireTime");
        sw_json_set_int(spec, "leaseTransitions",
                        existed ? (record.transitions + 1) % INT32_MAX : 0);
    }
    if (sw_editor_write(&lease->editor, err)) {
        lease->free_from_ms = 0;
        atomic_store(&lease->leads_until_ms, sent_ms + LEAD_MS);
    }
}

static void log_change(struct sw_lease *lease)
{
    bool leads = sw_lease_is_held(lease);

    if (leads && !lease->was_leading)
        sw_log(SW_LOG_INFO, "leading, as %s in the Lease %s", lease->identity, lease->editor.key);
    if (!leads && lease->was_leading)
        sw_log(SW_LOG_WARNING, "no longer leading: the Lease %s was taken, or not renewed in time",
               lease->editor.key);
    lease->was_leading = leads;
}

int64_t sw_lease_try(struct sw_lease *lease)
{
    struct sw_error err = {0};

    take(lease, &err);
    sw_editor_report(&lease->editor, &err, PERMISSIONS);
    log_change(lease);

    int64_t left_ms = lease->free_from_ms - lease->clock_ms();
    return left_ms > 0 ? SW_MIN(left_ms, RETRY_MS) : RETRY_MS;
}

void sw_lease_release(struct sw_lease *lease)
{
    struct sw_error err = {0};
    struct record record;

    atomic_store(&lease->leads_until_ms, LONG_AGO_MS);
    for (int tries = 0; tries < RELEASE_TRIES; tries++) {
        err = (struct sw_error){0};
        if (!read_record(lease, &record, &err) || !sw_streq(record.holder, lease->identity))
            break;
        set_holder(&lease->editor, "", 1);
        if (sw_editor_write(&lease->editor, &err))
            sw_log(SW_LOG_INFO, "released the Lease %s", lease->editor.key);
        if (lease->editor.status != SW_HTTP_CONFLICT)
            break;
    }
    sw_editor_report(&lease->editor, &err, PERMISSIONS);
}

void sw_lease_run(const struct sw_task *task, void *context)
{
    struct sw_lease *lease = context;

    lease->editor.task = task;
    while (sw_task_wait(task, sw_lease_try(lease))) {
    }
    lease->editor.task = NULL;
    sw_lease_release(lease);
}
