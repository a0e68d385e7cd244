/* time_text.h: times and durations, in seconds and as text. */
#pragma once

#include "shared/base/macros.h"

#define SW_MINUTE INT64_C(60)
#define SW_HOUR (60 * SW_MINUTE)
#define SW_DAY (24 * SW_HOUR)

struct sw_time_text {
    char text[32];
};

/* Writes RFC 3339, in UTC. */
struct sw_time_text sw_time_format(int64_t seconds);

/* Reads RFC 3339, or a bare date, which means its first second in UTC. */
SW_MUST_USE bool sw_time_parse(const char *text, int64_t *seconds);

/* Reads one or more of "90s", "30m", "12h", "7d", "2w", joined as in "1d12h". */
SW_MUST_USE bool sw_duration_parse(const char *text, int64_t *seconds);
