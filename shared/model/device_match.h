/* device_match.h: whether a DRA device can meet a request, and how much of it the request takes. */
#pragma once

#include "shared/model/dra.h"

/* One option of a request, with its class. The class is NULL if it is not known. */
struct sw_device_query {
    const struct sw_request_option *option;
    const struct sw_claim *class;
};

enum sw_driver sw_query_driver(struct sw_device_query query);

/* Could the device meet the query if it were free? Its taints are not considered. */
bool sw_device_may_match(const struct sw_dra_device *device, struct sw_device_query query);

bool sw_device_is_tolerated(const struct sw_dra_device *device,
                            const struct sw_request_option *option);

/* In the rest, `named` has the capacities that a request names or an allocation has consumed. */

/* Does such a request leave room on the device for another one? */
bool sw_device_is_shared_by(const struct sw_dra_device *device, const sw_amounts *named);

/* Can the device hold both requests at once? */
bool sw_device_holds_both(const struct sw_dra_device *device, const sw_amounts *named,
                          const sw_amounts *other);

/* The largest part that it takes of any capacity, from 0 to 1. It is 0 where the driver sets no
 * limit on the number of allocations. */
double sw_device_part_taken(const struct sw_dra_device *device, const sw_amounts *named);

/* The capacity of that name, or NULL. */
const struct sw_device_capacity *sw_device_capacity(const struct sw_dra_device *device,
                                                    const char *name);
