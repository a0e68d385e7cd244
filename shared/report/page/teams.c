/* teams.c: splits the monthly bill among teams, by what their workloads hold now. */
#include "shared/report/page/sections.h"

#include "shared/base/sum.h"

enum {
    TEAMS_SHOWN = 15
};

/* The amounts are dollars a month, or GPUs if no node has a price. */
struct team {
    const char *name;
    double amount; /* NaN if nothing that it holds has a price */
    double idle;   /* of the part that is measured; NaN if none is */
    double unmeasured;
    size_t unpriced;
};
typedef SW_LIST(struct team *) team_list;

static const char *team_label(const struct sw_page *page)
{
    return page->team_label ? page->team_label : "team";
}

const char *sw_page_team_of(const struct sw_page *page, const struct sw_workload_profile *profile)
{
    const struct sw_namespace *namespace =
        sw_cluster_get(page->analysis->cluster, SW_KIND_NAMESPACE, profile->namespace);
    const char *team = NULL;

    for (size_t i = 0; !sw_is_set(team) && i < profile->pods.count; i++)
        team = sw_labels_get(&profile->pods.items[i]->gpu->labels, team_label(page));
    if (!sw_is_set(team) && namespace)
        team = sw_labels_get(&namespace->labels, team_label(page));
    return sw_is_set(team) ? team : profile->namespace;
}

static void add_to_team(struct team *team, const struct sw_workload_advice *workload, bool in_usd)
{
    const struct sw_workload_profile *profile = workload->profile;
    double amount = in_usd ? workload->cost->monthly : profile->physical_gpus;
    double idle = in_usd ? workload->cost->unused_monthly
                         : profile->physical_gpus * (1 - profile->utilization.mean / 100);

    if (isnan(amount)) {
        team->unpriced++;
        return;
    }
    sw_accumulate(&team->amount, amount);
    sw_accumulate(&team->idle, idle);
    if (isnan(idle))
        team->unmeasured += amount;
}

static int largest_first(const void *left, const void *right)
{
    const struct team *a = *(struct team *const *)left, *b = *(struct team *const *)right;

    if (fmax(a->amount, -1) != fmax(b->amount, -1))
        return fmax(a->amount, -1) > fmax(b->amount, -1) ? -1 : 1;
    return strcmp(a->name, b->name);
}

static team_list teams_of(const struct sw_page *page, bool in_usd, struct sw_arena *arena)
{
    team_list teams = {0};
    struct sw_map by_name = {0};

    SW_EACH (workload, page->analysis->advice.workloads) {
        if (workload->profile->placed.count == 0)
            continue;

        const char *name = sw_page_team_of(page, workload->profile);
        struct team *team = sw_map_get(&by_name, name);
        if (!team) {
            team = *SW_PUSH(arena, teams) = SW_NEW(arena, struct team, 1);
            *team = (struct team){name, .amount = NAN, .idle = NAN};
            sw_map_set(&by_name, arena, name, team);
        }
        add_to_team(team, workload, in_usd);
    }
    SW_SORT(teams, largest_first);
    return teams;
}

struct chart {
    const struct sw_html *html;
    bool in_usd;
    double longest; /* the amount that fills a bar */
};

static const char *amount_text(const struct chart *chart, double amount)
{
    return chart->in_usd ? sw_html_usd(chart->html, amount) : sw_html_number(chart->html, amount);
}

static void start_table(const struct chart *chart)
{
    sw_html_add(chart->html,
                "<table class=\"teams\"><thead><tr><th>Team</th><td></td>"
                "<th class=\"number\">%s</th><th class=\"number\">Of that, idle</th></tr></thead>"
                "<tbody>\n",
                chart->in_usd ? "Cost a month" : "GPUs held");
}

static void add_amounts(const struct chart *chart, const struct team *team)
{
    const struct sw_html *html = chart->html;

    sw_html_add(html, "<td class=\"number\">%s</td><td class=\"number\">%s%s</td></tr>\n",
                amount_text(chart, team->amount),
                team->unmeasured > 0 && team->idle > 0 ? "≥ " : "", amount_text(chart, team->idle));
}

static void add_row(const struct chart *chart, const struct team *team)
{
    const struct sw_html *html = chart->html;

    sw_html_add(html, "<tr><th scope=\"row\">%s", team->name);
    if (team->unpriced > 0)
        sw_html_add(html, "<small>%s with no price</small>",
                    sw_html_count(html, (double)team->unpriced, "workload"));
    sw_html_add(html, "</th><td><div class=\"bar\">");
    sw_html_bar_part(html, "used", team->amount - team->unmeasured - fmax(team->idle, 0),
                     chart->longest);
    sw_html_bar_part(html, "idle", team->idle, chart->longest);
    sw_html_bar_part(html, "unknown", team->unmeasured, chart->longest);
    sw_html_add(html, "</div></td>");
    add_amounts(chart, team);
}

/* Such a row has no bar, since it could dwarf those of the teams. */
static void add_sum(const struct chart *chart, const struct team *sum, const char *remark)
{
    sw_html_add(chart->html, "<tr><th scope=\"row\">%s</th><td class=\"quiet\">%s</td>", sum->name,
                remark);
    add_amounts(chart, sum);
}

static struct team sum_from(const team_list *teams, size_t first)
{
    struct team sum = {.amount = NAN, .idle = NAN};

    for (size_t i = first; i < teams->count; i++) {
        sw_accumulate(&sum.amount, teams->items[i]->amount);
        sw_accumulate(&sum.idle, teams->items[i]->idle);
        sum.unmeasured += teams->items[i]->unmeasured;
    }
    return sum;
}

static void add_introduction(const struct chart *chart, const char *label, const struct team *all)
{
    const struct sw_html *html = chart->html;

    sw_html_add(html,
                "<h2>%s by team</h2><p class=\"quiet\">This is what each team holds now. A team is "
                "the <code>%s</code> label of a pod or its namespace, or else the namespace.</p>"
                "<p class=\"legend\">",
                chart->in_usd ? "Cost" : "GPUs", label);
    if (!isnan(all->idle))
        sw_html_add(html, "<span><i class=\"used\"></i> Used</span>"
                          "<span><i class=\"idle\"></i> Held, but idle</span>");
    if (all->unmeasured > 0)
        sw_html_add(html, "<span><i class=\"unknown\"></i> Use not measured</span>");
    sw_html_add(html, "</p>");
}

void sw_page_add_teams(const struct sw_html *html, const struct sw_page *page)
{
    const struct sw_overview *overview = page->overview;
    bool in_usd = !isnan(overview->bill);
    const team_list teams = teams_of(page, in_usd, html->arena);
    if (teams.count == 0)
        return;

    const struct chart chart = {html, in_usd, .longest = teams.items[0]->amount};
    const struct team all = sum_from(&teams, 0);
    size_t shown = teams.count > TEAMS_SHOWN + 1 ? TEAMS_SHOWN : teams.count;
    struct team others = sum_from(&teams, shown);
    double rest = in_usd ? overview->unallocated_cost : overview->unallocated_gpus;

    others.name = sw_html_count(html, (double)(teams.count - shown), "other team");
    sw_html_add(html, "<section id=\"teams\">");
    add_introduction(&chart, team_label(page), &all);
    start_table(&chart);
    for (size_t i = 0; i < shown; i++)
        add_row(&chart, teams.items[i]);
    sw_html_add(html, "</tbody><tfoot>");
    if (shown < teams.count)
        add_sum(&chart, &others, "");
    add_sum(&chart, &(struct team){"Unallocated", .amount = rest, .idle = rest},
            "No pod holds these GPUs.");
    sw_html_add(html, "</tfoot></table>");
    if (shown < teams.count) {
        sw_html_add(html, "<details><summary>The %s</summary>", others.name);
        start_table(&chart);
        for (size_t i = shown; i < teams.count; i++)
            add_row(&chart, teams.items[i]);
        sw_html_add(html, "</tbody></table></details>");
    }
    sw_html_add(html, "</section>\n");
}
