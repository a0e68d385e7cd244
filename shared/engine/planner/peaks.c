#include "shared/engine/planner/peaks.h"

struct event {
    int64_t step, change;
};

static int64_t end_of(const struct sw_pod_period *period)
{
    return SW_MAX(period->steps.to, period->steps.from + 1);
}

bool sw_period_covers(const struct sw_pod_period *period, int64_t step)
{
    return step >= period->steps.from && step < end_of(period);
}

static int compare_events(const void *left, const void *right)
{
    const struct event *a = left, *b = right;

    if (a->step != b->step)
        return a->step < b->step ? -1 : 1;
    return (a->change > b->change) - (a->change < b->change);
}

static struct sw_peak peak_of(const sw_period_list *periods, bool counts_units)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct event) events = {0};
    struct sw_peak peak = {0};
    int64_t running = 0;

    SW_EACH (period, *periods) {
        int64_t amount = counts_units ? (*period)->units : 1;

        *SW_PUSH(&scratch, events) = (struct event){(*period)->steps.from, amount};
        *SW_PUSH(&scratch, events) = (struct event){end_of(*period), -amount};
    }
    SW_SORT(events, compare_events);
    SW_EACH (event, events) {
        running += event->change;
        if (event->change > 0 && running >= peak.amount)
            peak = (struct sw_peak){running, event->step};
    }
    return peak;
}

struct sw_peak sw_peak_pods(const sw_period_list *periods)
{
    return peak_of(periods, false);
}

struct sw_peak sw_peak_units(const sw_period_list *periods)
{
    return peak_of(periods, true);
}

/* A pod's name is that of its ReplicaSet, and then a dash and a random suffix. */
static size_t revision_length(const char *pod_name)
{
    const char *dash = strrchr(pod_name, '-');

    return dash ? (size_t)(dash - pod_name) : 0;
}

static int compare_revisions(const void *left, const void *right)
{
    const struct sw_pod_period *const *a = left, *const *b = right;
    size_t length = revision_length((*a)->pod_name), other = revision_length((*b)->pod_name);

    if (length != other)
        return length < other ? -1 : 1;
    return strncmp((*a)->pod_name, (*b)->pod_name, length);
}

int64_t sw_peak_pods_of_a_revision(sw_period_list *periods)
{
    int64_t most = 0;

    SW_SORT(*periods, compare_revisions);
    for (size_t first = 0, end = 0; first < periods->count; first = end) {
        while (end < periods->count &&
               compare_revisions(&periods->items[first], &periods->items[end]) == 0)
            end++;

        int64_t pods = sw_peak_pods(&(sw_period_list){periods->items + first, end - first}).amount;
        most = SW_MAX(most, pods);
    }
    return most;
}
