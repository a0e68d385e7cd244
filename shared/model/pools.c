#include "shared/model/pools.h"

typedef SW_LIST(const struct sw_host *) host_list;

static void pools_done(void *object)
{
    const struct sw_pools *pools = object;

    SW_EACH (pool, pools->all)
        SW_EACH (host, pool->hosts)
            sw_unref(*host);
}

static int compare_fingerprints(const struct sw_host *a, const struct sw_host *b)
{
    return memcmp(a->fingerprint, b->fingerprint, sizeof a->fingerprint);
}

static int compare_hosts(const void *left, const void *right)
{
    const struct sw_host *a = *(const struct sw_host *const *)left,
                         *b = *(const struct sw_host *const *)right;
    int order = compare_fingerprints(a, b);

    return order != 0 ? order : strcmp(a->meta.name, b->meta.name);
}

static int compare_pools(const void *left, const void *right)
{
    const struct sw_pool *a = left, *b = right;

    return strcmp(a->hosts.items[0]->meta.name, b->hosts.items[0]->meta.name);
}

/* An autoscaler may have started a smaller node than the pool can have. */
static bool stands_for(const struct sw_host *host, const struct sw_declared_pool *pool)
{
    SW_EACH (amount, pool->resources) {
        const struct sw_offer *offer = sw_host_offer(host, amount->resource);

        if (amount->count != SW_ANY_NUMBER && (!offer || offer->count < amount->count))
            return false;
    }
    return host->node && sw_labels_contain(&host->labels, &pool->node_labels);
}

static bool has_live_node(const host_list *hosts, const struct sw_declared_pool *pool)
{
    SW_EACH (host, *hosts)
        if (stands_for(*host, pool))
            return true;
    return false;
}

static int64_t least_stated(int64_t least, int64_t amount)
{
    return amount > 0 ? SW_MIN(least, amount) : least;
}

struct sw_pools *sw_pools_new(const struct sw_table *hosts, const struct sw_settings *settings)
{
    struct sw_pools *pools = sw_object_new(sizeof *pools, pools_done);
    struct sw_arena *arena = sw_object_arena(pools);
    bool autoscaled = settings->autoscaled == SW_AUTOSCALED_YES;
    const struct sw_host *host;
    host_list members = {0};

    SW_TABLE_EACH (host, hosts) {
        autoscaled |= host->node->autoscaled && settings->autoscaled == SW_AUTOSCALED_DETECT;
        if (host->offers.count > 0)
            *SW_PUSH(arena, members) = sw_ref(host);
    }
    SW_EACH (declared, settings->pools)
        if (!has_live_node(&members, declared))
            *SW_PUSH(arena, members) = sw_host_for_pool(declared, settings);
    pools->may_hide_pools = autoscaled && settings->pools.count == 0;

    struct sw_pool *pool = NULL;
    SW_SORT(members, compare_hosts);
    SW_EACH (member, members) {
        if (!pool || compare_fingerprints(pool->hosts.items[0], *member) != 0) {
            pool = SW_PUSH(arena, pools->all);
            *pool = (struct sw_pool){{member, 0}, INT64_MAX, INT64_MAX};
        }
        pool->hosts.count++;
        pool->least_cpu_milli = least_stated(pool->least_cpu_milli, (*member)->cpu_milli);
        pool->least_memory_bytes = least_stated(pool->least_memory_bytes, (*member)->memory_bytes);
    }
    SW_SORT(pools->all, compare_pools);
    return pools;
}

bool sw_pools_still_hold(const struct sw_host *before, const struct sw_host *after)
{
    if (!before)
        return after->offers.count == 0 && !after->node->autoscaled;
    SW_EACH (key, before->own_keys)
        if (!sw_labels_has(&after->labels, *key, sw_labels_get(&before->labels, *key)))
            return false;
    return compare_fingerprints(before, after) == 0 && before->cpu_milli == after->cpu_milli &&
           before->memory_bytes == after->memory_bytes &&
           before->node->autoscaled == after->node->autoscaled;
}
