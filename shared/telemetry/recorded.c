/* recorded.c
 *
 * Every query takes the largest value among the copies of a series. So two instances of sliceward,
 * or two jobs that scrape kube-state-metrics, double nothing.
 */
#include "shared/telemetry/recorded.h"

#include "shared/base/buf.h"
#include "shared/model/prices.h"
#include "shared/telemetry/opencost.h"

/* Prometheus renames a label to exported_* where it clashes with one of the target's own. */
#define NODE "node, exported_node"
#define POD "namespace, exported_namespace, pod, exported_pod, uid"

#define POD_REQUESTS "kube_pod_container_resource_requests"
#define GPU_RESOURCES "resource=~\"nvidia_com_(gpu|gpu_shared|mig_.+)\""

enum {
    CHUNK_STEPS = 288,

    /* The nodes' queries give a point for each step, so a large fleet gets shorter chunks. */
    MIN_NODE_CHUNK_STEPS = 36,

    /* These hold a sample of every pod that is still there, even if the last has only begun. */
    TAIL_STEPS = SW_REREAD_STEPS + 1,
};

enum pod_fact {
    REQUEST,
    LAST_SEEN,
    STARTED,
    COMPLETED,
    OWNER,
    LABEL,
};

struct reader {
    const struct sw_prometheus *prometheus;
    struct sw_records *records;
    struct sw_arena *arena; /* of the records */
    struct sw_arena scratch;
    struct sw_error *err;

    SW_LIST(struct sw_node_record) nodes;
    SW_LIST(struct sw_pod_record *) pods;
    struct sw_map newest; /* by node, fact and labels: the index in `nodes` of the last record */
    struct sw_map pods_by_id; /* "NAMESPACE/POD/UID" */
    struct sw_map texts;      /* many records have the same ones */
    struct sw_map gpu_pods;   /* "NAMESPACE/POD", for those whose label is wanted */

    /* The query under way. */
    int64_t first_step, last_step;
    enum sw_node_fact node_fact;
    enum pod_fact pod_fact;
    sw_labels node_labels; /* each key that a record keeps, with its name in the series */
    const char *label;     /* as the series name it */
};

static const char *kept(struct reader *r, const char *text)
{
    const char *copy = sw_map_get(&r->texts, text);

    if (!copy) {
        copy = sw_arena_text(r->arena, text);
        sw_map_set(&r->texts, &r->scratch, copy, copy);
    }
    return copy;
}

static const char *own_label(const sw_labels *labels, const char *exported_name)
{
    const char *value = sw_series_label(labels, exported_name);

    return sw_is_set(value) ? value : sw_series_label(labels, exported_name + strlen("exported_"));
}

/* Copies the record, or lengthens the last one of its series if that says the same. */
static void add_node_record(struct reader *r, const struct sw_node_record *record)
{
    SW_AUTO_BUF struct sw_buf key = {0};

    sw_buf_printf(&key, "%s\n%d", record->node, (int)record->fact);
    SW_EACH (label, record->labels)
        sw_buf_printf(&key, "\n%s=%s", label->key, label->value);

    size_t *index = sw_map_get(&r->newest, key.data);
    struct sw_node_record *last = index ? &r->nodes.items[*index] : NULL;
    if (last && last->value == record->value && record->first_step >= last->first_step &&
        record->first_step <= last->last_step + 1) {
        last->last_step = SW_MAX(last->last_step, record->last_step);
        return;
    }

    struct sw_node_record copy = *record;
    copy.node = kept(r, record->node);
    SW_MOVE(r->arena, copy.labels);
    SW_EACH (label, copy.labels)
        *label = (struct sw_label){kept(r, label->key), kept(r, label->value)};
    if (!index) {
        index = SW_NEW(&r->scratch, size_t, 1);
        sw_map_set(&r->newest, &r->scratch, sw_arena_text(&r->scratch, key.data), index);
    }
    *index = r->nodes.count;
    *SW_PUSH(&r->scratch, r->nodes) = copy;
}

static void on_node(void *context, const sw_labels *labels, const sw_points *points)
{
    struct reader *r = context;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_node_record record = {own_label(labels, "exported_node"), .fact = r->node_fact};

    SW_EACH (label, r->node_labels)
        if (sw_is_set(sw_series_label(labels, label->value)))
            sw_labels_set(&record.labels, &scratch, label->key,
                          sw_series_label(labels, label->value));
    for (size_t from = 0, end = 1; from < points->count; from = end++) {
        const struct sw_point *items = points->items;

        while (end < points->count && items[end].value == items[from].value &&
               items[end].step == items[end - 1].step + 1)
            end++;
        record.value = items[from].value;
        record.first_step = SW_MAX(items[from].step, r->first_step);
        record.last_step = SW_MIN(items[end - 1].step, r->last_step);
        if (sw_is_set(record.node) && record.value > 0 && record.value < INT32_MAX &&
            record.first_step <= record.last_step)
            add_node_record(r, &record);
    }
}

static const char *metric(struct reader *r, const char *name, const char *matchers)
{
    return sw_promql_selector(&r->scratch, name, matchers, &r->prometheus->selector);
}

static const char *label_name(struct reader *r, const char *key)
{
    return sw_arena_printf(&r->scratch, "label_%s", sw_metric_spelling(key, &r->scratch));
}

static bool read_node_fact(struct reader *r, enum sw_node_fact fact, const char *selector,
                           const char *const *keys)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    r->node_fact = fact;
    r->node_labels = (sw_labels){0};
    sw_buf_add(&text, "max by (" NODE);
    for (; *keys; keys++) {
        const char *name = fact == SW_FACT_LABELS ? label_name(r, *keys) : *keys;

        sw_labels_set(&r->node_labels, &r->scratch, *keys, name);
        sw_buf_printf(&text, ", %s", name);
    }
    sw_buf_printf(&text, ") (last_over_time(%s[5m]))", selector);

    const struct sw_query query = {text.data, r->first_step, r->last_step, 1, on_node, r, NULL};
    return sw_prometheus_query(r->prometheus, &query, r->err) == SW_QUERY_OK;
}

/* The labels that a node's price and its GPUs depend on. The list ends with NULL. */
static const char *const *node_label_keys(struct sw_arena *arena)
{
    sw_texts keys = {0};

    for (const char *const *key =
             SW_TEXTS(SW_INSTANCE_TYPE_LABELS, SW_REGION_LABELS, SW_POOL_LABELS, SW_LABEL_PRODUCT,
                      "nvidia.com/gpu.count", "nvidia.com/gpu.replicas");
         *key; key++)
        *SW_PUSH(arena, keys) = *key;
    for (const struct sw_label *mark = sw_spot_labels; mark->key; mark++)
        *SW_PUSH(arena, keys) = mark->key;
    *SW_PUSH(arena, keys) = NULL;
    return keys.items;
}

static bool read_opencost_prices(struct reader *r)
{
    const char *text = sw_opencost_query(&r->prometheus->selector, &r->scratch);
    const struct sw_query query = {text, r->first_step, r->last_step, 1, on_node, r, NULL};

    r->node_fact = SW_FACT_OPENCOST_PRICE;
    r->node_labels = (sw_labels){0};
    return sw_prometheus_query(r->prometheus, &query, r->err) == SW_QUERY_OK;
}

static bool read_nodes(struct reader *r)
{
    static const char *const none[] = {NULL};

    return read_node_fact(r, SW_FACT_GPUS, metric(r, SW_METRIC_NODE_GPUS, ""),
                          SW_TEXTS("model", "pool")) &&
           read_node_fact(r, SW_FACT_PRICE, metric(r, SW_METRIC_NODE_PRICE, ""), none) &&
           read_node_fact(r, SW_FACT_REPLICAS, metric(r, SW_METRIC_NODE_REPLICAS, ""),
                          SW_TEXTS("resource", "mig_profile", "sharing")) &&
           read_node_fact(r, SW_FACT_CAPACITY,
                          metric(r, "kube_node_status_capacity", GPU_RESOURCES),
                          SW_TEXTS("resource")) &&
           read_node_fact(r, SW_FACT_LABELS, metric(r, "kube_node_labels", ""),
                          node_label_keys(&r->scratch)) &&
           read_opencost_prices(r);
}

static struct sw_pod_record *add_pod(struct reader *r, const struct sw_pod_record *from)
{
    struct sw_pod_record *pod = SW_NEW(&r->scratch, struct sw_pod_record, 1);

    *pod = *from;
    pod->namespace = kept(r, from->namespace);
    pod->name = sw_arena_text(r->arena, from->name);
    pod->uid = sw_arena_text(r->arena, from->uid);
    pod->node = kept(r, from->node);
    pod->owner_kind = kept(r, from->owner_kind);
    pod->owner_name = kept(r, from->owner_name);
    pod->requests = (sw_amounts){0};
    SW_EACH (request, from->requests)
        *SW_PUSH(&r->scratch, pod->requests) =
            (struct sw_amount){kept(r, request->resource), request->count};
    sw_map_set(&r->pods_by_id, &r->scratch,
               sw_arena_printf(&r->scratch, "%s/%s/%s", pod->namespace, pod->name, pod->uid), pod);
    *SW_PUSH(&r->scratch, r->pods) = pod;
    return pod;
}

static void set_request(struct reader *r, struct sw_pod_record *pod, const char *resource,
                        int64_t count)
{
    SW_EACH (request, pod->requests)
        if (sw_streq(request->resource, resource))
            return;
    *SW_PUSH(&r->scratch, pod->requests) = (struct sw_amount){kept(r, resource), count};
}

static void set_label(struct reader *r, const char *key, const char *value)
{
    if (sw_is_set(value))
        sw_map_set(&r->records->label_values, r->arena, kept(r, key), kept(r, value));
}

static void on_pod(void *context, const sw_labels *labels, const sw_points *points)
{
    struct reader *r = context;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_pod_record identity = {own_label(labels, "exported_namespace"),
                                           own_label(labels, "exported_pod"),
                                           sw_series_label(labels, "uid"),
                                           own_label(labels, "exported_node"),
                                           "",
                                           .owner_name = ""};
    const char *name = sw_arena_printf(&scratch, "%s/%s", identity.namespace, identity.name);
    const char *id = sw_arena_printf(&scratch, "%s/%s", name, identity.uid);
    struct sw_pod_record *pod = sw_map_get(&r->pods_by_id, id);
    double value = points->count > 0 ? points->items[0].value : NAN;

    if (!(value >= 1 && value < 1e11))
        return;
    if (r->pod_fact == LABEL && sw_map_get(&r->gpu_pods, name)) {
        set_label(r, id, sw_series_label(labels, r->label));
        set_label(r, name, sw_series_label(labels, r->label));
    }
    if (r->pod_fact == REQUEST && !pod && sw_is_set(identity.node))
        pod = add_pod(r, &identity);
    if (!pod)
        return;

    if (r->pod_fact == REQUEST) {
        set_request(r, pod, sw_series_label(labels, "resource"), (int64_t)value);
        pod->last_seen = SW_MAX(pod->last_seen, (r->first_step - 1) * SW_STEP_SECONDS);
    } else if (r->pod_fact == LAST_SEEN) {
        pod->last_seen = SW_MAX(pod->last_seen, (int64_t)value);
    } else if (r->pod_fact == STARTED) {
        pod->started = (int64_t)value;
    } else if (r->pod_fact == COMPLETED) {
        pod->completed = (int64_t)value;
        pod->last_seen = SW_MAX(pod->last_seen, pod->completed);
    } else if (r->pod_fact == OWNER &&
               !sw_is_one_of(sw_series_label(labels, "owner_kind"), SW_TEXTS("<none>", "Node"))) {
        pod->owner_kind = kept(r, sw_series_label(labels, "owner_kind"));
        pod->owner_name = kept(r, sw_series_label(labels, "owner_name"));
    }
}

static bool read_window(struct reader *r, sw_series_visitor *visit, const char *text)
{
    const struct sw_query query = {text, r->first_step, r->last_step, 1, visit, r, NULL};

    return sw_prometheus_query_window(r->prometheus, &query, r->err) == SW_QUERY_OK;
}

SW_PRINTF(3, 4)
static bool read_pod_fact(struct reader *r, enum pod_fact fact, const char *format, ...)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    va_list arguments;

    va_start(arguments, format);
    sw_buf_vprintf(&text, format, arguments);
    va_end(arguments);
    r->pod_fact = fact;
    return read_window(r, on_pod, text.data);
}

static bool read_last_seen_of(struct reader *r, const char *matchers)
{
    return read_pod_fact(r, LAST_SEEN,
                         "max by (" POD ") (max_over_time(timestamp(%s)[$window:1m]))",
                         metric(r, POD_REQUESTS, matchers));
}

/* The subquery makes the store hold a point for each pod and minute. So it covers all pods only in
 * the chunk's last steps. Before those, it names the pods that went with no completion time. */
static bool read_last_seen(struct reader *r)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    int64_t first_step = r->first_step, chunk_began = (first_step - 1) * SW_STEP_SECONDS;
    sw_texts names = {0};

    r->first_step = SW_MAX(first_step, r->last_step - TAIL_STEPS + 1);

    bool is_read = read_last_seen_of(r, GPU_RESOURCES), is_whole = r->first_step == first_step;
    int64_t tail_began = (r->first_step - 1) * SW_STEP_SECONDS;

    r->first_step = first_step;
    if (!is_read || is_whole)
        return is_read;
    SW_EACH (pod, r->pods)
        if ((*pod)->last_seen >= chunk_began && (*pod)->last_seen < tail_began &&
            (*pod)->completed < (*pod)->started)
            *SW_PUSH(&scratch, names) = (*pod)->name;
    for (const char *const *label = SW_TEXTS("pod", "exported_pod"); *label; label++) {
        const sw_texts batches = sw_promql_batches(&scratch, *label, &names);

        SW_EACH (batch, batches)
            if (!read_last_seen_of(r, sw_arena_printf(&scratch, GPU_RESOURCES ",%s", *batch)))
                return false;
    }
    return true;
}

#define OF_GPU_PODS " and on (" POD ") last_over_time(%s[$window])"

/* A pod has a completion time as soon as one of its containers has ended, so that counts only if
 * the pod was no longer running when it was last seen. */
static bool read_pods(struct reader *r)
{
    const char *requests = metric(r, POD_REQUESTS, GPU_RESOURCES);

    if (!read_pod_fact(r, REQUEST,
                       "sum by (" POD ", " NODE ", resource) (max by (" POD ", " NODE
                       ", resource, container, exported_container) (last_over_time(%s[$window])))",
                       requests))
        return false;
    if (r->pods.count == 0)
        return true;
    return read_pod_fact(r, STARTED, "max by (" POD ") (last_over_time(%s[$window]))" OF_GPU_PODS,
                         metric(r, "kube_pod_start_time", ""), requests) &&
           read_pod_fact(r, COMPLETED,
                         "max by (" POD ") (last_over_time(%s[$window]))" OF_GPU_PODS
                         " unless on (" POD ") last_over_time(%s[$window]) == 1",
                         metric(r, "kube_pod_completion_time", ""), requests,
                         metric(r, "kube_pod_status_phase", "phase=\"Running\"")) &&
           read_pod_fact(r, OWNER,
                         "max by (" POD
                         ", owner_kind, owner_name) (last_over_time(%s[$window]))" OF_GPU_PODS,
                         metric(r, "kube_pod_owner", "owner_is_controller!=\"false\""), requests) &&
           read_last_seen(r);
}

static void on_namespace(void *context, const sw_labels *labels, const sw_points *points)
{
    struct reader *r = context;

    (void)points;
    set_label(r, own_label(labels, "exported_namespace"), sw_series_label(labels, r->label));
}

static void want_label_of(struct reader *r, const char *namespace, const char *name)
{
    const char *key = sw_arena_printf(&r->scratch, "%s/%s", namespace, name);

    sw_map_set(&r->gpu_pods, &r->scratch, key, key);
}

static bool read_label(struct reader *r)
{
    const char *is_set = sw_arena_printf(&r->scratch, "%s!=\"\"", r->label);

    return read_pod_fact(r, LABEL, "max by (" POD ", %s) (last_over_time(%s[$window]))", r->label,
                         metric(r, "kube_pod_labels", is_set)) &&
           read_window(r, on_namespace,
                       sw_arena_printf(&r->scratch, "last_over_time(%s[$window])",
                                       metric(r, "kube_namespace_labels", is_set)));
}

/* Goes from the oldest steps to the newest, so that a later value replaces an earlier one. */
static bool read_chunks(struct reader *r, int64_t from, int64_t steps,
                        bool (*read)(struct reader *))
{
    for (r->first_step = from; r->first_step <= r->records->last_step; r->first_step += steps) {
        r->last_step = SW_MIN(r->first_step + steps - 1, r->records->last_step);
        if (!read(r) ||
            !sw_prometheus_check_series(r->prometheus, r->nodes.count + r->pods.count, r->err))
            return false;
    }
    return true;
}

/* Takes over what `previous` says of the window's steps before `end_step`. */
static void carry_over(struct reader *r, const struct sw_records *previous, int64_t end_step)
{
    int64_t first_step = r->records->first_step;

    SW_EACH (old, previous->nodes) {
        struct sw_node_record record = *old;

        record.first_step = SW_MAX(old->first_step, first_step);
        record.last_step = SW_MIN(old->last_step, end_step - 1);
        if (record.first_step <= record.last_step)
            add_node_record(r, &record);
    }
    SW_EACH (pod, previous->pods)
        if (sw_step_of(pod->last_seen) >= first_step)
            add_pod(r, pod);
}

static int by_node_and_time(const void *left, const void *right)
{
    const struct sw_node_record *a = left, *b = right;
    int order = strcmp(a->node, b->node);

    if (order != 0)
        return order;
    if (a->first_step != b->first_step)
        return a->first_step < b->first_step ? -1 : 1;
    return (a->last_step > b->last_step) - (a->last_step < b->last_step);
}

static void finish(struct reader *r)
{
    struct sw_records *records = r->records;

    SW_SORT(r->nodes, by_node_and_time);
    records->nodes.items = r->nodes.items;
    records->nodes.count = r->nodes.count;
    SW_MOVE(r->arena, records->nodes);

    records->pods.items = SW_NEW(r->arena, struct sw_pod_record, r->pods.count);
    SW_EACH (pod, r->pods) {
        SW_MOVE(r->arena, (*pod)->requests);
        records->pods.items[records->pods.count++] = **pod;
    }
}

static bool read_labels(struct reader *r, const struct sw_history *history, const char *label)
{
    SW_EACH (series, history->series)
        want_label_of(r, series->namespace, series->pod);
    SW_EACH (pod, r->pods)
        want_label_of(r, (*pod)->namespace, (*pod)->name);
    r->label = label_name(r, label);
    return read_chunks(r, history->first_step, CHUNK_STEPS, read_label);
}

/* A node has a series for each of its resources, and hardly more resources than DCGM series. */
static int64_t node_chunk_steps(const struct sw_history *history)
{
    int64_t steps = SW_POINTS_PER_REPLY / (int64_t)SW_MAX(history->series.count, 1);

    return SW_MIN(SW_MAX(steps, MIN_NODE_CHUNK_STEPS), CHUNK_STEPS);
}

static const struct sw_records *read_records(const struct sw_prometheus *prometheus,
                                             const struct sw_history *history,
                                             const struct sw_records *previous, const char *label,
                                             struct sw_error *err)
{
    bool goes_on = previous && previous->first_step <= history->first_step &&
                   previous->last_step <= history->last_step;
    SW_AUTO_UNREF struct sw_records *records = sw_refcount_new(sizeof *records, NULL);
    struct reader r = {prometheus, records, sw_refcount_arena(records), .err = err};
    int64_t from = history->first_step;

    *records =
        (struct sw_records){.first_step = history->first_step, .last_step = history->last_step};
    if (goes_on) {
        from = SW_MAX(from, previous->last_step - SW_REREAD_STEPS + 1);
        carry_over(&r, previous, from);
    }

    bool is_read = read_chunks(&r, from, node_chunk_steps(history), read_nodes) &&
                   read_chunks(&r, from, CHUNK_STEPS, read_pods) &&
                   (!label || read_labels(&r, history, label));
    finish(&r);
    sw_arena_done(&r.scratch);
    if (is_read)
        return SW_TAKE(records);
    sw_error_prefix(err, "cannot read what Prometheus has recorded of nodes and pods");
    return NULL;
}

bool sw_records_read(const struct sw_prometheus *prometheus, struct sw_history *history,
                     const struct sw_history *previous, const char *label, struct sw_error *err)
{
    /* The records of a shorter window, such as a partial history's, would pass for all there are.
     * The fit would then trust hours in which it does not know every pod. */
    bool has_previous = previous && previous->source == history->source &&
                        previous->first_step <= history->first_step;
    const struct sw_records *known = has_previous ? previous->records : NULL;

    /* A read that failed waits for the next step too, since it may be one of the whole window. */
    if (has_previous && previous->last_step == history->last_step && !label) {
        history->records = sw_ref(known);
        return true;
    }

    const struct sw_records *records = read_records(prometheus, history, known, label, err);

    history->records = records ? records : sw_ref(known);
    return records != NULL;
}
