/* workloads.c: the table of workloads, with each one's use over time and its proposed change. */
#include "shared/engine/advice/sizing.h"
#include "shared/report/page/sections.h"

enum {
    ROWS_SHOWN = 20 /* until the reader asks for more */
};

static const char *const status_titles[] = {
    [SW_STATUS_NO_DATA] = "Not measured",
    [SW_STATUS_IDLE] = "Idle",
    [SW_STATUS_UNDER_USED] = "Under-used",
    [SW_STATUS_OK] = "Well used",
};

struct row {
    const struct sw_workload_advice *advice;
    const struct sw_planned_workload *planned; /* NULL if the plan does not have it */
    const char *team;
    size_t first_point; /* of its chart */
    bool in_usd;        /* else no node has a price, and the table has GPU-hours */
};

/* The plan has notebook sessions by their profile, so a workload is found by its pods too. */
static struct sw_map index_plan(const struct sw_fleet_plan *plan, struct sw_arena *arena)
{
    struct sw_map by_key = {0};

    SW_EACH (planned, plan->workloads) {
        sw_map_set(&by_key, arena,
                   sw_arena_printf(arena, "%s/%s/%s", planned->namespace, planned->workload.kind,
                                   planned->workload.name),
                   planned);
        SW_EACH (pod, planned->pods)
            sw_map_set(&by_key, arena, (*pod)->meta.key, planned);
    }
    return by_key;
}

static const struct sw_planned_workload *find_planned(const struct sw_map *by_key,
                                                      const struct sw_workload_profile *profile)
{
    const struct sw_planned_workload *planned = sw_map_get(by_key, profile->key);

    for (size_t i = 0; !planned && i < profile->pods.count; i++)
        planned = sw_map_get(by_key, profile->pods.items[i]->meta.key);
    return planned;
}

static bool is_changed(const struct row *row)
{
    return row->planned && row->planned->change != SW_WORKLOAD_UNCHANGED;
}

/* All charts start where the first of them has data. */
static size_t first_point_of(const struct sw_usage *usage)
{
    size_t first = SIZE_MAX;

    SW_EACH (profile, usage->workloads)
        for (size_t i = 0; i < SW_MIN(first, profile->trend.count); i++)
            if (!isnan(profile->trend.items[i]))
                first = i;
    return first;
}

/* Draws each run of measured points as an area, so that a gap in the data stays empty. */
static void add_trend(const struct sw_html *html, const struct row *row)
{
    const struct sw_workload_profile *profile = row->advice->profile;
    const float *points = profile->trend.items;
    size_t count = profile->trend.count;
    SW_AUTO_BUF struct sw_buf path = {0};

    for (size_t i = 0; i < count; i++) {
        if (isnan(points[i]))
            continue;
        if (i == 0 || isnan(points[i - 1]))
            sw_buf_printf(&path, "M%zu 100", i);
        sw_buf_printf(&path, "V%.0fh1", 100 - fmin(fmax(points[i], 0), 100));
        if (i + 1 == count || isnan(points[i + 1]))
            sw_buf_add(&path, "V100");
    }
    if (path.length == 0) {
        sw_html_add(html, "<span class=\"quiet\">No data</span>");
        return;
    }
    sw_html_add(html,
                "<svg viewBox=\"%zu -4 %zu 108\" preserveAspectRatio=\"none\" role=\"img\" "
                "aria-label=\"Use over time, with a p95 of %s\"><path d=\"%s\"/></svg>",
                row->first_point, count - row->first_point,
                sw_html_percent(html, profile->utilization.p95), path.data);
}

static const char *device_text(const struct sw_planned_workload *planned, struct sw_arena *arena)
{
    SW_EACH (resource, planned->pool->example->resources)
        if (sw_streq(resource->name, planned->resource) && sw_is_set(resource->mig_profile))
            return sw_arena_printf(arena, "a %s slice", resource->mig_profile);
    return planned->pool->layout.replicas > 1 ? "a shared GPU" : "a whole GPU";
}

/* A reader will ask why a workload that wastes its GPUs stays as it is. */
static const char *unchanged_remark(const struct row *row, struct sw_arena *arena)
{
    SW_EACH (suggestion, row->advice->suggestions)
        if (suggestion->kind == SW_SUGGEST_SCALE_TO_ZERO)
            return "It could be scaled to zero.";
    if (row->advice->profile->status != SW_STATUS_OK && row->planned && row->planned->left_alone)
        return sw_arena_printf(arena, "It %s.", row->planned->left_alone);
    return "";
}

static void add_change(const struct sw_html *html, const struct row *row)
{
    const struct sw_planned_workload *planned = row->planned;

    if (!is_changed(row))
        sw_html_add(html, "<td class=\"change quiet\" data-value=\"\">%s <small>%s</small></td>",
                    row->advice->profile->pods.count > 0 ? "No change" : "Not running",
                    unchanged_remark(row, html->arena));
    else if (planned->change == SW_WORKLOAD_SCALED_TO_ZERO)
        sw_html_add(html, "<td class=\"change\">Scale to zero</td>");
    else
        sw_html_add(html, "<td class=\"change\">Move to %s <small>%s</small></td>",
                    device_text(planned, html->arena), planned->pool->example->hardware.product);
}

static void add_fact(const struct sw_html *html, const char *title, const char *text)
{
    if (sw_is_set(text))
        sw_html_add(html, "<dt>%s</dt><dd>%s</dd>", title, text);
}

static const char *holding_text(const struct sw_html *html,
                                const struct sw_workload_profile *profile)
{
    const char *unit = profile->shares ? "GPU replica" : "GPU";

    if (profile->placed.count == 0)
        return "Nothing now.";
    if (sw_is_set(profile->mig_profile))
        unit = sw_arena_printf(html->arena, "%s slice", profile->mig_profile);
    return sw_arena_printf(html->arena, "%s%s%s, in %s.",
                           sw_html_count(html, (double)profile->units, unit),
                           sw_is_set(profile->model) ? " of " : "", profile->model,
                           sw_html_count(html, (double)profile->placed.count, "pod"));
}

static void add_use(const struct sw_html *html, const struct sw_workload_advice *advice)
{
    const struct sw_workload_profile *profile = advice->profile;
    double own = sw_own_utilization(&profile->own, profile->own.load.mean);

    if (profile->status == SW_STATUS_NO_DATA)
        return;
    sw_html_add(html, "<dt>Use</dt><dd>The mean is %s, and the p95 is %s.",
                sw_html_percent(html, profile->utilization.mean),
                sw_html_percent(html, profile->utilization.p95));
    if (profile->upper_bound)
        sw_html_add(html, " That includes the other pods on its GPU. Its own mean is %s.",
                    isnan(own) ? "not known" : sw_html_percent(html, own));
    if (sw_profile_has_too_little_data(profile))
        sw_html_add(html, " There is under an hour of data.");
    if (profile->memory_mib.peak >= 0)
        sw_html_add(html, " Memory peaked at %s GiB.",
                    sw_html_number(html, profile->memory_mib.peak / SW_MIB_PER_GIB));
    sw_html_add(html, "</dd><dt>In this period</dt><dd>It held %s",
                sw_html_count(html, advice->cost->gpu_hours, "GPU-hour"));
    if (!isnan(advice->cost->window))
        sw_html_add(html, ", which cost %s", sw_html_usd(html, advice->cost->window));
    sw_html_add(html, ". Of those hours, %s were idle.</dd>",
                sw_html_number(html, advice->cost->idle_gpu_hours));
}

static const char *plan_text(const struct sw_planned_workload *planned, struct sw_arena *arena)
{
    if (planned->change == SW_WORKLOAD_RESIZED)
        return sw_arena_printf(
            arena, "Request %s in pool %s. It should keep %.0f%%" SW_OF_ITS_SPEED ".",
            planned->resource, planned->pool->name, sw_speed_percent(planned->speed));
    if (planned->change == SW_WORKLOAD_SCALED_TO_ZERO)
        return "It is idle, so it is scaled to zero.";
    if (planned->left_alone)
        return sw_arena_printf(arena, "It keeps its size, because it %s.", planned->left_alone);
    return "It keeps its size.";
}

static const char *nodes_text(const struct sw_planned_workload *planned, struct sw_arena *arena)
{
    sw_texts names = {0};

    SW_EACH (on, planned->nodes)
        *SW_PUSH(arena, names) = on->node->info->meta.name;
    return names.count > 0 ? sw_cell_text(SW_LIST_CELL(names), arena) : NULL;
}

static void add_detail(const struct sw_html *html, const struct row *row)
{
    const struct sw_workload_advice *advice = row->advice;

    sw_html_add(html, "<tr class=\"detail\"><td colspan=\"8\"><dl>");
    add_fact(html, "Team", row->team);
    add_fact(html, "Holds", holding_text(html, advice->profile));
    add_use(html, advice);
    if (row->planned) {
        add_fact(html, "In the plan", plan_text(row->planned, html->arena));
        add_fact(html, "Planned nodes", nodes_text(row->planned, html->arena));
    }
    add_fact(html, "Note", advice->note.text);
    if (advice->suggestions.count > 0)
        sw_html_add(html, "<dt>Options on its own</dt>");
    SW_EACH (suggestion, advice->suggestions)
        sw_html_add(html, "<dd>%s</dd>", suggestion->message.text);
    sw_html_add(html, "</dl></td></tr>");
}

static void add_number(const struct sw_html *html, double value, const char *label,
                       const char *text)
{
    sw_html_start_number_cell(html, value);
    sw_html_add(html, " data-label=\"%s\">%s</td>", label, text);
}

static const char *amount_title(bool in_usd)
{
    return in_usd ? "Cost a month" : "GPU-hours";
}

static void add_amounts(const struct sw_html *html, const struct row *row)
{
    const struct sw_workload_cost *cost = row->advice->cost;
    const char *(*text)(const struct sw_html *, double) =
        row->in_usd ? sw_html_usd : sw_html_number;
    double amount = row->in_usd ? cost->monthly : cost->gpu_hours;
    double idle = row->in_usd ? cost->unused_monthly : cost->idle_gpu_hours;
    bool lacks_price = row->in_usd && isnan(amount) && row->advice->profile->placed.count > 0;

    add_number(html, amount, amount_title(row->in_usd),
               lacks_price ? "No price" : text(html, amount));
    add_number(html, idle, "Of that, idle", text(html, idle));
}

static void add_row(const struct sw_html *html, const struct row *row, bool is_shown)
{
    const struct sw_workload_profile *profile = row->advice->profile;
    const char *status = sw_status_names[profile->status];
    bool is_bound = profile->upper_bound && !isnan(profile->utilization.mean);

    sw_html_add(html,
                "<tbody class=\"%s\" data-status=\"%s\" data-team=\"%s\" data-change=\"%s\"><tr>"
                "<th scope=\"row\"><button aria-expanded=\"false\">%s</button> <small>%s · %s"
                "</small></th><td><span class=\"status %s\">%s</span></td><td class=\"trend\">",
                is_shown ? "" : "unlisted", status, row->team, is_changed(row) ? "yes" : "no",
                profile->workload.name, profile->namespace, profile->workload.kind, status,
                status_titles[profile->status]);
    add_trend(html, row);
    sw_html_add(html, "</td>");
    add_number(html, profile->utilization.mean, "Mean use",
               sw_arena_printf(html->arena, "%s%s", is_bound ? "≤ " : "",
                               sw_html_percent(html, profile->utilization.mean)));
    add_number(html, profile->physical_gpus, "GPUs", sw_html_number(html, profile->physical_gpus));
    add_amounts(html, row);
    add_change(html, row);
    sw_html_add(html, "</tr>");
    add_detail(html, row);
    sw_html_add(html, "</tbody>\n");
}

/* The script fills in the teams. */
static void add_filters(const struct sw_html *html)
{
    sw_html_add(html,
                "<div class=\"filters\"><input id=\"search\" type=\"search\" "
                "placeholder=\"Search by name\" aria-label=\"Search by name or namespace\">"
                "<select name=\"team\" aria-label=\"Team\"><option value=\"\">All teams</option>"
                "</select><select name=\"status\" aria-label=\"Status\">"
                "<option value=\"\">Any status</option>");
    for (enum sw_status status = 0; status < SW_COUNT(status_titles); status++)
        sw_html_add(html, "<option value=\"%s\">%s</option>", sw_status_names[status],
                    status_titles[status]);
    sw_html_add(html, "</select><select name=\"change\" aria-label=\"Proposed change\">"
                      "<option value=\"\">Changed or not</option>"
                      "<option value=\"yes\">With a change</option>"
                      "<option value=\"no\">With no change</option></select></div>\n");
}

void sw_page_add_workloads(const struct sw_html *html, const struct sw_page *page)
{
    const struct sw_map planned = index_plan(page->overview->plan, html->arena);
    size_t first_point = first_point_of(&page->analysis->usage);
    bool in_usd = !isnan(page->overview->bill);

    sw_html_add(html, "<section id=\"workloads\"><h2>Workloads</h2>");
    if (page->workloads.count == 0) {
        sw_html_add(html, "<p>No GPU workloads were found.</p></section>\n");
        return;
    }
    if (first_point != SIZE_MAX)
        sw_html_add(html,
                    "<p class=\"quiet\">Those that wasted the most in this period come first. A "
                    "chart runs from 0 to 100%%, and is blank where there is no data. ≤ marks a "
                    "shared GPU, whose use includes other pods. A dash means not known.</p>");
    add_filters(html);
    sw_html_add(html,
                "<table data-rows=\"%zu\"><thead><tr><th><button>Workload</button></th>"
                "<th><button>Status</button></th><th class=\"trend\">Use over time</th>"
                "<th class=\"number\"><button>Mean use</button></th>"
                "<th class=\"number\"><button>GPUs</button></th>"
                "<th class=\"number\"><button>%s</button></th>"
                "<th class=\"number\"><button>Of that, idle</button></th>"
                "<th class=\"change\"><button>Proposed change</button></th></tr></thead>\n",
                (size_t)ROWS_SHOWN, amount_title(in_usd));
    SW_EACH (workload, page->workloads) {
        SW_AUTO_ARENA struct sw_arena scratch = {0};
        const struct sw_workload_profile *profile = (*workload)->profile;
        const struct row row = {*workload, find_planned(&planned, profile),
                                sw_page_team_of(page, profile), first_point, in_usd};

        add_row(&(struct sw_html){html->out, &scratch}, &row,
                workload - page->workloads.items < ROWS_SHOWN);
    }
    sw_html_add(html, "</table><p class=\"paging\"><span id=\"count\" role=\"status\"></span> "
                      "<button id=\"more\">Show more</button></p></section>\n");
}
