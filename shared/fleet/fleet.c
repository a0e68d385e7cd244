#include "shared/fleet/fleet.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/base/clock.h"
#include "shared/base/slot.h"
#include "shared/codec/kinds.h"

struct sw_fleet {
    pthread_mutex_t writer;
    struct sw_slot view;
    atomic_bool listed[SW_KIND_COUNT];
    _Atomic int64_t touched_ms[SW_KIND_COUNT];
    struct sw_ledger *ledger;
    struct sw_assumptions *assumptions;
    struct sw_fetcher fetcher;
};

struct sw_fleet *sw_fleet_new(const struct sw_settings *settings)
{
    struct sw_fleet *fleet = sw_calloc(1, sizeof *fleet);
    SW_AUTO_UNREF const struct sw_cluster *empty = sw_cluster_new(settings);

    pthread_mutex_init(&fleet->writer, NULL);
    sw_slot_init(&fleet->view);
    sw_slot_set(&fleet->view, empty);
    fleet->ledger = sw_ledger_new();
    fleet->assumptions = sw_assumptions_new();
    return fleet;
}

void sw_fleet_free(struct sw_fleet *fleet)
{
    if (!fleet)
        return;
    sw_ledger_free(fleet->ledger);
    sw_assumptions_free(fleet->assumptions);
    sw_slot_done(&fleet->view);
    pthread_mutex_destroy(&fleet->writer);
    free(fleet);
}

const struct sw_cluster *sw_fleet_view(struct sw_fleet *fleet)
{
    return sw_slot_get(&fleet->view);
}

struct sw_ledger *sw_fleet_ledger(struct sw_fleet *fleet)
{
    return fleet->ledger;
}

struct sw_assumptions *sw_fleet_assumptions(struct sw_fleet *fleet)
{
    return fleet->assumptions;
}

bool sw_fleet_knows(const struct sw_fleet *fleet, enum sw_kind kind)
{
    return atomic_load(&fleet->listed[kind]);
}

void sw_fleet_touch(struct sw_fleet *fleet, enum sw_kind kind)
{
    atomic_store(&fleet->touched_ms[kind], sw_monotonic_ms());
}

int64_t sw_fleet_age_ms(const struct sw_fleet *fleet, enum sw_kind kind)
{
    int64_t touched_ms = atomic_load(&fleet->touched_ms[kind]);

    return touched_ms > 0 ? sw_monotonic_ms() - touched_ms : -1;
}

bool sw_fleet_is_synced(const struct sw_fleet *fleet)
{
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        if (sw_kinds[kind].use == SW_USE_ALWAYS && !sw_fleet_knows(fleet, kind))
            return false;
    return true;
}

static const struct sw_cluster *begin_write(struct sw_fleet *fleet)
{
    pthread_mutex_lock(&fleet->writer);
    return sw_fleet_view(fleet);
}

static void end_write(struct sw_fleet *fleet, const struct sw_cluster *next)
{
    sw_slot_set(&fleet->view, next);
    pthread_mutex_unlock(&fleet->writer);
    sw_unref(next);
}

void sw_fleet_replace(struct sw_fleet *fleet, enum sw_kind kind, const sw_objects *objects)
{
    const struct sw_cluster *next = begin_write(fleet);

    sw_cluster_replace_all(&next, kind, objects, sw_now());
    end_write(fleet, next);
    atomic_store(&fleet->listed[kind], true);
}

void sw_fleet_forget(struct sw_fleet *fleet, enum sw_kind kind)
{
    if (!atomic_exchange(&fleet->listed[kind], false))
        return;

    const struct sw_cluster *next = begin_write(fleet);
    sw_cluster_replace_all(&next, kind, &(sw_objects){0}, sw_now());
    end_write(fleet, next);
}

void sw_fleet_put(struct sw_fleet *fleet, enum sw_kind kind, const void *object)
{
    const struct sw_cluster *next = begin_write(fleet);

    sw_cluster_put(&next, kind, object, sw_now());
    end_write(fleet, next);
}

void sw_fleet_remove(struct sw_fleet *fleet, enum sw_kind kind, const char *key)
{
    const struct sw_cluster *next = begin_write(fleet);
    SW_AUTO_UNREF const struct sw_meta *removed = sw_ref(sw_cluster_get(next, kind, key));

    sw_cluster_remove(&next, kind, key);
    if (removed && kind == SW_KIND_POD) {
        sw_ledger_release(fleet->ledger, removed);
        sw_assumptions_drop(fleet->assumptions, removed);
    }
    end_write(fleet, next);
}

void sw_fleet_configure(struct sw_fleet *fleet, const struct sw_settings *settings)
{
    const struct sw_cluster *next = begin_write(fleet);

    sw_cluster_configure(&next, settings, sw_now());
    end_write(fleet, next);
}

void sw_fleet_set_fetcher(struct sw_fleet *fleet, struct sw_fetcher fetcher)
{
    fleet->fetcher = fetcher;
}

const struct sw_fetcher *sw_fleet_fetcher(const struct sw_fleet *fleet)
{
    return fleet->fetcher.fetch ? &fleet->fetcher : NULL;
}
