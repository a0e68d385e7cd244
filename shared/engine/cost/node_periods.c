#include "shared/engine/cost/node_periods.h"

#include "shared/model/instance_types.h"

enum {
    /* A node that nothing reports for longer than this was away, and not just unobserved. */
    LONGEST_GAP_STEPS = SW_STEPS_PER_HOUR,
};

/* A price loses some digits on its way through Prometheus. */
#define SAME_PRICE_TOLERANCE 1e-5

struct describer {
    const struct sw_join *join;
    const struct sw_node_usage *node;
    struct sw_arena *arena;
    int64_t created_step; /* of the Node that exists now; INT64_MAX if none does */
};

static const char *label_of(const struct sw_node_record *record, const char *key)
{
    return record ? sw_labels_first(&record->labels, SW_TEXTS(key)) : "";
}

static bool is_in_force(const struct sw_node_record *record, int64_t step)
{
    return step >= record->first_step && step <= record->last_step;
}

/* In the step of a change, both the old record and the new one are in force. The new one wins. */
static const struct sw_node_record *record_at(const struct describer *d, enum sw_node_fact fact,
                                              int64_t step)
{
    const struct sw_node_record *found = NULL;

    SW_EACH (record, d->node->records)
        if (record->fact == fact && is_in_force(record, step))
            found = record;
    return found;
}

/* Returns the step nearest to `step` at which the fact was recorded, or INT64_MAX. */
static int64_t nearest_step(const struct describer *d, enum sw_node_fact fact, int64_t step)
{
    int64_t nearest = INT64_MAX;

    SW_EACH (record, d->node->records) {
        int64_t candidate = SW_MIN(SW_MAX(step, record->first_step), record->last_step);

        if (record->fact == fact &&
            (nearest == INT64_MAX || llabs(candidate - step) < llabs(nearest - step)))
            nearest = candidate;
    }
    return nearest;
}

static bool overlaps(const struct sw_device *device, struct sw_steps steps)
{
    SW_EACH (series, device->series)
        if ((*series)->steps.first <= steps.to && (*series)->steps.end > steps.from)
            return true;
    return false;
}

/* A node that comes back under its name may have other GPUs, so this counts the most at one step.
 */
static int64_t gpus_in_series(const struct describer *d, struct sw_steps steps)
{
    int64_t most = 0;

    for (int64_t step = steps.from; step <= steps.to; step += SW_STEPS_PER_HOUR) {
        SW_AUTO_ARENA struct sw_arena scratch = {0};
        struct sw_map gpus = {0};

        SW_EACH (device, d->node->devices)
            if (overlaps(*device, (struct sw_steps){step, step}))
                sw_map_set(&gpus, &scratch,
                           sw_arena_slice(&scratch, (*device)->id, strcspn((*device)->id, "/")),
                           *device);
        most = SW_MAX(most, (int64_t)gpus.count);
    }
    return most;
}

static const char *product_in_series(const struct describer *d, struct sw_steps steps)
{
    SW_EACH (device, d->node->devices)
        if (sw_is_set((*device)->model_name) && overlaps(*device, steps))
            return (*device)->model_name;
    return "";
}

/* Returns the profile if every device of the time was a slice of one profile, and else "". */
static const char *only_mig_profile(const struct describer *d, struct sw_steps steps)
{
    const char *profile = "";

    SW_EACH (device, d->node->devices) {
        if (!sw_is_set((*device)->mig_profile) || !overlaps(*device, steps))
            continue;
        if (sw_is_set(profile) && !sw_streq(profile, (*device)->mig_profile))
            return "";
        profile = (*device)->mig_profile;
    }
    return profile;
}

static int64_t gpus_by_labels(const sw_labels *labels)
{
    const char *name = sw_labels_first(labels, SW_TEXTS(SW_INSTANCE_TYPE_LABELS));
    int64_t count = sw_labels_count(labels, SW_GPU ".count");

    /* Under MIG's single strategy, the label counts slices. */
    if (count > 0 && !strstr(sw_labels_first(labels, SW_TEXTS(SW_LABEL_PRODUCT)), "-MIG-"))
        return count;
    for (size_t i = 0; i < SW_CLOUD_COUNT; i++)
        SW_EACH (type, sw_clouds[i].types)
            if (sw_streq(type->name, name))
                return type->gpus.count;
    return 0;
}

static int64_t gpus_by_capacity(const struct describer *d, const sw_labels *labels, int64_t step)
{
    SW_EACH (record, d->node->records)
        if (record->fact == SW_FACT_CAPACITY && is_in_force(record, step) &&
            sw_startswith(label_of(record, "resource"), "nvidia_com_gpu"))
            return (int64_t)record->value / SW_MAX(sw_labels_count(labels, SW_GPU ".replicas"), 1);
    return 0;
}

/* The node's hardware and labels, from the best source that has them. */
static struct sw_priced_node identify(const struct describer *d, struct sw_node_period *period)
{
    int64_t step = period->steps.from;
    const struct sw_node_record *own = record_at(d, SW_FACT_GPUS, step);
    const struct sw_node_record *labelled = record_at(d, SW_FACT_LABELS, step);
    const struct sw_node_info *info = d->node->info;
    struct sw_priced_node node = {.pool = "", .product = ""};

    if (info && (step >= d->created_step || !labelled)) {
        node = (struct sw_priced_node){info->labels, sw_node_pool_name(info),
                                       info->hardware.product, .gpus = info->hardware.gpus};
        period->is_estimated = !own && step < d->created_step;
    } else if (labelled) {
        const sw_labels *labels = &labelled->labels;

        node = (struct sw_priced_node){
            *labels, sw_labels_first(labels, SW_TEXTS(SW_POOL_LABELS, SW_LABEL_INSTANCE_TYPE)),
            label_of(labelled, SW_LABEL_PRODUCT), .gpus = gpus_by_labels(labels)};
    }
    if (!own && node.gpus == 0) {
        own = record_at(d, SW_FACT_GPUS, nearest_step(d, SW_FACT_GPUS, step));
        period->is_estimated = true;
    }
    if (own) {
        node.pool = label_of(own, "pool");
        node.product = label_of(own, "model");
        node.gpus = (int64_t)own->value;
    }
    if (!sw_is_set(node.product))
        node.product = product_in_series(d, period->steps);
    if (node.gpus == 0)
        node.gpus = gpus_in_series(d, period->steps);
    if (node.gpus == 0)
        node.gpus = gpus_by_capacity(d, &node.labels, step);
    return node;
}

/* The config and the lists have today's prices. So a price that `serve` recorded nearer in time
 * comes before them, and before one that OpenCost gave at another time. */
static struct sw_node_price price_during(const struct describer *d, struct sw_priced_node node,
                                         struct sw_node_period *period)
{
    int64_t step = period->steps.from, recorded_step = nearest_step(d, SW_FACT_PRICE, step);
    int64_t opencost_step = nearest_step(d, SW_FACT_OPENCOST_PRICE, step);

    if (opencost_step != INT64_MAX)
        node.opencost_hourly = record_at(d, SW_FACT_OPENCOST_PRICE, opencost_step)->value;

    const struct sw_node_price unrecorded = sw_price_of(d->join->cluster->settings, &node);
    bool is_opencosts = unrecorded.origin.source == SW_PRICE_OPENCOST;
    bool is_opencosts_of_the_time = is_opencosts && opencost_step == step && recorded_step != step;
    bool is_after_the_records =
        d->node->info && recorded_step < step && period->steps.to == d->join->history->last_step;

    if (recorded_step == INT64_MAX || is_opencosts_of_the_time ||
        (is_after_the_records && !isnan(unrecorded.hourly))) {
        period->is_estimated |= is_opencosts && opencost_step != step;
        return unrecorded;
    }
    period->is_estimated |= recorded_step != step;

    /* If the config, OpenCost or a list gives the recorded price too, name that as its source. */
    double recorded = record_at(d, SW_FACT_PRICE, recorded_step)->value;
    if (fabs(recorded - unrecorded.hourly) <= recorded * SAME_PRICE_TOLERANCE)
        return (struct sw_node_price){recorded, unrecorded.origin};
    return (struct sw_node_price){recorded, {.source = SW_PRICE_RECORDED}};
}

static void set_resource(const struct describer *d, struct sw_node_period *period,
                         struct sw_period_resource resource)
{
    SW_EACH (known, period->resources) {
        if (sw_streq(known->name, resource.name) &&
            sw_streq(known->mig_profile, resource.mig_profile)) {
            *known = resource;
            return;
        }
    }
    *SW_PUSH(d->arena, period->resources) = resource;
}

static struct sw_period_resource resource_of_node(const struct describer *d,
                                                  const struct sw_gpu_resource *resource)
{
    return (struct sw_period_resource){
        sw_metric_spelling(resource->name, d->arena), resource->mig_profile,
        sw_is_surely_shared(resource->sharing) ? (double)SW_MAX(resource->replicas, 1) : 1};
}

/* kube-state-metrics gives only the number of units, from which the replicas follow. */
static struct sw_period_resource resource_by_capacity(const struct describer *d,
                                                      const struct sw_node_period *period,
                                                      const struct sw_node_record *capacity)
{
    const char *name = label_of(capacity, "resource");
    const char *slice = sw_startswith(name, "nvidia_com_mig_");
    const struct sw_node_record *labelled = record_at(d, SW_FACT_LABELS, period->steps.from);
    const struct sw_node_info *info = d->node->info;

    for (size_t i = 0; info && i < info->resources.count; i++) {
        const struct sw_period_resource now = resource_of_node(d, &info->resources.items[i]);

        if (sw_streq(now.name, name) && (double)info->resources.items[i].count == capacity->value)
            return now;
    }
    if (slice) {
        int compute = (int)strcspn(slice, "_");
        const char *memory = slice + compute + (slice[compute] != '\0');

        return (struct sw_period_resource){name,
                                           sw_arena_printf(d->arena, "%.*s.%.*s", compute, slice,
                                                           (int)strcspn(memory, "_"), memory),
                                           1};
    }

    const char *profile =
        capacity->value > (double)period->gpus ? only_mig_profile(d, period->steps) : "";
    const struct sw_mig_profile *mig = sw_mig_profile_find(period->model, profile);
    double devices = (double)(period->gpus * (mig ? mig->per_gpu : 1));
    int64_t stated = labelled ? sw_labels_count(&labelled->labels, SW_GPU ".replicas") : 0;
    double replicas = devices > 0 ? floor(capacity->value / devices) : 1;

    return (struct sw_period_resource){name, mig ? profile : "",
                                       stated > 0 ? (double)stated : fmax(replicas, 1)};
}

static void add_resources(const struct describer *d, struct sw_node_period *period)
{
    int64_t step = period->steps.from;
    int64_t recorded = nearest_step(d, SW_FACT_REPLICAS, step);
    const struct sw_node_info *info = d->node->info;

    if (period->source == SW_FROM_KUBE_STATE) {
        SW_EACH (record, d->node->records)
            if (record->fact == SW_FACT_CAPACITY && is_in_force(record, step))
                set_resource(d, period, resource_by_capacity(d, period, record));
    } else if (recorded != INT64_MAX &&
               (recorded >= step || !info || period->steps.to < d->join->history->last_step)) {
        SW_EACH (record, d->node->records)
            if (record->fact == SW_FACT_REPLICAS && is_in_force(record, recorded))
                set_resource(d, period,
                             (struct sw_period_resource){
                                 sw_metric_spelling(label_of(record, "resource"), d->arena),
                                 label_of(record, "mig_profile"), fmax(record->value, 1)});
    } else if (info) {
        SW_EACH (resource, info->resources)
            set_resource(d, period, resource_of_node(d, resource));
    }
}

static struct sw_node_period describe(const struct describer *d, struct sw_steps steps)
{
    const struct sw_node_info *info = d->node->info;
    struct sw_node_period period = {.steps = steps, .source = SW_FROM_SERIES};

    if (record_at(d, SW_FACT_GPUS, steps.from))
        period.source = SW_FROM_SLICEWARD;
    else if (record_at(d, SW_FACT_CAPACITY, steps.from))
        period.source = SW_FROM_KUBE_STATE;
    else if (steps.from >= d->created_step)
        period.source = SW_FROM_NODE;

    const struct sw_priced_node node = identify(d, &period);
    period.product = node.product;
    period.gpus = node.gpus;
    period.model = info && sw_streq(node.product, info->hardware.product)
                       ? info->hardware.model
                       : sw_gpu_model_find(&d->join->cluster->settings->models, node.product, 0);
    period.gpu_hourly = NAN;
    if (node.gpus > 0) {
        const struct sw_node_price price = price_during(d, node, &period);

        period.gpu_hourly = price.hourly / (double)node.gpus;
        period.price_origin = price.origin;
    }
    add_resources(d, &period);
    return period;
}

/* What is known of one step. */
struct mark {
    bool exists;
    bool starts_period;
};

static void mark_steps(const struct sw_history *history, struct mark *marks, struct sw_steps steps,
                       bool exists)
{
    int64_t from = SW_MAX(steps.from, history->first_step),
            to = SW_MIN(steps.to, history->last_step);

    if (from > to)
        return;
    marks[from - history->first_step].starts_period = true;
    marks[to + 1 - history->first_step].starts_period = true;
    for (int64_t step = from; exists && step <= to; step++)
        marks[step - history->first_step].exists = true;
}

/* Where no record and no Node says that the node existed, its series can. */
static void mark_series(const struct describer *d, struct mark *marks)
{
    const struct sw_history *history = d->join->history;
    int64_t end = SW_MIN(d->created_step, history->last_step + 1);

    SW_EACH (device, d->node->devices) {
        SW_EACH (series, (*device)->series) {
            for (int64_t step = SW_MAX((*series)->steps.first, history->first_step);
                 step < SW_MIN((*series)->steps.end, end); step++) {
                struct mark *mark = &marks[step - history->first_step];

                mark->exists = mark->exists || sw_sample_exists(sw_series_at(*series, step));
            }
        }
    }
}

static void fill_short_gaps(struct mark *marks, size_t count)
{
    size_t previous = SIZE_MAX;

    for (size_t i = 0; i < count; i++) {
        if (!marks[i].exists)
            continue;
        if (previous != SIZE_MAX && i - previous - 1 <= LONGEST_GAP_STEPS)
            for (size_t gap = previous + 1; gap < i; gap++)
                marks[gap].exists = true;
        previous = i;
    }
}

static sw_node_periods periods_of(const struct sw_join *join, const struct sw_node_usage *node,
                                  struct sw_arena *arena)
{
    const struct sw_history *history = join->history;
    const struct describer d = {join, node, arena,
                                node->info ? sw_step_of(node->info->meta.created) : INT64_MAX};
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct mark *marks = SW_NEW(&scratch, struct mark, join->step_count + 1);
    sw_node_periods periods = {0};

    mark_steps(history, marks, (struct sw_steps){d.created_step, INT64_MAX}, true);
    SW_EACH (record, node->records)
        mark_steps(history, marks, (struct sw_steps){record->first_step, record->last_step},
                   record->fact == SW_FACT_GPUS || record->fact == SW_FACT_CAPACITY);
    mark_series(&d, marks);
    fill_short_gaps(marks, join->step_count);

    for (size_t from = 0, end = 1; from < join->step_count; from = end++) {
        while (marks[from].exists && marks[end].exists && !marks[end].starts_period)
            end++;
        if (marks[from].exists)
            *SW_PUSH(arena, periods) =
                describe(&d, (struct sw_steps){history->first_step + (int64_t)from,
                                               history->first_step + (int64_t)end - 1});
    }
    return periods;
}

/* Nodes of one model and size are most likely of one instance type. A size of 0 stands for any. */
static const char *kind_key(const struct sw_node_period *period, int64_t gpus,
                            struct sw_arena *arena)
{
    return sw_arena_printf(arena, "%s/%lld", sw_period_model_name(period), (long long)gpus);
}

static void add_price(struct sw_map *prices, const char *key, const struct sw_node_period *period,
                      struct sw_arena *arena)
{
    struct sw_mean *mean = sw_map_get(prices, key);

    if (!mean) {
        mean = SW_NEW(arena, struct sw_mean, 1);
        sw_map_set(prices, arena, key, mean);
    }
    sw_mean_add(mean, period->gpu_hourly, sw_steps_hours(period->steps));
}

/* A node whose labels are lost gets the mean price of the nodes that have its GPU model. One whose
 * labels are known, and have no price, stays without. */
static void price_by_similar_nodes(const struct sw_join *join, const sw_node_periods *all)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_map prices = {0};

    for (size_t i = 0; i < join->nodes.count; i++) {
        SW_EACH (period, all[i]) {
            if (isnan(period->gpu_hourly) || !sw_is_set(period->product))
                continue;
            add_price(&prices, kind_key(period, period->gpus, &scratch), period, &scratch);
            add_price(&prices, kind_key(period, 0, &scratch), period, &scratch);
        }
    }
    for (size_t i = 0; i < join->nodes.count; i++) {
        const struct describer d = {.node = join->nodes.items[i]};

        SW_EACH (period, all[i]) {
            const struct sw_node_record *labelled =
                record_at(&d, SW_FACT_LABELS, period->steps.from);
            if (!isnan(period->gpu_hourly) || d.node->info ||
                sw_is_set(label_of(labelled, SW_LABEL_INSTANCE_TYPE)))
                continue;

            const struct sw_mean *mean =
                sw_map_get(&prices, kind_key(period, period->gpus, &scratch));
            if (!mean)
                mean = sw_map_get(&prices, kind_key(period, 0, &scratch));
            if (mean) {
                period->gpu_hourly = sw_mean_of(mean);
                period->is_estimated = true;
            }
        }
    }
}

const sw_node_periods *sw_node_periods_of(const struct sw_join *join, struct sw_arena *arena)
{
    sw_node_periods *all = SW_NEW(arena, sw_node_periods, join->nodes.count);

    for (size_t i = 0; i < join->nodes.count; i++)
        all[i] = periods_of(join, join->nodes.items[i], arena);
    price_by_similar_nodes(join, all);
    return all;
}
