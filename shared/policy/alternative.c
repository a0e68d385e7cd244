#include "shared/policy/alternative.h"

#include "shared/policy/candidates.h"

struct alternative {
    const struct sw_host *host;
    const struct sw_offer *offer;
    int rank;
};

static size_t untolerated_taints(const struct sw_pod *pod, const struct sw_host *host)
{
    size_t count = 0;

    SW_EACH (taint, host->taints)
        count += !sw_pod_tolerates(pod, taint);
    return count;
}

/* Prefers, in this order: the kind of device that was asked for, the same resource name, no new
 * tolerations, and nodes that exist now. */
static int rank(const struct sw_case *c, const struct sw_amount *request,
                const struct sw_host *host, const struct sw_offer *offer)
{
    const char *wanted_profile = sw_resource_mig_profile(request->resource);
    bool same_kind = wanted_profile
                         ? *offer->mig_profile && sw_after(wanted_profile, offer->mig_profile)
                         : !*offer->mig_profile;

    return 1 + same_kind * 16 + !*offer->mig_profile * 8 +
           sw_equal(offer->resource, request->resource) * 4 +
           (untolerated_taints(c->pod, host) == 0) * 2 + (host->node != NULL);
}

static struct alternative find(const struct sw_case *c, const struct sw_amount *request)
{
    int64_t needed = sw_amounts_get(&c->pod->gpu->demand, request->resource);
    struct alternative best = {0};

    SW_EACH (pool, c->cluster->pools->all) {
        const struct sw_host *host = pool->hosts.items[0];

        SW_EACH (offer, host->offers) {
            if (!sw_resource_is_nvidia(offer->resource) ||
                sw_offer_sharing(host, offer, c->now) != SW_SHARING_NONE || offer->count < needed ||
                !sw_host_has_room(host, c->pod))
                continue;

            const struct alternative found = {host, offer, rank(c, request, host, offer)};
            if (found.rank > best.rank)
                best = found;
        }
    }
    return best;
}

/* Would selecting this label of the alternative's leave out every host that shares its resource? */
static bool separates(const struct sw_case *c, const struct alternative *alternative,
                      const char *key)
{
    const char *value = sw_labels_get(&alternative->host->labels, key);

    if (!value)
        return false;
    SW_EACH (pool, c->cluster->pools->all) {
        const struct sw_host *host = pool->hosts.items[0];
        const struct sw_offer *offer = sw_host_offer(host, alternative->offer->resource);

        if (offer && sw_offer_sharing(host, offer, c->now) != SW_SHARING_NONE &&
            sw_labels_has(&host->labels, key, value))
            return false;
    }
    return true;
}

static void add_selector(const struct sw_case *c, const struct alternative *alternative,
                         struct sw_buf *out)
{
    static const char *const keys[] = {
        SW_LABEL_PRODUCT,  SW_LABEL_GKE_ACCELERATOR,           SW_POOL_LABELS,
        SW_LABEL_STRATEGY, "node.kubernetes.io/instance-type", SW_LABEL_HOSTNAME,
    };
    const struct sw_host *host = alternative->host;

    if (host->declared) {
        SW_EACH (label, host->declared->node_labels)
            sw_buf_printf(out, "%s %s: %s",
                          label == host->declared->node_labels.items ? "nodeSelector" : ",",
                          label->key, label->value);
        return;
    }
    for (size_t i = 0; i < SW_COUNT(keys); i++) {
        if (separates(c, alternative, keys[i])) {
            sw_buf_printf(out, "nodeSelector %s: %s", keys[i],
                          sw_labels_get(&host->labels, keys[i]));
            return;
        }
    }
    sw_buf_printf(out, "nodeName: %s", host->meta.name);
}

bool sw_alternative_describe(const struct sw_case *c, const struct sw_amount *request,
                             struct sw_buf *out)
{
    const struct alternative alternative = find(c, request);
    if (!alternative.host)
        return false;

    sw_buf_printf(out, "select %s, e.g. ",
                  *alternative.offer->mig_profile ? "isolated MIG slices" : "whole GPUs");
    if (!sw_equal(alternative.offer->resource, request->resource))
        sw_buf_printf(out, "ask for %s with ", alternative.offer->resource);
    add_selector(c, &alternative, out);

    SW_EACH (taint, alternative.host->taints)
        if (!sw_pod_tolerates(c->pod, taint))
            sw_buf_printf(out, " and a toleration for %s%s%s:%s", taint->key,
                          *taint->value ? "=" : "", taint->value, taint->effect);
    return true;
}
