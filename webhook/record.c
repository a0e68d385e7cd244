#include "webhook/record.h"

#include <pthread.h>

#include "shared/codec/dry_run_verdict.h"
#include "shared/http/metrics.h"
#include "shared/os/log.h"

static const struct sw_metric verdicts_total = {
    "sliceward_verdicts_total",
    SW_COUNTER,
    "Verdicts on requests that touch GPUs.",
    SW_TEXTS("subject", "outcome"),
};
static const struct sw_metric findings_total = {
    "sliceward_findings_total",
    SW_COUNTER,
    "Rules that a request broke, or might.",
    SW_TEXTS("subject", "rule", "mode", "outcome"),
};
static const struct sw_metric repeated_refusals_total = {
    "sliceward_repeated_binding_refusals_total",
    SW_COUNTER,
    "Bindings refused for a pod that had one refused before.",
    SW_TEXTS("rule"),
};

/* A hash table of fixed size. When two pods collide, the only harm is that a count starts again. */
static struct refusals {
    uint64_t pod;
    size_t count;
} refusals[4096];
static pthread_mutex_t refusals_lock = PTHREAD_MUTEX_INITIALIZER;

void sw_record_start(void)
{
    for (size_t i = 0; i < sw_rule_count; i++)
        sw_metric_start(&repeated_refusals_total, SW_TEXTS(sw_rules[i]->id));
}

static void log_finding(const struct sw_review *review, const char *subject,
                        const struct sw_finding *finding)
{
    const char *outcome = sw_outcome_names[finding->outcome];
    SW_AUTO_BUF struct sw_buf topic = {0};

    sw_metric_add(&findings_total,
                  SW_TEXTS(subject, finding->rule, sw_mode_names[finding->mode], outcome), 1);

    /* A controller retries under a new pod name each time, so the rate limit ignores the name. */
    sw_buf_printf(&topic, "%s %s %s %s", outcome, subject, review->namespace, finding->message);
    sw_log_limited(SW_LOG_INFO, topic.data, "%s %s %s/%s: %s", outcome, review->kind,
                   review->namespace, review->name, finding->message);
}

void sw_record_verdict(struct sw_review *review, const char *subject,
                       const struct sw_verdict *verdict)
{
    SW_EACH (finding, verdict->findings) {
        SW_AUTO_BUF struct sw_buf note = {0};

        if (finding->outcome == SW_OUTCOME_DENIED)
            sw_review_deny(review, finding->message);
        else if (finding->outcome == SW_OUTCOME_WARNED && !review->is_check)
            sw_review_warn(review, finding->message);
        sw_buf_printf(&note, "%s: %s", sw_outcome_names[finding->outcome], finding->message);
        sw_review_annotate(review, finding->rule, note.data);
        if (!review->dry_run)
            log_finding(review, subject, finding);
    }
    if (review->is_check) {
        const sw_texts warnings = sw_dry_run_verdict_encode(verdict, &review->arena);

        SW_EACH (warning, warnings)
            sw_review_warn(review, *warning);
    }
    if (!review->dry_run)
        sw_metric_add(&verdicts_total, SW_TEXTS(subject, sw_outcome_names[verdict->outcome]), 1);
}

size_t sw_record_refusal(const struct sw_pod *pod, const char *rule)
{
    uint64_t hash = sw_hash(pod->meta.key) ^ sw_hash(pod->meta.uid);
    struct refusals *slot = &refusals[hash % SW_COUNT(refusals)];

    pthread_mutex_lock(&refusals_lock);
    *slot = (struct refusals){hash, slot->pod == hash ? slot->count + 1 : 1};
    size_t count = slot->count;
    pthread_mutex_unlock(&refusals_lock);

    sw_metric_add(&repeated_refusals_total, SW_TEXTS(rule), count > 1 ? 1 : 0);
    return count;
}
