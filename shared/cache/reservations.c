#include "shared/cache/reservations.h"

#include <stdatomic.h>
#include <time.h>

#include "shared/base/alloc.h"
#include "shared/base/time_text.h"
#include "shared/codec/fields.h"
#include "shared/os/clock.h"

#define ANNOTATION SW_PREFIX "reservations"

enum {
    TURNS = 64,
    DELETIONS = 16384,
    MAX_VALUES = 100000,
};

/* A list in memory, as the JSON that a Lease would hold. Its address is its version. */
struct stored_list {
    const char *namespace, *json;
};

struct sw_reservations {
    struct sw_kube *kube;
    const char *lease_key;

    /* One instance's reviews of a namespace take turns, or most of a burst's writes would conflict.
     * Namespaces are spread over these by hash. */
    pthread_mutex_t turns[TURNS];

    pthread_mutex_t lock; /* guards `lists` */
    struct sw_cow_map *lists;

    _Atomic uint64_t deleted[DELETIONS]; /* a hash table in which a collision replaces the entry */
};

struct sw_reservations *sw_reservations_new(void)
{
    struct sw_reservations *reservations = sw_calloc(1, sizeof *reservations);

    for (size_t i = 0; i < TURNS; i++)
        pthread_mutex_init(&reservations->turns[i], NULL);
    pthread_mutex_init(&reservations->lock, NULL);
    return reservations;
}

void sw_reservations_free(struct sw_reservations *reservations)
{
    for (size_t i = 0; i < TURNS; i++)
        pthread_mutex_destroy(&reservations->turns[i]);
    pthread_mutex_destroy(&reservations->lock);
    sw_unref(reservations->lists);
    free(reservations);
}

void sw_reservations_share(struct sw_reservations *reservations, struct sw_kube *kube,
                           const char *lease_key)
{
    reservations->kube = kube;
    reservations->lease_key = lease_key;
}

bool sw_reservations_are_shared(const struct sw_reservations *reservations)
{
    return reservations->lease_key != NULL;
}

static uint64_t pod_hash(const char *key, const char *uid)
{
    return sw_hash(key) * 31 + sw_hash(uid);
}

void sw_reservations_note_deleted(struct sw_reservations *reservations, const struct sw_meta *pod)
{
    uint64_t hash = pod_hash(pod->key, pod->uid);

    atomic_store(&reservations->deleted[hash % DELETIONS], hash);
}

bool sw_reservations_was_deleted(const struct sw_reservations *reservations, const char *key,
                                 const char *uid)
{
    uint64_t hash = pod_hash(key, uid);

    return atomic_load(&reservations->deleted[hash % DELETIONS]) == hash;
}

void sw_reservations_forget(struct sw_reservations *reservations, const char *namespace)
{
    pthread_mutex_lock(&reservations->lock);
    const struct stored_list *stored = sw_cow_map_get(reservations->lists, namespace);
    if (stored)
        sw_cow_map_remove(&reservations->lists, namespace, stored);
    pthread_mutex_unlock(&reservations->lock);
}

void sw_reservation_editor_done(struct sw_reservation_editor *editor)
{
    if (editor->turn)
        pthread_mutex_unlock(editor->turn);
    sw_editor_done(&editor->lease);
    sw_unref(editor->version);
    sw_arena_done(&editor->arena);
}

static bool decode_list(struct sw_reservation_editor *editor, const char *json,
                        struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *parsed =
        sw_is_set(json) ? sw_json_parse(json, strlen(json), MAX_VALUES, err) : NULL;
    const struct sw_json root = sw_json_root(parsed, err);
    struct sw_arena *arena = &editor->arena;

    editor->list = (sw_reservation_list){0};
    SW_JSON_ITEMS (item, &root)
        *SW_PUSH(arena, editor->list) = (struct sw_reservation){
            .pod = sw_decode_text(&item, "pod", arena),
            .uid = sw_decode_text(&item, "uid", arena),
            .made = sw_json_time(&item, "made"),
            .replicas = sw_json_count_or(&item, "replicas", 0),
            .is_increase = sw_json_bool(&item, "isIncrease"),
            .claims = sw_decode_texts(SW_JSON_AT(&item, "claims"), arena),
            .refuses_sharing = sw_json_bool(&item, "refusesSharing"),
        };
    return !sw_failed(err);
}

static const char *encode_list(const sw_reservation_list *list, struct sw_arena *arena)
{
    SW_AUTO_JSON struct json_object *items = sw_json_new_array();

    SW_EACH (reservation, *list) {
        struct json_object *item = sw_json_append(items, sw_json_new_object());

        sw_json_set_text(item, "pod", reservation->pod);
        sw_json_set_text(item, "uid", reservation->uid);
        sw_json_set_text(item, "made", sw_time_format(reservation->made).text);
        sw_json_set_int(item, "replicas", SW_MIN(reservation->replicas, INT32_MAX));
        if (reservation->is_increase)
            sw_json_set_bool(item, "isIncrease", true);
        if (reservation->claims.count > 0) {
            sw_json_set_texts(item, "claims", reservation->claims);
            sw_json_set_bool(item, "refusesSharing", reservation->refuses_sharing);
        }
    }
    return sw_arena_text(arena, sw_json_dump(items));
}

static bool read_from_memory(struct sw_reservation_editor *editor, struct sw_error *err)
{
    struct sw_reservations *reservations = editor->reservations;

    pthread_mutex_lock(&reservations->lock);
    const struct stored_list *stored =
        sw_ref(sw_cow_map_get(reservations->lists, editor->namespace));
    pthread_mutex_unlock(&reservations->lock);

    sw_unref(editor->version);
    editor->version = stored;
    return decode_list(editor, stored ? stored->json : "", err);
}

static enum sw_written write_to_memory(const struct sw_reservation_editor *editor)
{
    struct sw_reservations *reservations = editor->reservations;
    SW_AUTO_UNREF struct stored_list *next = sw_refcount_new(sizeof *next, NULL);

    next->namespace = sw_arena_text(sw_refcount_arena(next), editor->namespace);
    next->json = encode_list(&editor->list, sw_refcount_arena(next));

    pthread_mutex_lock(&reservations->lock);
    bool is_unchanged = sw_cow_map_get(reservations->lists, editor->namespace) == editor->version;
    if (is_unchanged && editor->version)
        sw_cow_map_remove(&reservations->lists, editor->namespace, editor->version);
    if (is_unchanged)
        sw_cow_map_add(&reservations->lists, next->namespace, next);
    pthread_mutex_unlock(&reservations->lock);
    return is_unchanged ? SW_WRITE_DONE : SW_WRITE_CONFLICT;
}

/* ThreadSanitizer does not follow pthread_mutex_clocklock(), so this waits by the wall clock. A
 * step of that clock is harmless, since each holder has a deadline of its own. */
static bool wait_for_turn(struct sw_reservation_editor *editor, struct sw_error *err)
{
    pthread_mutex_t *turn = &editor->reservations->turns[sw_hash(editor->namespace) % TURNS];
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);

    int64_t until_ms =
        now.tv_sec * 1000 + now.tv_nsec / 1000000 + editor->deadline_ms - sw_monotonic_ms();
    const struct timespec deadline = {until_ms / 1000, until_ms % 1000 * 1000000};

    if (!editor->turn && pthread_mutex_timedlock(turn, &deadline) != 0)
        return sw_fail(err, "too many pods are being placed at once");
    editor->turn = turn;
    return true;
}

static bool read_from_lease(struct sw_reservation_editor *editor, struct sw_error *err)
{
    struct sw_object_editor *lease = &editor->lease;

    lease->kube = editor->reservations->kube;
    lease->group_path = "/apis/coordination.k8s.io/v1";
    lease->plural = "leases";
    lease->key = sw_arena_printf(&editor->arena, "%s-cap-%s", editor->reservations->lease_key,
                                 editor->namespace);
    lease->deadline_ms = editor->deadline_ms;
    if (!sw_editor_key_is_valid(lease->key, true))
        return sw_fail(err, "\"%s\" cannot name a Lease", lease->key);
    if (!wait_for_turn(editor, err) || !sw_editor_read(lease, err))
        return false;

    const struct sw_json root = sw_json_root(lease->json, err);
    const struct sw_json metadata = sw_json_get(&root, "metadata");
    return decode_list(editor, sw_json_text(SW_JSON_AT(&metadata, "annotations"), ANNOTATION),
                       err) ||
           sw_error_prefix(err, "delete the Lease %s, whose annotation cannot be read", lease->key);
}

static struct json_object *new_lease(const struct sw_reservation_editor *editor)
{
    struct json_object *lease =
        sw_json_new_resource("coordination.k8s.io/v1", "Lease", strchr(editor->lease.key, '/') + 1);

    if (sw_is_set(editor->namespace_uid)) {
        struct json_object *owners =
            sw_json_set_array(sw_json_ensure_object(lease, "metadata"), "ownerReferences");
        struct json_object *owner = sw_json_append(owners, sw_json_new_object());

        sw_json_set_text(owner, "apiVersion", "v1");
        sw_json_set_text(owner, "kind", "Namespace");
        sw_json_set_text(owner, "name", editor->namespace);
        sw_json_set_text(owner, "uid", editor->namespace_uid);
    }
    return lease;
}

static enum sw_written write_to_lease(struct sw_reservation_editor *editor, struct sw_error *err)
{
    struct sw_object_editor *lease = &editor->lease;
    struct sw_error cause = {0};

    if (!lease->json)
        lease->json = new_lease(editor);
    sw_json_set_text(
        sw_json_ensure_object(sw_json_ensure_object(lease->json, "metadata"), "annotations"),
        ANNOTATION, encode_list(&editor->list, &editor->arena));
    if (sw_editor_write(lease, &cause))
        return SW_WRITE_DONE;
    if (lease->status == SW_HTTP_CONFLICT)
        return SW_WRITE_CONFLICT;
    *err = cause;
    return SW_WRITE_FAILED;
}

bool sw_reservations_read(struct sw_reservation_editor *editor, struct sw_error *err)
{
    return sw_reservations_are_shared(editor->reservations) ? read_from_lease(editor, err)
                                                            : read_from_memory(editor, err);
}

enum sw_written sw_reservations_write(struct sw_reservation_editor *editor, struct sw_error *err)
{
    return sw_reservations_are_shared(editor->reservations) ? write_to_lease(editor, err)
                                                            : write_to_memory(editor);
}
