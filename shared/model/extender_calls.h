/* extender_calls.h: what sliceward's own metrics show of the scheduler's calls. */
#pragma once

#include <stdint.h>

/* The alerts use the same periods. */
enum {
    SW_CALLS_RECENT_MINUTES = 30,
    SW_CALLS_EARLIER_DAYS = 7,
    SW_CLIENT_CERTIFICATE_WARNING_DAYS = 14,
};

/* The counts are NaN, and the expiry is 0, if Prometheus has no such series. */
struct sw_extender_calls {
    double recent_bindings; /* of GPU pods */
    double recent_calls, earlier_calls;
    int64_t certificate_expiry;
};
