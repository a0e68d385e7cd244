#include "shared/os/clock.h"

#include <time.h>

int64_t sw_now(void)
{
    return time(NULL);
}

int64_t sw_monotonic_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
