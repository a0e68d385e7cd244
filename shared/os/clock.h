/* clock.h: reading the time. */
#pragma once

#include "shared/base/time_text.h"

/* Seconds since the epoch. */
int64_t sw_now(void);

/* Use this clock to measure waits, because it never steps back. */
int64_t sw_monotonic_ms(void);
