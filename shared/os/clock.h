/* clock.h: reading the time. */
#pragma once

#include "shared/base/time_text.h"

/* Seconds since the epoch. */
int64_t sw_now(void);

/* For measuring waits: it never steps back. */
int64_t sw_monotonic_ms(void);
