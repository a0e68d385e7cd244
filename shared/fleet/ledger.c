#include "shared/fleet/ledger.h"

#include <pthread.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/model/quantity.h"

/* From mutation to validation, with other webhooks between. */
enum {
    PROMISE_SECONDS = 5
};

struct entry {
    const struct sw_pod *pod;
    int64_t replicas, expires;
    bool placed;
    bool promised; /* by steering, to a pod that has no name or uid yet */
    struct entry *next;
};

/* A list will do: it holds at most the caps' worth of entries, each for a few seconds. */
struct sw_ledger {
    pthread_mutex_t lock;
    struct entry *entries;
};

struct sw_ledger *sw_ledger_new(void)
{
    struct sw_ledger *ledger = sw_calloc(1, sizeof *ledger);

    pthread_mutex_init(&ledger->lock, NULL);
    return ledger;
}

/* Drops the entries that have expired by `now`, and that of `pod` if it is given. */
static void prune(struct sw_ledger *ledger, const struct sw_meta *pod, int64_t now)
{
    for (struct entry **link = &ledger->entries; *link;) {
        struct entry *entry = *link;

        if (entry->expires <= now ||
            (pod && !entry->promised && sw_is_same_object(&entry->pod->meta, pod))) {
            *link = entry->next;
            sw_unref(entry->pod);
            free(entry);
        } else {
            link = &entry->next;
        }
    }
}

void sw_ledger_free(struct sw_ledger *ledger)
{
    prune(ledger, NULL, INT64_MAX);
    pthread_mutex_destroy(&ledger->lock);
    free(ledger);
}

void sw_ledger_lock(struct sw_ledger *ledger)
{
    pthread_mutex_lock(&ledger->lock);
}

void sw_ledger_unlock(struct sw_ledger *ledger)
{
    pthread_mutex_unlock(&ledger->lock);
}

/* Mirrors what sw_case_open() counts: every pod at admission, but only placed ones later. */
static bool is_pending(const struct entry *entry, const struct sw_case *c)
{
    const struct sw_meta *meta = &entry->pod->meta;
    const struct sw_pod *seen = sw_cluster_get(c->cluster, SW_KIND_POD, meta->key);

    if (entry->promised)
        return c->stage == SW_STAGE_ADMISSION && sw_equal(meta->namespace, c->pod->meta.namespace);
    if (!sw_equal(meta->namespace, c->pod->meta.namespace) || sw_equal(meta->key, c->pod->meta.key))
        return false;
    if (seen && !sw_is_same_object(&seen->meta, meta))
        seen = NULL;
    return c->stage == SW_STAGE_ADMISSION ? !seen : entry->placed && !(seen && *seen->node_name);
}

int64_t sw_ledger_pending(struct sw_ledger *ledger, const struct sw_case *c)
{
    int64_t replicas = 0;

    prune(ledger, NULL, c->now);
    for (const struct entry *entry = ledger->entries; entry; entry = entry->next)
        if (is_pending(entry, c))
            replicas = sw_quantity_add(replicas, entry->replicas);
    return replicas;
}

static void add(struct sw_ledger *ledger, const struct sw_case *c, struct entry fields)
{
    struct entry *entry = sw_calloc(1, sizeof *entry);

    *entry = fields;
    entry->pod = sw_ref(c->pod);
    entry->next = ledger->entries;
    ledger->entries = entry;
}

void sw_ledger_reserve(struct sw_ledger *ledger, const struct sw_case *c, int64_t replicas)
{
    bool placed = c->stage == SW_STAGE_PLACEMENT || *c->pod->node_name;

    prune(ledger, &c->pod->meta, c->now);
    if (replicas > 0)
        add(ledger, c,
            (struct entry){
                .replicas = replicas, .expires = c->now + SW_LEDGER_SECONDS, .placed = placed});
}

void sw_ledger_promise(struct sw_ledger *ledger, const struct sw_case *c, int64_t replicas)
{
    add(ledger, c,
        (struct entry){
            .replicas = replicas, .expires = c->now + PROMISE_SECONDS, .promised = true});
}

bool sw_ledger_redeem(struct sw_ledger *ledger, const struct sw_case *c, int64_t replicas)
{
    for (struct entry *entry = ledger->entries; entry; entry = entry->next) {
        if (entry->promised && entry->replicas == replicas && entry->expires > c->now &&
            is_pending(entry, c)) {
            entry->expires = INT64_MIN;
            return true;
        }
    }
    return false;
}

void sw_ledger_release(struct sw_ledger *ledger, const struct sw_meta *pod)
{
    sw_ledger_lock(ledger);
    prune(ledger, pod, INT64_MIN);
    sw_ledger_unlock(ledger);
}
