/* settings.h: the config file as plain data. An object (refcount.h). */
#pragma once

#include "shared/model/catalogue.h"
#include "shared/model/objects.h"
#include "shared/model/quantity.h"

enum sw_mode {
    SW_MODE_OFF,
    SW_MODE_AUDIT,
    SW_MODE_WARN,
    SW_MODE_ENFORCE,
};

/* Indexed by enum sw_mode, and ended by NULL. */
extern const char *const sw_mode_names[];

struct sw_rule_mode {
    const char *rule;
    enum sw_mode mode;
};

#define SW_NO_CAP INT64_C(-1)

/* What may differ from one namespace to the next. */
struct sw_scope {
    const char *pattern; /* a name or a glob */
    SW_LIST(struct sw_rule_mode) rules;
    bool sets_cap;
    int64_t replica_cap;
};

struct sw_exemption {
    const char *pattern, *rule, *reason;
    int64_t expires; /* 0 for never */
};

/* What a pool offers if it does not say. No quantity is this large. */
#define SW_ANY_NUMBER (SW_QUANTITY_MAX + 1)

/* A pool as the config declares it, or as an autoscaler's own object does (pool_discovery.h). */
struct sw_declared_pool {
    const char *name;
    sw_labels node_labels;
    enum sw_sharing sharing;
    bool states_sharing; /* the config gives `sharing`, so it is not just the default */
    sw_amounts resources;
    int64_t cpu_milli, memory_bytes; /* 0 if not given */
    sw_taints taints;
    const struct sw_future_nodes *future; /* NULL for a pool of the config */
};

struct sw_price {
    const char *region; /* empty for any */
    const char *instance_type;
    double on_demand, spot; /* USD a node-hour; NaN if not given */
};

/* The price of a pool or of a GPU model, in USD an hour. One of the two is NaN. */
struct sw_flat_price {
    const char *name;
    double per_node, per_gpu;
};
typedef SW_LIST(struct sw_flat_price) sw_flat_prices;

enum sw_memory_basis {
    SW_MEMORY_PEAK,
    SW_MEMORY_P95,
};

struct sw_engine_settings {
    int64_t window_seconds;
    double idle_below, under_used_below, memory_under_used_below; /* per cent */
    double low_below, medium_below;
    enum sw_memory_basis memory_basis;
    double memory_margin;
    int max_replicas;
    double production_load_limit; /* per cent of its device */
    double headroom;              /* per cent of each pool's GPUs */
};

struct sw_sigv4_settings {
    const char *region;           /* NULL if requests are not signed */
    sw_texts credentials_command; /* empty if the keys are in the environment */
};

/* Text that is not set is NULL. A command is a program and its arguments. */
struct sw_prometheus_settings {
    sw_texts token_command;
    struct sw_sigv4_settings sigv4;
    const char *bearer_token_file, *username, *password_file, *ca_file;
    const char *tenant_header, *tenant;
    sw_labels selector;
};

struct sw_scorecard_row {
    const char *name, *query, *unit;
};

enum sw_autoscaled {
    SW_AUTOSCALED_DETECT,
    SW_AUTOSCALED_YES,
    SW_AUTOSCALED_NO,
};

struct sw_settings {
    sw_texts production_patterns;
    sw_labels production_labels;
    SW_LIST(struct sw_declared_pool) pools;
    enum sw_autoscaled autoscaled;
    sw_renamed_keys renamed_keys;
    sw_texts reservation_namespaces;

    struct sw_scope everywhere;
    SW_LIST(struct sw_scope) scopes;
    struct sw_map scopes_by_pattern;
    SW_LIST(const struct sw_scope *) wildcard_scopes; /* those that may match another name */
    SW_LIST(struct sw_exemption) exemptions;
    bool deny_workloads;
    const char *scheduler_name; /* /mutate sets it on GPU pods; NULL for none */

    struct sw_engine_settings engine;
    sw_gpu_models models;
    SW_LIST(struct sw_scorecard_row) scorecard;
    struct sw_prometheus_settings prometheus;
    double discount;
    SW_LIST(struct sw_price) prices;
    sw_flat_prices pool_prices, model_prices;
};

/* Returns the defaults, for the caller to change before sharing them. */
struct sw_settings *sw_settings_new(void);

/* Call it once, when `scopes` is complete. */
void sw_settings_index_scopes(struct sw_settings *settings);

SW_MUST_USE bool sw_window_parse(const char *text, int64_t *seconds, struct sw_error *err);

bool sw_pattern_matches(const char *pattern, const char *name);

/* Returns the mode that the config gives a rule for this namespace in particular, or NULL. An exact
 * name wins, then the first glob that sets the rule. */
const struct sw_rule_mode *sw_settings_override(const struct sw_settings *settings,
                                                const char *namespace, const char *rule);

/* Returns NULL if the scope does not set the rule. */
const struct sw_rule_mode *sw_scope_rule(const struct sw_scope *scope, const char *rule);

/* Returns the namespace's own cap, found as an override is, or else the global one. Either may be
 * SW_NO_CAP. */
int64_t sw_settings_replica_cap(const struct sw_settings *settings, const char *namespace);

/* Returns the exemption in force at `now`, or NULL. */
const struct sw_exemption *sw_settings_exemption(const struct sw_settings *settings,
                                                 const char *namespace, const char *rule,
                                                 int64_t now);

bool sw_exemption_has_expired(const struct sw_exemption *exemption, int64_t now);
