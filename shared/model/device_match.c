#include "shared/model/device_match.h"

#include <math.h>

#include "shared/model/quantity.h"

enum sw_driver sw_query_driver(struct sw_device_query query)
{
    enum sw_driver own = query.option->selector.driver, of_class = SW_DRIVER_UNSTATED;

    if (query.class)
        of_class = query.class->selector.driver;
    if (own == SW_DRIVER_OTHER || of_class == SW_DRIVER_OTHER)
        return SW_DRIVER_OTHER;
    if (sw_is_one_of(query.option->class_name, SW_TEXTS(SW_DRA_DRIVER, "mig.nvidia.com")))
        return SW_DRIVER_NVIDIA;
    return SW_MAX(own, of_class);
}

const struct sw_device_capacity *sw_device_capacity(const struct sw_dra_device *device,
                                                    const char *name)
{
    SW_EACH (capacity, device->capacities)
        if (sw_streq(capacity->name, name))
            return capacity;
    return NULL;
}

/* The scheduler rounds a request up to what the capacity's policy allows. */
static int64_t rounded_up(const struct sw_device_capacity *capacity, int64_t amount)
{
    SW_EACH (valid, capacity->valid_amounts)
        if (*valid >= amount)
            return *valid;
    if (amount <= capacity->least)
        return capacity->least;
    if (capacity->step == 0)
        return amount;

    int64_t steps = (amount - capacity->least - 1) / capacity->step + 1;
    return sw_quantity_add(capacity->least, sw_quantity_multiply(steps, capacity->step));
}

static int64_t consumed(const struct sw_device_capacity *capacity, const sw_amounts *named)
{
    SW_EACH (amount, *named)
        if (sw_streq(amount->resource, capacity->name))
            return rounded_up(capacity, amount->count);
    return capacity->by_default;
}

static bool passes(const struct sw_dra_device *device, const struct sw_device_selector *selector)
{
    SW_EACH (test, selector->tests)
        if (!sw_requirement_accepts(test, sw_labels_get(&device->attributes, test->key)))
            return false;
    return true;
}

/* Without the class itself, NVIDIA's two classes are known by their names. */
static bool is_in_class(const struct sw_dra_device *device, struct sw_device_query query)
{
    if (query.class)
        return passes(device, &query.class->selector);
    return !sw_streq(query.option->class_name,
                     sw_is_set(device->mig_profile) ? SW_DRA_DRIVER : "mig.nvidia.com");
}

bool sw_device_may_match(const struct sw_dra_device *device, struct sw_device_query query)
{
    if (!is_in_class(device, query) || !passes(device, &query.option->selector))
        return false;

    /* On a device that allows only one allocation, a named capacity is a minimum size. */
    SW_EACH (amount, query.option->capacities) {
        const struct sw_device_capacity *capacity = sw_device_capacity(device, amount->resource);

        if (!capacity || amount->count > capacity->total ||
            (device->allows_several && rounded_up(capacity, amount->count) > capacity->most))
            return false;
    }
    return sw_query_driver(query) != SW_DRIVER_OTHER;
}

bool sw_device_is_tolerated(const struct sw_dra_device *device,
                            const struct sw_request_option *option)
{
    SW_EACH (taint, device->taints) {
        bool is_covered = false;

        SW_EACH (toleration, option->tolerations)
            is_covered |= sw_toleration_covers(toleration, taint);
        if (!is_covered)
            return false;
    }
    return true;
}

bool sw_device_is_shared_by(const struct sw_dra_device *device, const sw_amounts *named)
{
    SW_EACH (capacity, device->capacities)
        if (consumed(capacity, named) > capacity->total - capacity->least)
            return false;
    return device->allows_several;
}

bool sw_device_holds_both(const struct sw_dra_device *device, const sw_amounts *named,
                          const sw_amounts *other)
{
    SW_EACH (capacity, device->capacities)
        if (consumed(capacity, named) > capacity->total - consumed(capacity, other))
            return false;
    return device->allows_several;
}

double sw_device_part_taken(const struct sw_dra_device *device, const sw_amounts *named)
{
    double largest = 0;

    if (!sw_device_is_shared_by(device, named))
        return 1;
    SW_EACH (capacity, device->capacities)
        if (capacity->total > 0)
            largest = fmax(largest, (double)consumed(capacity, named) / (double)capacity->total);
    return largest;
}
