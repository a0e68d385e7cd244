#include "shared/policy/case.h"

#include <inttypes.h>

#include "shared/model/quantity.h"
#include "shared/policy/candidates.h"
#include "shared/policy/claims.h"
#include "shared/policy/production.h"

const struct sw_host sw_host_as_asked = {.meta.name = ""}, sw_host_unseen = {.meta.name = ""};

struct sw_case sw_case_open_uncounted(const struct sw_cluster *cluster, const struct sw_pod *pod,
                                      enum sw_stage stage, int64_t now)
{
    struct sw_case c = {
        .cluster = cluster, .pod = pod, .stage = stage, .now = now, .replica_cap = SW_NO_CAP};

    c.claim_share = sw_claims_share(&c);
    if (sw_is_production(cluster, pod->meta.namespace))
        c.protection = SW_PROTECTED_BY_NAMESPACE;
    else if (sw_pod_refuses_sharing(pod))
        c.protection = SW_PROTECTED_BY_ANNOTATION;
    else if (c.claim_share.neighbour && sw_pod_refuses_sharing(c.claim_share.neighbour))
        c.protection = SW_PROTECTED_BY_NEIGHBOUR;
    return c;
}

static int64_t certain_replicas(const struct sw_case *c, const struct sw_host *host)
{
    const struct sw_share share = sw_case_share(c, host);

    return share.sharing == SW_SHARING_UNKNOWN ? 0 : share.replicas;
}

/* A pod that is still waiting counts for the most that it could come to hold. */
static int64_t replicas_held(const struct sw_case *judged, const struct sw_pod *pod)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_case c =
        sw_case_open_uncounted(judged->cluster, pod, SW_STAGE_AUDIT, judged->now);
    const sw_candidates candidates = sw_candidates_find(c.cluster, pod, &arena);
    int64_t most = candidates.count > 0 ? 0 : certain_replicas(&c, &sw_host_as_asked);

    SW_EACH (candidate, candidates)
        most = SW_MAX(most, certain_replicas(&c, candidate->hosts[0]));
    return sw_quantity_multiply(most, pod->gpu->copies);
}

/* At placement only placed pods count, or waiting pods over the cap would block each other for
 * ever. In an audit only older ones do, so that the newest pods are the ones over it. */
static bool counts_against(const struct sw_case *c, const struct sw_pod *other)
{
    if (!sw_pod_is_beside(other, c->pod))
        return false;
    if (c->stage == SW_STAGE_AUDIT && !sw_pod_is_older(other, c->pod))
        return false;
    return c->stage == SW_STAGE_ADMISSION || sw_pod_is_placed(other);
}

struct sw_case sw_case_open(const struct sw_cluster *cluster, const struct sw_pod *pod,
                            enum sw_stage stage, int64_t now)
{
    struct sw_case c = sw_case_open_uncounted(cluster, pod, stage, now);
    const struct sw_pod *other;

    c.replica_cap = sw_settings_replica_cap(cluster->settings, pod->meta.namespace);
    if (c.replica_cap != SW_NO_CAP)
        SW_TABLE_MATCHES (other, cluster->gpu_pods, pod->meta.namespace)
            if (counts_against(&c, other))
                c.replicas_in_use = sw_quantity_add(c.replicas_in_use, replicas_held(&c, other));
    return c;
}

enum sw_sharing sw_case_sharing(const struct sw_case *c, const struct sw_host *host,
                                const char *resource)
{
    const struct sw_offer *offer = sw_host_offer(host, resource);

    if (offer)
        return sw_offer_sharing(host, offer, c->now);

    enum sw_sharing sharing = sw_pod_asks_sharing(c->pod, resource);
    if (host == &sw_host_as_asked || !sw_resource_is_nvidia(resource))
        return sharing;

    /* The scheduler has seen an offer that we have not, unless DRA stands in for the resource. */
    sharing = SW_MAX(sharing, sw_labels_sharing(&host->labels, resource));
    return host->node && sw_claims_provide(c->cluster, resource)
               ? sharing
               : SW_MAX(sharing, SW_SHARING_UNKNOWN);
}

static struct sw_share node_share(const struct sw_case *c, const struct sw_host *host)
{
    struct sw_share share = {0};

    SW_EACH (container, c->pod->gpu->containers) {
        SW_EACH (request, container->gpus) {
            enum sw_sharing sharing = sw_case_sharing(c, host, request->resource);

            if (sharing > share.sharing)
                share = (struct sw_share){SW_SHARE_NODE, sharing, .container = container,
                                          .request = request};
        }
    }
    SW_EACH (demand, c->pod->gpu->demand)
        if (share.kind != SW_SHARE_NONE &&
            sw_case_sharing(c, host, demand->resource) != SW_SHARING_NONE)
            share.replicas = sw_quantity_add(share.replicas, demand->count);
    return share;
}

/* Doubt about one way of sharing must not turn into a certain breach by the other. */
static struct sw_share together(struct sw_share strongest, const struct sw_share *other)
{
    if (other->sharing != SW_SHARING_UNKNOWN || strongest.sharing == SW_SHARING_UNKNOWN)
        strongest.replicas = sw_quantity_add(strongest.replicas, other->replicas);
    return strongest;
}

struct sw_share sw_case_share(const struct sw_case *c, const struct sw_host *host)
{
    const struct sw_fraction *fraction = sw_pod_fraction(c->pod, sw_host_divisible_mib(host));
    if (fraction)
        return together((struct sw_share){SW_SHARE_FRACTION, SW_SHARING_TIME_SLICING,
                                          c->pod->gpu->fraction_cards, .fraction = fraction},
                        &c->claim_share);

    const struct sw_share share = node_share(c, host);
    return c->claim_share.sharing > share.sharing ? together(c->claim_share, &share)
                                                  : together(share, &c->claim_share);
}

static void describe_claim(const struct sw_share *share, struct sw_buf *out)
{
    sw_buf_printf(out, "the pod's %s \"%s\" ",
                  share->claim->kind == SW_KIND_CLAIM ? "claim" : "claim template",
                  share->claim->name);
    if (share->neighbour && share->neighbour->gpu->is_template)
        sw_buf_printf(out, "is also named by other pods, of %s \"%s\"",
                      share->neighbour->gpu->workload.kind, share->neighbour->meta.name);
    else if (share->neighbour)
        sw_buf_printf(out, "is also named by pod \"%s\"", share->neighbour->meta.name);
    else if (share->sharing == SW_SHARING_UNKNOWN)
        sw_buf_add(out, "does not exist yet, or cannot be read");
    else
        sw_buf_printf(out, "has the sharing strategy %s",
                      share->sharing == SW_SHARING_MPS ? "MPS" : "TimeSlicing");
}

void sw_share_describe(const struct sw_share *share, struct sw_buf *out)
{
    switch (share->kind) {
    case SW_SHARE_NODE:
        sw_buf_printf(
            out, "%s \"%s\" asks for %" PRId64 "%s %s", sw_container_noun(share->container),
            share->container->name, share->request->count,
            share->request->count == SW_QUANTITY_MAX ? " or more" : "", share->request->resource);
        break;
    case SW_SHARE_FRACTION:
        if (*share->fraction->container)
            sw_buf_printf(out, "container \"%s\"", share->fraction->container);
        else
            sw_buf_add(out, "the pod");
        sw_buf_printf(out, " asks %s for part of a card (%s: %.40s)", share->fraction->key->dialect,
                      share->fraction->key->name, share->fraction->amount);
        break;
    case SW_SHARE_CLAIM:
        describe_claim(share, out);
        break;
    case SW_SHARE_NONE:
        break;
    }
}

const char *sw_share_remedy(const struct sw_share *share)
{
    if (share->kind == SW_SHARE_FRACTION)
        return "Remove the fraction and ask for whole cards";
    if (share->kind != SW_SHARE_CLAIM)
        return "";
    if (share->neighbour)
        return "Give each pod its own claim, with resourceClaimTemplateName";
    return share->sharing == SW_SHARING_UNKNOWN ? "Create it first"
                                                : "Use a claim with no sharing strategy";
}
