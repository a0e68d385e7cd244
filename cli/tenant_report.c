#include "cli/tenant_report.h"

#include "shared/cache/list.h"
#include "shared/report/workload_rows.h"

#define LIMITS \
    "You may not read the whole cluster, so this comes from the namespace's WorkloadProfiles, as " \
    "sliceward last published them. It leaves out workloads that have no pod now, other " \
    "namespaces, and the nodes."

#define NONE_PUBLISHED \
    "No WorkloadProfile is published in this namespace. Either no GPU pod runs here, or " \
    "sliceward has not published its profile."

struct profile {
    const char *key;
    struct json_object *status; /* owned; the rest borrows from it */
    struct sw_workload_row row;
};

struct profiles {
    struct sw_listing listing;
    SW_LIST(struct profile) all;
    bool has_published; /* one has a status, whether or not --status selects it */
};

static void profiles_done(struct profiles *profiles)
{
    SW_EACH (profile, profiles->all)
        json_object_put(profile->status);
    sw_listing_done(&profiles->listing);
}

/* The figures are already computed, so a flag that would change them must not pass in silence. */
static bool check_flags(const struct sw_options *options, struct sw_error *err)
{
    static const char cause[] =
        "needs permission to list nodes, namespaces and pods in the whole cluster";

    for (const char *const *flag = SW_TEXTS("window", "at", "config", "prometheus-url"); *flag;
         flag++)
        if (sw_flag(options, *flag))
            return sw_fail(err, "--%s %s; without it, the report shows your WorkloadProfiles",
                           *flag, cause);
    return options->format != SW_FORMAT_HTML || sw_fail(err, "-o html %s", cause);
}

static int compare_by_waste(const void *left, const void *right)
{
    const struct profile *a = left, *b = right;
    int order =
        sw_compare_waste((struct sw_waste_rank){a->row.unused_window_cost, a->row.idle_gpu_hours},
                         (struct sw_waste_rank){b->row.unused_window_cost, b->row.idle_gpu_hours});

    return order != 0 ? order : strcmp(a->key, b->key);
}

/* Parts of a status go into the output as they are, which must be UTF-8 with no NUL. */
static struct json_object *parse_status(const struct sw_published *published)
{
    SW_AUTO_JSON struct json_object *repaired = sw_json_new_text(published->status);
    const char *text = json_object_get_string(repaired);
    struct json_object *status =
        sw_json_parse(text, strlen(text), SW_KUBE_MAX_VALUES, &(struct sw_error){0});

    sw_json_replace_nuls(status);
    return status;
}

static bool read_profiles(const struct sw_source *source, const sw_texts *statuses,
                          struct profiles *profiles, struct sw_error *err)
{
    struct sw_listing *listing = &profiles->listing;

    listing->namespace = source->namespace;
    if (!sw_kube_list(source->kube, SW_KIND_WORKLOAD_PROFILE, NULL, listing, err)) {
        if (listing->response.status == SW_HTTP_NOT_FOUND)
            sw_fail(err, "sliceward is not installed");
        return sw_error_prefix(err,
                               "you may not read the whole cluster, and cannot read the "
                               "WorkloadProfiles of namespace \"%s\" (choose another with -n)",
                               source->namespace);
    }
    SW_EACH (object, listing->objects) {
        const struct sw_published *published = *object;
        SW_AUTO_JSON struct json_object *status = parse_status(published);
        const struct sw_json root = sw_json_root(status, err);
        const struct sw_workload_row row = sw_workload_row_decode(source->namespace, &root);

        if (sw_failed(err))
            return sw_error_prefix(err, "WorkloadProfile %s", published->meta.key);
        profiles->has_published |= sw_is_set(row.status);
        /* A profile has no status for a moment after it is made. */
        if (sw_is_set(row.status) &&
            (statuses->count == 0 || sw_texts_contain(statuses, row.status)))
            *SW_PUSH(&listing->arena, profiles->all) =
                (struct profile){published->meta.key, SW_TAKE(status), row};
    }
    SW_SORT(profiles->all, compare_by_waste);
    return true;
}

static void encode(const struct profile *profile, struct json_object *items)
{
    struct json_object *item = sw_json_append(items, sw_json_new_object());

    sw_json_set_text(item, "namespace", profile->row.namespace);
    sw_json_set_text(item, "kind", profile->row.kind);
    sw_json_set_text(item, "name", profile->row.name);
    SW_JSON_MEMBERS (member, SW_JSON_LENIENT(profile->status))
        if (sw_is_one_of(member.key, SW_TEXTS("gpu", "violations")))
            sw_json_set(item, member.key, json_object_get(member.value));
}

static void add_price_sources(const struct profile *profile, sw_texts *names,
                              struct sw_arena *arena)
{
    const struct sw_json gpu = sw_json_get(SW_JSON_LENIENT(profile->status), "gpu");

    SW_JSON_ITEMS (name, SW_JSON_AT(&gpu, "priceSources"))
        if (!sw_texts_contain(names, sw_json_as_text(&name)))
            *SW_PUSH(arena, *names) = sw_json_as_text(&name);
}

static void write_violations(const struct profile *profile, struct sw_output *out)
{
    SW_JSON_ITEMS (violation, SW_JSON_AT(SW_JSON_LENIENT(profile->status), "violations")) {
        sw_output_gap(out);
        sw_output_line(out, "%s %s/%s breaks a rule that is in %s mode:", profile->row.kind,
                       profile->row.namespace, profile->row.name, sw_json_text(&violation, "mode"));
        sw_output_line(out, "    %s", sw_json_text(&violation, "message"));
    }
}

bool sw_tenant_report(const struct sw_source *source, const struct sw_options *options,
                      struct sw_output *out, struct sw_error *err)
{
    SW_CLEANUP(profiles_done) struct profiles profiles = {0};
    const sw_texts statuses = sw_flag_values(options, "status");
    struct sw_workload_filter known = {0};

    *err = (struct sw_error){0};
    SW_EACH (status, statuses)
        if (!sw_workload_filter_add_status(&known, *status, err))
            return false;
    if (!check_flags(options, err) || !read_profiles(source, &statuses, &profiles, err))
        return false;

    struct json_object *items = sw_json_set_array(sw_output_json(out), "items");
    struct sw_table table = {.arena = &out->arena};
    sw_workload_rows rows = {0};
    sw_texts price_sources = {0};
    SW_EACH (profile, profiles.all) {
        encode(profile, items);
        add_price_sources(profile, &price_sources, &out->arena);
        *SW_PUSH(&out->arena, rows) = profile->row;
    }
    sw_json_set_texts(sw_output_json(out), "priceSources", price_sources);

    const char *limits = profiles.has_published ? LIMITS : NONE_PUBLISHED " " LIMITS;
    sw_json_set_text(sw_output_json(out), "limits", limits);

    const char *prices = sw_price_names_sentence(price_sources, &out->arena);
    sw_workload_rows_write(&rows, &table, out);
    if (!profiles.has_published) {
        sw_buf_set(&out->text, "");
        sw_output_line(out, NONE_PUBLISHED);
    }
    if (options->format == SW_FORMAT_CSV) {
        sw_buf_set(&out->text, "");
        sw_table_write_csv(&table, &out->text);
        if (prices)
            sw_print_problem(prices);
        sw_print_problem(limits);
        return true;
    }
    if (prices)
        sw_output_line(out, "%s", prices);
    SW_EACH (profile, profiles.all)
        write_violations(profile, out);
    sw_output_gap(out);
    sw_output_line(out, LIMITS);
    return true;
}
