/* lease.h: leader election on a coordination.k8s.io Lease, with client-go's rules and times.
 *
 * A holder leads until 10 s after it sent its last successful renewal. The others take over when
 * they have seen the record unchanged for 15 s. Each measures on its own monotonic clock, so the
 * clocks need not agree, and a holder that was paused knows at once that its time has passed. */
#pragma once

#include <stdatomic.h>

#include "shared/kube/object_editor.h"

struct sw_lease {
    _Atomic int64_t leads_until_ms;

    /* The rest belongs to the thread that runs the election. */
    int64_t (*clock_ms)(void);
    struct sw_object_editor editor;
    char identity[96];
    bool was_leading;
    uint64_t seen;        /* a hash of the record */
    int64_t free_from_ms; /* when we may take the Lease, if the record stays the same */
};

/* `key` is "NAMESPACE/NAME", and is kept. With NULL there is no election, and we always lead. */
void sw_lease_init(struct sw_lease *lease, struct sw_kube *kube, const char *key);
void sw_lease_done(struct sw_lease *lease);

/* Both are safe from any thread. A write must not start after this time on the monotonic clock. */
int64_t sw_lease_deadline_ms(const struct sw_lease *lease);
bool sw_lease_is_held(const struct sw_lease *lease);

/* Takes or renews the Lease if it may. Returns the time to wait before the next try. */
int64_t sw_lease_try(struct sw_lease *lease);

/* Lets another instance take over at once. Stop writing first. */
void sw_lease_release(struct sw_lease *lease);

/* A task whose context is a `struct sw_lease`. It tries until it is stopped, and then releases. */
sw_task_fn sw_lease_run;
