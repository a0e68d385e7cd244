#include "shared/model/host.h"

#include <inttypes.h>
#include <math.h>
#include <openssl/sha.h>

#include "shared/base/buf.h"
#include "shared/model/hardware.h"

static void host_done(void *object)
{
    const struct sw_host *host = object;

    sw_unref(host->node);
    sw_unref(host->offering);
    sw_unref(host->describing);
    sw_unref(host->settings);
}

static bool same_amounts(const sw_amounts *a, const sw_amounts *b)
{
    SW_EACH (amount, *a)
        if (sw_amounts_get(b, amount->resource) != amount->count)
            return false;
    return a->count == b->count;
}

static bool same_offer(const struct sw_node *a, const struct sw_node *b)
{
    return a->capacity.count > 0 && b->capacity.count > 0
               ? same_amounts(&a->capacity, &b->capacity)
               : same_amounts(&a->allocatable, &b->allocatable);
}

/* An upgrade of the GPU operator takes away a node's resources and its labels, at different
 * times. Each is remembered until it is back; the labels only while they fit what is offered. */
static void remember(struct sw_host *host, const struct sw_host *previous, int64_t now)
{
    const struct sw_node *node = host->node;
    bool offers = node->allocatable.count > 0;

    if (previous && !sw_equal(previous->meta.uid, node->meta.uid))
        previous = NULL;
    bool changed =
        previous && offers && !(previous->offering && same_offer(previous->offering, node));

    if (offers)
        host->offering = sw_ref(node);
    else if (previous)
        host->offering = sw_ref(previous->offering);

    if (sw_node_describes_gpus(node))
        host->describing = sw_ref(node);
    else if (previous && !changed)
        host->describing = sw_ref(previous->describing);

    if (changed)
        host->unknown_until = now + SW_UNKNOWN_SECONDS;
    else if (previous)
        host->unknown_until = previous->unknown_until;
    else
        host->unknown_until = node->meta.created + SW_UNKNOWN_SECONDS;
}

static void set_labels(struct sw_host *host)
{
    struct sw_arena *arena = sw_object_arena(host);

    if (!host->describing || host->describing == host->node) {
        host->labels = host->node->labels;
        return;
    }
    SW_EACH (label, host->describing->labels)
        if (sw_label_is_discovered(label->key))
            sw_labels_set(&host->labels, arena, label->key, label->value);
    SW_EACH (label, host->node->labels)
        sw_labels_set(&host->labels, arena, label->key, label->value);
}

/* If a node is in several pools, the most shared one counts. */
static const struct sw_declared_pool *find_pool(const struct sw_host *host)
{
    const struct sw_declared_pool *found = NULL;

    SW_EACH (pool, host->settings->pools)
        if (sw_labels_contain(&host->labels, &pool->node_labels) &&
            (!found || pool->sharing > found->sharing))
            found = pool;
    return found;
}

/* Missing one of these only makes more pools; it never changes a verdict. */
static bool is_own_label(const struct sw_host *host, const struct sw_label *label)
{
    return sw_is_one_of(label->key, SW_TEXTS(SW_LABEL_HOSTNAME, "nvidia.com/gfd.timestamp")) ||
           (*host->meta.name && strstr(label->value, host->meta.name));
}

static void add_field(struct sw_buf *out, const char *text)
{
    sw_buf_append(out, text, strlen(text) + 1);
}

static void set_fingerprint(struct sw_host *host)
{
    SW_AUTO_BUF struct sw_buf all = {0};

    sw_buf_printf(&all, "%zu %zu %" PRId64 " %d %d %d;", host->labels.count, host->taints.count,
                  host->hardware.card_mib, host->hardware.hami, host->node == NULL,
                  host->describing == host->node);
    SW_EACH (label, host->labels) {
        bool own = host->node && is_own_label(host, label);

        if (own)
            *SW_PUSH(sw_object_arena(host), host->own_keys) = label->key;
        add_field(&all, label->key);
        add_field(&all, own ? "*" : label->value);
    }
    SW_EACH (taint, host->taints) {
        add_field(&all, taint->key);
        add_field(&all, taint->value);
        add_field(&all, taint->effect);
    }
    SW_EACH (offer, host->offers)
        sw_buf_printf(&all, "%s %" PRId64 " %" PRId64 " %d %" PRId64 ";", offer->resource,
                      offer->count, offer->devices, (int)offer->sharing,
                      offer->sharing == SW_SHARING_UNKNOWN ? host->unknown_until : 0);
    add_field(&all, host->declared ? host->declared->name : "");
    SHA256((const unsigned char *)all.data, all.length, host->fingerprint);
}

struct sw_host *sw_host_new(const struct sw_node *node, const struct sw_host *previous,
                            const struct sw_settings *settings, int64_t now)
{
    struct sw_host *host = sw_object_new(sizeof *host, host_done);

    host->meta = node->meta;
    host->node = sw_ref(node);
    host->settings = sw_ref(settings);
    host->taints = node->taints;
    host->cpu_milli = node->cpu_milli;
    host->memory_bytes = node->memory_bytes;

    remember(host, previous, now);
    set_labels(host);
    host->declared = find_pool(host);
    sw_host_read_gpus(host);
    if (host->offers.count > 0)
        set_fingerprint(host);
    return host;
}

struct sw_host *sw_host_for_pool(const struct sw_declared_pool *pool,
                                 const struct sw_settings *settings)
{
    struct sw_host *host = sw_object_new(sizeof *host, host_done);

    host->meta = (struct sw_meta){
        .key = pool->name, .namespace = "", .name = pool->name, .uid = "", .version = ""};
    host->settings = sw_ref(settings);
    host->declared = pool;
    host->labels = pool->node_labels;
    host->taints = pool->taints;
    host->cpu_milli = pool->cpu_milli;
    host->memory_bytes = pool->memory_bytes;
    sw_host_read_gpus(host);
    set_fingerprint(host);
    return host;
}

const struct sw_offer *sw_host_offer(const struct sw_host *host, const char *resource)
{
    SW_EACH (offer, host->offers)
        if (sw_equal(offer->resource, resource))
            return offer;
    return NULL;
}

enum sw_sharing sw_offer_sharing(const struct sw_host *host, const struct sw_offer *offer,
                                 int64_t now)
{
    return offer->sharing == SW_SHARING_UNKNOWN && now >= host->unknown_until ? SW_SHARING_NONE
                                                                              : offer->sharing;
}

enum sw_sharing sw_host_sharing(const struct sw_host *host, int64_t now)
{
    enum sw_sharing strongest = SW_SHARING_NONE;

    SW_EACH (offer, host->offers)
        strongest = SW_MAX(strongest, sw_offer_sharing(host, offer, now));
    return strongest;
}

const char *sw_host_pool_name(const struct sw_host *host)
{
    const char *name =
        host->declared
            ? host->declared->name
            : sw_labels_first(&host->labels,
                              SW_TEXTS(SW_POOL_LABELS, "node.kubernetes.io/instance-type"));

    return *name ? name : *host->hardware.product ? host->hardware.product : "unknown";
}

bool sw_host_is_like(const struct sw_host *a, const struct sw_host *b)
{
    return a == b || memcmp(a->fingerprint, b->fingerprint, sizeof a->fingerprint) == 0;
}

bool sw_host_has_mig(const struct sw_host *host)
{
    SW_EACH (offer, host->offers)
        if (*offer->mig_profile)
            return true;
    return false;
}

double sw_host_device_mib(const struct sw_host *host, const char *mig_profile)
{
    const struct sw_mig_profile *slice = sw_mig_profile_find(host->hardware.model, mig_profile);
    int64_t mib = slice ? slice->memory_mib : *mig_profile ? 0 : host->hardware.card_mib;

    return mib > 0 ? (double)mib : NAN;
}

const struct sw_offer *sw_host_whole_cards(const struct sw_host *host, int64_t now)
{
    const struct sw_offer *offer = sw_host_offer(host, SW_GPU);

    return offer && !*offer->mig_profile && sw_offer_sharing(host, offer, now) == SW_SHARING_NONE
               ? offer
               : NULL;
}

int64_t sw_host_divisible_mib(const struct sw_host *host)
{
    return host->hardware.hami ? host->hardware.card_mib : 0;
}

double sw_offer_card_share(const struct sw_host *host, const struct sw_offer *offer)
{
    return sw_mig_profile_share(host->hardware.model, offer->mig_profile) /
           (double)SW_MAX(offer->replicas, 1);
}
