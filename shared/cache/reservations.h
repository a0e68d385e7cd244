/* reservations.h: what pods were just allowed to take, which a cache may not show yet.
 *
 * Each namespace has one list. A review reads it, judges its pod, and writes it back with the pod
 * added, but only if nobody else has written meanwhile. So no two reviews can take the same GPU
 * replica. Instances share a list through a Lease. A single instance keeps it in memory. */
#pragma once

#include <pthread.h>

#include "shared/kube/object_editor.h"
#include "shared/model/cluster_state.h"

struct sw_reservation {
    const char *pod, *uid;
    int64_t made; /* seconds since the epoch */
    int64_t replicas;
    bool is_increase;     /* the pod has its node already, and holds a part of `replicas` */
    sw_texts claims;      /* the DRA claims that the pod names */
    bool refuses_sharing; /* by annotation */
};
typedef SW_LIST(struct sw_reservation) sw_reservation_list;

/* Safe from any thread. */
struct sw_reservations;

struct sw_reservations *sw_reservations_new(void);
void sw_reservations_free(struct sw_reservations *reservations);

/* From now on the lists are in Leases named "LEASE-cap-NAMESPACE", beside the Lease `lease_key`.
 * Call it before any review. Both arguments are kept. */
void sw_reservations_share(struct sw_reservations *reservations, struct sw_kube *kube,
                           const char *lease_key);

/* Do reads and writes call the API server? */
bool sw_reservations_are_shared(const struct sw_reservations *reservations);

/* A pod that is missing from the cache may be deleted, or not seen yet. The cache notes deletions
 * here, so that a reservation ends with its pod. An old note may be forgotten. */
void sw_reservations_note_deleted(struct sw_reservations *reservations, const struct sw_meta *pod);
bool sw_reservations_was_deleted(const struct sw_reservations *reservations, const char *key,
                                 const char *uid);

/* Frees the list that is kept in memory for a namespace that has been deleted. */
void sw_reservations_forget(struct sw_reservations *reservations, const char *namespace);

/* One review's access to one list. Set the first four fields, and zero the rest. */
struct sw_reservation_editor {
    struct sw_reservations *reservations;
    const char *namespace;
    const char *namespace_uid; /* the Lease is deleted with its namespace; "" if unknown */
    int64_t deadline_ms;

    sw_reservation_list list; /* as last read. The caller may change it, with `arena`. */
    struct sw_arena arena;

    /* Only reservations.c uses the rest. */
    struct sw_object_editor lease;
    const void *version;
    pthread_mutex_t *turn;
};

void sw_reservation_editor_done(struct sw_reservation_editor *editor);

SW_MUST_USE bool sw_reservations_read(struct sw_reservation_editor *editor, struct sw_error *err);

enum sw_written {
    SW_WRITE_DONE,
    SW_WRITE_CONFLICT, /* another review wrote first, so read and judge again */
    SW_WRITE_FAILED,
};

SW_MUST_USE enum sw_written sw_reservations_write(struct sw_reservation_editor *editor,
                                                  struct sw_error *err);
