#include "shared/fleet/hearing.h"

#include "shared/base/clock.h"
#include "shared/base/log.h"
#include "shared/codec/kinds.h"
#include "shared/model/quantity.h"
#include "shared/policy/verdict.h"

/* What is still missing past these counts as unknown, which is the safe side. */
enum {
    MAX_FETCHES = 12,
    FETCHING_MS = 2000,
};

struct sw_hearing sw_hearing_open(struct sw_fleet *fleet, bool may_block, int64_t queued_ms)
{
    bool synced = sw_fleet_is_synced(fleet); /* first, so that the view is at least as new */

    return (struct sw_hearing){.fleet = fleet,
                               .synced = synced,
                               .cluster = sw_fleet_view(fleet),
                               .now = sw_now(),
                               .may_block = may_block,
                               .deadline_ms = sw_monotonic_ms() + FETCHING_MS - queued_ms};
}

void sw_hearing_close(struct sw_hearing *hearing)
{
    if (hearing->holds_ledger)
        sw_ledger_unlock(sw_fleet_ledger(hearing->fleet));
    sw_unref(hearing->cluster);
}

bool sw_hearing_fetch(struct sw_hearing *hearing, enum sw_kind kind, const char *key)
{
    const struct sw_fetcher *fetcher = sw_fleet_fetcher(hearing->fleet);
    SW_AUTO_UNREF const void *object = NULL;
    struct sw_error err = {0};

    if (!fetcher)
        return true;
    hearing->must_block = !hearing->may_block;

    int64_t left_ms = hearing->deadline_ms - sw_monotonic_ms();
    if (hearing->must_block || hearing->fetches++ >= MAX_FETCHES || left_ms <= 0)
        return false;

    enum sw_fetched fetched = fetcher->fetch(fetcher->context, kind, key, left_ms, &object, &err);
    hearing->claims_forbidden |=
        fetched == SW_FETCH_FORBIDDEN && sw_kinds[kind].use == SW_USE_IF_SERVED;
    if (fetched != SW_FETCH_ANSWERED) {
        sw_log_limited(SW_LOG_WARNING, "fetch", "%s", err.message);
        return false;
    }
    if (object)
        sw_cluster_put(&hearing->cluster, kind, object, hearing->now);
    else
        sw_cluster_remove(&hearing->cluster, kind, key);
    return true;
}

static bool fetch_if_missing(struct sw_hearing *hearing, enum sw_kind kind, const char *key)
{
    return sw_cluster_get(hearing->cluster, kind, key) || sw_hearing_fetch(hearing, kind, key);
}

void sw_hearing_prepare_node(struct sw_hearing *hearing, const struct sw_pod *pod, const char *name)
{
    const struct sw_host *host = sw_cluster_host(hearing->cluster, name);
    bool behind = !host;

    SW_EACH (demand, pod->gpu->demand)
        behind = behind || !sw_host_offer(host, demand->resource);
    if (behind && pod->gpu->demand.count > 0)
        sw_hearing_fetch(hearing, SW_KIND_NODE, name);
}

/* A class may hold the sharing strategy. */
static void prepare_claim(struct sw_hearing *hearing, const struct sw_claim_use *use)
{
    fetch_if_missing(hearing, use->kind, use->key);

    SW_AUTO_UNREF const struct sw_claim *claim =
        sw_ref(sw_cluster_get(hearing->cluster, use->kind, use->key));
    for (size_t i = 0; claim && i < claim->device_classes.count; i++)
        if (!fetch_if_missing(hearing, SW_KIND_DEVICE_CLASS, claim->device_classes.items[i]))
            hearing->class_in_doubt = use;
}

void sw_hearing_prepare(struct sw_hearing *hearing, const struct sw_pod *pod)
{
    hearing->namespace_in_doubt =
        !fetch_if_missing(hearing, SW_KIND_NAMESPACE, pod->meta.namespace);
    if (*pod->node_name)
        sw_hearing_prepare_node(hearing, pod, pod->node_name);
    SW_EACH (use, pod->gpu->claims)
        prepare_claim(hearing, use);
}

struct sw_case sw_hearing_case(struct sw_hearing *hearing, const struct sw_pod *pod,
                               enum sw_stage stage)
{
    struct sw_ledger *ledger = sw_fleet_ledger(hearing->fleet);
    struct sw_case c = sw_case_open(hearing->cluster, pod, stage, hearing->now);

    if (hearing->namespace_in_doubt && c.protection == SW_UNPROTECTED)
        c.protection = SW_PROTECTED_IN_DOUBT;
    if (hearing->class_in_doubt && c.claim_share.kind == SW_SHARE_NONE)
        c.claim_share = sw_share_of_unread_claim(hearing->class_in_doubt);
    /* That doubt would never end, and the claim may not be for a GPU at all. */
    if (hearing->claims_forbidden && c.claim_share.sharing == SW_SHARING_UNKNOWN)
        c.claim_share = (struct sw_share){0};
    if (c.replica_cap != SW_NO_CAP) {
        if (!hearing->holds_ledger)
            sw_ledger_lock(ledger);
        hearing->holds_ledger = true;
        c.replicas_in_use = sw_quantity_add(c.replicas_in_use, sw_ledger_pending(ledger, &c));
    }
    return c;
}

void sw_hearing_reserve(struct sw_hearing *hearing, const struct sw_case *c, int64_t replicas)
{
    if (hearing->holds_ledger)
        sw_ledger_reserve(sw_fleet_ledger(hearing->fleet), c, replicas);
}

void sw_hearing_promise(struct sw_hearing *hearing, const struct sw_case *c)
{
    int64_t replicas = hearing->holds_ledger ? sw_verdict_optional_replicas(c) : 0;

    if (replicas > 0)
        sw_ledger_promise(sw_fleet_ledger(hearing->fleet), c, replicas);
}

void sw_hearing_redeem(struct sw_hearing *hearing, struct sw_case *c)
{
    int64_t replicas = hearing->holds_ledger ? sw_verdict_optional_replicas(c) : 0;

    if (replicas > 0 && sw_ledger_redeem(sw_fleet_ledger(hearing->fleet), c, replicas))
        c->replicas_in_use -= replicas;
}
