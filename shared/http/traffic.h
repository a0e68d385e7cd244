/* traffic.h: the metrics of requests. */
#pragma once

#include "shared/http/route.h"

void sw_traffic_start(const struct sw_route *route);

/* A fine monotonic clock, in seconds. */
double sw_traffic_now(void);

/* `route` is NULL for a path that has none. */
void sw_traffic_record(const struct sw_route *route, enum sw_http_status status, double started);
