#include "shared/cache/filter_history.h"

#include <pthread.h>

#include "shared/base/alloc.h"

enum {
    BINDING_SECONDS = 15,     /* longer than any ordinary delay of a binding and of the watch */
    PREEMPTION_SECONDS = 120, /* a pod that has preempted waits for its victims to stop */
    MAX_REFUSED = 50000,
};

struct passed_pod {
    const char *namespace, *key, *uid;
    int64_t replicas, at;
};

struct sw_filter_history {
    pthread_mutex_t lock;
    struct sw_cow_map *passed; /* by namespace */
    struct sw_cow_map *refused;
    size_t refused_count;
};

struct sw_filter_history *sw_filter_history_new(void)
{
    struct sw_filter_history *history = sw_calloc(1, sizeof *history);

    pthread_mutex_init(&history->lock, NULL);
    return history;
}

void sw_filter_history_free(struct sw_filter_history *history)
{
    sw_unref(history->passed);
    sw_unref(history->refused);
    pthread_mutex_destroy(&history->lock);
    free(history);
}

/* With the lock. */
static void remove_passed(struct sw_filter_history *history, const struct sw_meta *pod)
{
    const struct passed_pod *passed;

    SW_COW_MATCHES (passed, history->passed, pod->namespace)
        if (sw_streq(passed->key, pod->key))
            break;
    if (passed)
        sw_cow_map_remove(&history->passed, pod->namespace, passed);
}

/* With the lock. */
static void remove_refused(struct sw_filter_history *history, const char *key)
{
    const struct sw_refused_pod *refused = sw_cow_map_get(history->refused, key);

    if (refused) {
        sw_cow_map_remove(&history->refused, key, refused);
        history->refused_count--;
    }
}

void sw_filter_history_note_passed(struct sw_filter_history *history,
                                   const struct sw_policy_input *input, int64_t replicas)
{
    const struct sw_meta *pod = &input->pod->meta;
    SW_AUTO_UNREF struct passed_pod *passed = sw_refcount_new(sizeof *passed, NULL);
    struct sw_arena *arena = sw_refcount_arena(passed);

    *passed =
        (struct passed_pod){sw_arena_text(arena, pod->namespace), sw_arena_text(arena, pod->key),
                            sw_arena_text(arena, pod->uid), replicas, input->now};
    pthread_mutex_lock(&history->lock);
    remove_passed(history, pod);
    if (replicas > 0)
        sw_cow_map_add(&history->passed, passed->namespace, passed);
    pthread_mutex_unlock(&history->lock);
}

static bool is_on_its_way(const struct passed_pod *passed, const struct sw_policy_input *input)
{
    const struct sw_pod *pod = sw_cluster_get(input->cluster, SW_KIND_POD, passed->key);
    bool is_seen = pod && pod->gpu && sw_streq(pod->meta.uid, passed->uid);

    if (is_seen && !sw_pod_is_pending(pod))
        return false;
    bool has_preempted = is_seen && sw_is_set(pod->gpu->nominated_node);
    return input->now - passed->at < (has_preempted ? PREEMPTION_SECONDS : BINDING_SECONDS);
}

void sw_filter_history_count_passed(struct sw_filter_history *history,
                                    struct sw_policy_input *input)
{
    const struct sw_meta *pod = &input->pod->meta;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct passed_pod *passed;
    sw_objects expired = {0};

    if (input->replica_cap == SW_NO_CAP)
        return;
    pthread_mutex_lock(&history->lock);
    SW_COW_MATCHES (passed, history->passed, pod->namespace) {
        if (is_on_its_way(passed, input) && !sw_streq(passed->key, pod->key))
            input->replicas_in_use = sw_quantity_add(input->replicas_in_use, passed->replicas);
        if (input->now - passed->at >= PREEMPTION_SECONDS)
            *SW_PUSH(&scratch, expired) = passed;
    }
    SW_EACH (entry, expired)
        sw_cow_map_remove(&history->passed, pod->namespace, *entry);
    pthread_mutex_unlock(&history->lock);
}

void sw_filter_history_drop(struct sw_filter_history *history, const struct sw_meta *pod)
{
    pthread_mutex_lock(&history->lock);
    remove_passed(history, pod);
    remove_refused(history, pod->key);
    pthread_mutex_unlock(&history->lock);
}

void sw_filter_history_note_refused(struct sw_filter_history *history, const struct sw_pod *pod,
                                    enum sw_refuser by, const sw_texts *nodes, int64_t now)
{
    SW_AUTO_UNREF struct sw_refused_pod *refused = sw_refcount_new(sizeof *refused, NULL);
    struct sw_arena *arena = sw_refcount_arena(refused);

    refused->key = sw_arena_text(arena, pod->meta.key);
    refused->uid = sw_arena_text(arena, pod->meta.uid);
    refused->by = by;
    refused->at = now;
    SW_EACH (name, *nodes)
        *SW_PUSH(arena, refused->nodes) = sw_arena_text(arena, *name);

    pthread_mutex_lock(&history->lock);
    remove_refused(history, refused->key);
    if (history->refused_count < MAX_REFUSED) {
        sw_cow_map_add(&history->refused, refused->key, refused);
        history->refused_count++;
    }
    pthread_mutex_unlock(&history->lock);
}

const struct sw_cow_map *sw_filter_history_refused(struct sw_filter_history *history)
{
    pthread_mutex_lock(&history->lock);
    const struct sw_cow_map *refused = sw_ref(history->refused);
    pthread_mutex_unlock(&history->lock);
    return refused;
}

void sw_filter_history_forget_refused(struct sw_filter_history *history,
                                      const struct sw_refused_pod *refused)
{
    pthread_mutex_lock(&history->lock);
    if (sw_cow_map_get(history->refused, refused->key) == refused)
        remove_refused(history, refused->key);
    pthread_mutex_unlock(&history->lock);
}
