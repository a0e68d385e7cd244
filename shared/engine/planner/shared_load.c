#include "shared/engine/planner/shared_load.h"

/* Shares such as thirds must add up to one device. */
#define ROUNDING 1e-6

/* The planner puts no more pods than this on the shared devices of one resource of a node. */
#define MAX_PODS 512

/* It reorders the values. */
static double sum_of_largest(double *values, size_t length, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++) {
        for (size_t j = i + 1; j < length && count < length; j++) {
            if (values[j] > values[i]) {
                double larger = values[j];

                values[j] = values[i];
                values[i] = larger;
            }
        }
        sum += values[i];
    }
    return sum;
}

/* The device plugin hands out a replica of the device that has the fewest in use. That bounds how
 * many pods meet on one, but they may be the heaviest. The scheduler fills DRA devices in turn, so
 * there a device's whole number of shares may meet. */
bool sw_can_share(const struct sw_pod_demand *demand, const sw_demand_list *others,
                  const struct sw_node_info *node)
{
    const struct sw_gpu_resource *resource = &node->resources.items[demand->resource];
    double loads[MAX_PODS], memories[MAX_PODS];
    size_t pods = 1, units = (size_t)SW_MAX(demand->units, 1);

    loads[0] = demand->load_share;
    memories[0] = demand->memory_share;
    SW_EACH (other, *others) {
        if (!(*other)->shares || (*other)->resource != demand->resource)
            continue;
        if (pods == MAX_PODS)
            return false;
        loads[pods] = (*other)->load_share;
        memories[pods++] = (*other)->memory_share;
        units += (size_t)SW_MAX((*other)->units, 1);
    }

    size_t devices = (size_t)SW_MAX(resource->devices, 1),
           meeting = (units + devices - 1) / devices;
    if (resource->from_dra)
        meeting = resource->replicas > 0 ? (size_t)resource->replicas : pods;
    meeting = SW_MIN(meeting, pods);
    return sum_of_largest(loads, pods, meeting) <= 1 + ROUNDING &&
           sum_of_largest(memories, pods, meeting) <= 1 + ROUNDING;
}
