/* secret_paths.h: answers admission reviews only from the API server.
 *
 * The API server shows no certificate to a webhook by default, so it is known by the path that it
 * calls. The webhook configurations are the only record of those paths. There are two halves:
 *
 *   gate.c     answers a review if a configuration names its path. Before it refuses one, it reads
 *              the configurations again, so nobody's change to them fails a request.
 *   rotator.c  puts a secret into the paths, and replaces it from time to time, because a failed
 *              call shows its URL to the pod's author. Every instance does this.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "server/callers/path_list.h"
#include "shared/cache/cache.h"
#include "shared/kube/object_editor.h"

enum sw_webhook_type {
    SW_WEBHOOK_VALIDATING,
    SW_WEBHOOK_MUTATING,
    SW_WEBHOOK_TYPE_COUNT,
};

struct sw_webhook_info {
    const char *plural, *plain_path;
    sw_handler *handle;
};
extern const struct sw_webhook_info sw_webhook_types[SW_WEBHOOK_TYPE_COUNT];

/* Set the first three fields, and zero the rest. What they point to must outlive it. */
struct sw_secret_paths {
    struct sw_kube *kube;
    struct sw_cache *cache;
    const char *name; /* of both configurations */

    atomic_bool is_ready; /* the rotator has been through both configurations once */

    pthread_mutex_t lock; /* guards `known`, and is never held across I/O */
    struct sw_known_paths {
        struct sw_path_list list;
        int64_t read_ms; /* when the last read that succeeded ended */
        bool is_forbidden;
    } known[SW_WEBHOOK_TYPE_COUNT];

    pthread_mutex_t reread_lock; /* held by the worker that reads again; guards the rest */
    int64_t reread_ms;           /* when that read began */
    bool reread_succeeded;
};

void sw_secret_paths_done(struct sw_secret_paths *paths);

/* An instance that has not read a configuration for this long has had an outage. */
#define SW_PATHS_STALE_MS 10000

struct sw_object_editor sw_secret_paths_editor(const struct sw_secret_paths *paths,
                                               enum sw_webhook_type type);

/* Reads a configuration into `editor`, and records its paths. */
SW_MUST_USE bool sw_secret_paths_read(struct sw_secret_paths *paths, enum sw_webhook_type type,
                                      struct sw_object_editor *editor, struct sw_error *err);

/* Records the paths of a configuration, which is NULL if there is none. If no call can be in
 * flight, `forget_others` spares the former paths their grace period. */
void sw_secret_paths_record(struct sw_secret_paths *paths, enum sw_webhook_type type,
                            struct json_object *configuration, bool forget_others);

/* The context of these is a `struct sw_secret_paths`. */

/* Serves the plain paths, all that is below them, and "/", where a webhook with no path calls. */
sw_handler sw_secret_paths_handle_review;

/* Serves SW_PEER_ROUTE. */
sw_handler sw_secret_paths_handle_peer;

sw_task_fn sw_path_rotator_run;
