#include "shared/base/time_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct sw_time_text sw_time_format(int64_t seconds)
{
    struct sw_time_text result = {0};
    const time_t instant = seconds;
    struct tm fields;

    if (gmtime_r(&instant, &fields))
        strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%SZ", &fields);
    return result;
}

bool sw_time_parse(const char *text, int64_t *seconds)
{
    struct tm fields = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &fields);

    if (!rest || (size_t)(rest - text) != strlen("2000-01-01"))
        return false;
    if (*rest != '\0') {
        rest = strchr("Tt ", *rest) ? strptime(rest + 1, "%H:%M:%S", &fields) : NULL;
        if (rest && *rest == '.')
            rest += 1 + strspn(rest + 1, "0123456789");
        rest = rest ? strptime(rest, "%z", &fields) : NULL;
        if (!rest || *rest != '\0')
            return false;
    }

    const struct tm written = fields;
    time_t instant = timegm(&fields);
    if (fields.tm_mday != written.tm_mday) /* such as 30 February */
        return false;
    *seconds = instant - written.tm_gmtoff;
    return true;
}

bool sw_duration_parse(const char *text, int64_t *seconds)
{
    static const char units[] = "smhdw";
    static const int64_t unit_seconds[] = {1, SW_MINUTE, SW_HOUR, SW_DAY, 7 * SW_DAY};
    int64_t total = 0;

    do {
        char *end;
        long long count = strtoll(text, &end, 10);
        const char *unit = *end != '\0' ? strchr(units, *end) : NULL;

        if (!isdigit((unsigned char)*text) || !unit || count > INT32_MAX || total > INT32_MAX)
            return false;
        total += count * unit_seconds[unit - units];
        text = end + 1;
    } while (*text != '\0');

    *seconds = total;
    return true;
}
