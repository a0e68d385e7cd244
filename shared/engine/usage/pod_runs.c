#include "shared/engine/usage/pod_runs.h"

#include "shared/model/history.h"

enum {
    /* A pod that is deleted while it runs has no completion time. It ends, on average, half of the
     * usual scrape interval after it was last seen. */
    UNSEEN_SECONDS = 15,
};

bool sw_pod_run_of(const struct sw_pod *pod, struct sw_pod_run *run)
{
    if (!sw_is_set(pod->node_name) || (pod->finished && pod->gpu->finished_at == 0))
        return false;
    *run = (struct sw_pod_run){.name = pod->meta.name,
                               .uid = pod->meta.uid,
                               .pod = pod,
                               .from = pod->started,
                               .to = pod->finished ? pod->gpu->finished_at : INT64_MAX,
                               .known_until = INT64_MAX};
    return true;
}

bool sw_pod_run_of_record(const struct sw_pod_record *record, struct sw_pod_run *run)
{
    if (record->started == 0 || record->requests.count == 0)
        return false;
    *run = (struct sw_pod_run){.name = record->name,
                               .uid = record->uid,
                               .record = record,
                               .from = record->started,
                               .to = record->completed,
                               .known_until = INT64_MAX};
    if (record->completed < record->started) {
        run->to = SW_MAX(record->last_seen, record->started) + UNSEEN_SECONDS;
        run->known_until = run->to + SW_STEP_SECONDS;
    }
    return true;
}
