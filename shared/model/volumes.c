#include "shared/model/volumes.h"

const struct sw_volume *sw_volume_of_claim(const struct sw_cluster_state *cluster, const char *key)
{
    const struct sw_volume_claim *claim = sw_cluster_get(cluster, SW_KIND_VOLUME_CLAIM, key);

    return claim ? sw_cluster_get(cluster, SW_KIND_VOLUME, claim->volume) : NULL;
}
