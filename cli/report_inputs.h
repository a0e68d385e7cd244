/* report_inputs.h: reads the cluster and Prometheus, and runs the engine once, for a command. */
#pragma once

#include "cli/source.h"
#include "shared/report/workloads.h"
#include "shared/telemetry/discovery.h"
#include "shared/telemetry/prometheus.h"

/* A zeroed one is empty. */
struct sw_report_inputs {
    const struct sw_options *options;
    struct sw_source source;
    enum sw_reading reading;
    int64_t window_seconds;

    /* The store that was given or found. Its selector lacks the history's `cluster`. */
    struct sw_prometheus prometheus;
    const char *prometheus_title; /* for people; NULL if there is no store */
    struct sw_store_credentials credentials;
    const struct sw_store_discovery *discovery; /* NULL unless the Services were searched */
    bool names_prometheus; /* the command says itself where its history is from, or why it has none
                            */
    struct sw_arena arena;

    const struct sw_join *join;
    const struct sw_analysis *analysis;
    sw_workload_list workloads; /* for a report, those that -n and --status select */
};

void sw_report_inputs_done(struct sw_report_inputs *inputs);
#define SW_AUTO_REPORT_INPUTS SW_CLEANUP(sw_report_inputs_done)

/* Reads the cluster. It does not call Prometheus yet. */
SW_MUST_USE bool sw_report_inputs_open(struct sw_report_inputs *inputs,
                                       const struct sw_options *options, enum sw_reading reading,
                                       struct sw_error *err);

/* For a command that only applies the rules: reads the cluster, and returns the state that `serve`
 * would judge by, or NULL with `err` set. The inputs keep it. Prometheus is called only if its
 * series could change a verdict, and a failure there is a warning. */
SW_MUST_USE const struct sw_cluster_state *
sw_report_inputs_to_judge(struct sw_report_inputs *inputs, const struct sw_options *options,
                          enum sw_reading reading, struct sw_error *err);

/* The flag of such a command. */
#define SW_FLAG_PROMETHEUS_TO_JUDGE \
    { \
        "prometheus-url", "URL", \
            "The Prometheus whose series tell a node with two GPU models from a shared one." \
    }

/* Sets `join` and `analysis`, for the window that ends at --at. Without --prometheus-url, it first
 * looks for a store in a live cluster. After SW_READ_TO_CONSOLIDATE, the
 * analysis also says which nodes can go, as that of `serve` does. */
SW_MUST_USE bool sw_report_inputs_analyze(struct sw_report_inputs *inputs, struct sw_error *err);

/* Returns the sentences that a command with `names_prometheus` shows beside the store's title. */
sw_texts sw_report_inputs_notes(const struct sw_report_inputs *inputs, struct sw_arena *arena);

/* Reads the window that ends at the time in the flag `end_flag`, or now if that was not given.
 * Returns a new join, or NULL with `err` set. */
SW_MUST_USE const struct sw_join *sw_report_inputs_join(const struct sw_report_inputs *inputs,
                                                        const char *end_flag, struct sw_error *err);
