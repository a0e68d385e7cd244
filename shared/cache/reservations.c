#include "shared/cache/reservations.h"

#include <pthread.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/model/quantity.h"

/* This covers the time from /mutate to /validate, in which other webhooks run. */
enum {
    UNNAMED_SECONDS = 5
};

struct entry {
    const struct sw_pod *pod;
    int64_t replicas, expires;
    bool placed;
    bool unnamed; /* made by /mutate, for a pod that has no name or uid yet */
    struct entry *next;
};

/* A list will do: it holds at most the caps' worth of entries, each for a few seconds. */
struct sw_reservations {
    pthread_mutex_t lock;
    struct entry *entries;
};

struct sw_reservations *sw_reservations_new(void)
{
    struct sw_reservations *reservations = sw_calloc(1, sizeof *reservations);

    pthread_mutex_init(&reservations->lock, NULL);
    return reservations;
}

/* Drops the entries that have expired by `now`, and that of `pod` if it is given. */
static void prune(struct sw_reservations *reservations, const struct sw_meta *pod, int64_t now)
{
    for (struct entry **link = &reservations->entries; *link;) {
        struct entry *entry = *link;

        if (entry->expires <= now ||
            (pod && !entry->unnamed && sw_is_same_object(&entry->pod->meta, pod))) {
            *link = entry->next;
            sw_unref(entry->pod);
            free(entry);
        } else {
            link = &entry->next;
        }
    }
}

void sw_reservations_free(struct sw_reservations *reservations)
{
    prune(reservations, NULL, INT64_MAX);
    pthread_mutex_destroy(&reservations->lock);
    free(reservations);
}

void sw_reservations_lock(struct sw_reservations *reservations)
{
    pthread_mutex_lock(&reservations->lock);
}

void sw_reservations_unlock(struct sw_reservations *reservations)
{
    pthread_mutex_unlock(&reservations->lock);
}

/* Is this an entry that sw_policy_input_of() would count if the watch had shown it? It counts every
 * pod at admission, but only placed ones later. */
static bool is_pending(const struct entry *entry, const struct sw_policy_input *input)
{
    const struct sw_meta *meta = &entry->pod->meta;
    const struct sw_pod *seen = sw_cluster_get(input->cluster, SW_KIND_POD, meta->key);

    if (!sw_streq(meta->namespace, input->pod->meta.namespace))
        return false;
    if (entry->unnamed)
        return input->stage == SW_STAGE_ADMISSION;
    if (sw_streq(meta->key, input->pod->meta.key))
        return false;
    if (seen && !sw_is_same_object(&seen->meta, meta))
        seen = NULL;
    return input->stage == SW_STAGE_ADMISSION
               ? !seen
               : entry->placed && !(seen && sw_is_set(seen->node_name));
}

int64_t sw_reservations_pending(struct sw_reservations *reservations,
                                const struct sw_policy_input *input)
{
    int64_t replicas = 0;

    prune(reservations, NULL, input->now);
    for (const struct entry *entry = reservations->entries; entry; entry = entry->next)
        if (is_pending(entry, input))
            replicas = sw_quantity_add(replicas, entry->replicas);
    return replicas;
}

static void add(struct sw_reservations *reservations, const struct sw_policy_input *input,
                struct entry fields)
{
    struct entry *entry = sw_calloc(1, sizeof *entry);

    *entry = fields;
    entry->pod = sw_ref(input->pod);
    entry->next = reservations->entries;
    reservations->entries = entry;
}

void sw_reservations_put(struct sw_reservations *reservations, const struct sw_policy_input *input,
                         int64_t replicas)
{
    bool placed = input->stage == SW_STAGE_PLACEMENT || sw_is_set(input->pod->node_name);

    prune(reservations, &input->pod->meta, input->now);
    if (replicas > 0)
        add(reservations, input,
            (struct entry){.replicas = replicas,
                           .expires = input->now + SW_RESERVATION_SECONDS,
                           .placed = placed});
}

void sw_reservations_add_unnamed(struct sw_reservations *reservations,
                                 const struct sw_policy_input *input, int64_t replicas)
{
    add(reservations, input,
        (struct entry){
            .replicas = replicas, .expires = input->now + UNNAMED_SECONDS, .unnamed = true});
}

bool sw_reservations_adopt_unnamed(struct sw_reservations *reservations,
                                   const struct sw_policy_input *input, int64_t replicas)
{
    for (struct entry *entry = reservations->entries; entry; entry = entry->next) {
        if (entry->unnamed && entry->replicas == replicas && entry->expires > input->now &&
            is_pending(entry, input)) {
            entry->expires = INT64_MIN; /* the next prune() drops it */
            return true;
        }
    }
    return false;
}

void sw_reservations_release(struct sw_reservations *reservations, const struct sw_meta *pod)
{
    sw_reservations_lock(reservations);
    prune(reservations, pod, INT64_MIN);
    sw_reservations_unlock(reservations);
}
