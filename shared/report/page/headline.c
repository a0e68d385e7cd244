/* headline.c: what the page opens with: three figures, what they lack, and what to do first. */
#include "shared/report/page/sections.h"

enum {
    STEPS_SHOWN = 6
};

#define TEXT(...) sw_arena_printf(html->arena, __VA_ARGS__)

struct figure {
    const char *kind, *title;
    const char *value; /* NULL if it is not known */
    const char *caption;
    double part, whole; /* for its bar */
};

static void add_figure(const struct sw_html *html, struct figure figure)
{
    sw_html_add(html, "<div class=\"figure %s\"><h2>%s</h2><strong>%s</strong>",
                figure.value ? figure.kind : "missing", figure.title,
                figure.value ? figure.value : "Not known");
    if (figure.value && figure.whole > 0) {
        sw_html_add(html, "<div class=\"bar\">");
        sw_html_bar_part(html, figure.kind, figure.part, figure.whole);
        sw_html_add(html, "</div>");
    }
    sw_html_add(html, "<p>%s</p></div>\n", figure.caption);
}

static struct figure bill_figure(const struct sw_html *html, const struct sw_overview *overview)
{
    struct figure figure = {"used", "Monthly GPU bill", NULL, NULL, overview->bill, overview->bill};
    const char *fleet = TEXT("%s on %s", sw_html_count(html, (double)overview->gpus, "GPU"),
                             sw_html_count(html, (double)overview->nodes, "node"));

    if (isnan(overview->bill)) {
        figure.caption = TEXT("The cluster has %s, with no price.", fleet);
        return figure;
    }
    figure.value = sw_html_usd(html, overview->bill);
    figure.caption = overview->unpriced_nodes == 0
                         ? TEXT("It pays for %s.", fleet)
                         : TEXT("The cluster has %s. This leaves out %s with no price.", fleet,
                                sw_html_count(html, (double)overview->unpriced_nodes, "node"));
    return figure;
}

static struct figure idle_figure(const struct sw_html *html, const struct sw_overview *overview)
{
    bool in_usd = !isnan(overview->idle_cost);
    struct figure figure = {"idle", in_usd ? "Of that, idle" : "Idle",
                            .part = in_usd ? overview->idle_cost : overview->idle_gpus,
                            .whole = in_usd ? overview->bill : (double)overview->gpus};

    if (isnan(figure.part)) {
        figure.caption = "GPU use was not measured.";
        if (overview->unallocated_gpus > 0)
            figure.caption = TEXT("GPU use was not measured. Nobody holds %s now.",
                                  sw_html_count(html, overview->unallocated_gpus, "GPU"));
        return figure;
    }
    figure.value =
        in_usd ? sw_html_usd(html, figure.part) : sw_html_count(html, figure.part, "GPU");
    figure.caption =
        TEXT("%s%s of %s.", overview->unmeasured_nodes > 0 ? "At least " : "",
             sw_html_percent(html, figure.whole > 0 ? 100 * figure.part / figure.whole : 0),
             in_usd ? "the bill pays for idle GPU time" : "the GPUs' time is idle");
    return figure;
}

static struct figure saving_figure(const struct sw_html *html, const struct sw_overview *overview)
{
    const struct sw_fleet_plan *plan = overview->plan;
    double saving = overview->monthly_savings, freed = (double)(plan->gpus - plan->planned_gpus);

    if (saving > 0)
        return (struct figure){"saving",
                               "The plan saves, each month",
                               sw_html_usd(html, saving),
                               TEXT("The bill falls by %s, to %s.",
                                    sw_html_percent(html, 100 * saving / plan->bill),
                                    sw_html_usd(html, plan->planned_bill)),
                               saving,
                               plan->bill};
    if (freed > 0)
        return (struct figure){"saving",
                               "The plan frees",
                               sw_html_count(html, freed, "GPU"),
                               "With no price for them, the saving is not known.",
                               freed,
                               (double)plan->gpus};
    return (struct figure){"none", "The plan saves", "Nothing", .caption = "It removes no node."};
}

static void add_selection_figures(const struct sw_html *html, const struct sw_page *page)
{
    const struct sw_workload_totals totals = sw_workload_totals_of(&page->workloads);
    double unused = totals.unused_monthly_cost;

    add_figure(html, (struct figure){"none", "Workloads",
                                     sw_html_number(html, (double)page->workloads.count),
                                     .caption = TEXT("These are the ones %s.", page->selection)});
    add_figure(html,
               (struct figure){"used", "Their cost a month",
                               totals.priced > 0 ? sw_html_usd(html, totals.monthly_cost) : NULL,
                               totals.unpriced > 0
                                   ? TEXT("This leaves out %s with no price.",
                                          sw_html_count(html, (double)totals.unpriced, "workload"))
                                   : "This is for the GPUs that they hold now.",
                               totals.monthly_cost, totals.monthly_cost});
    add_figure(html, (struct figure){"idle", "Of that, idle",
                                     isnan(unused) ? NULL : sw_html_usd(html, unused),
                                     "This counts those with a price and measured use.", unused,
                                     totals.monthly_cost});
}

void sw_page_add_headline(const struct sw_html *html, const struct sw_page *page)
{
    if (page->overview->nodes == 0 && !page->selection) {
        sw_html_add(html, "<section id=\"headline\"><p>No GPU nodes were found.</p></section>\n");
        return;
    }
    sw_html_add(html, "<section id=\"headline\" class=\"figures\">\n");
    if (page->selection) {
        add_selection_figures(html, page);
    } else {
        add_figure(html, bill_figure(html, page->overview));
        add_figure(html, idle_figure(html, page->overview));
        add_figure(html, saving_figure(html, page->overview));
    }
    sw_html_add(html, "</section>\n");
}

static void describe_history(const struct sw_html *html, const struct sw_page *page, sw_texts *gaps)
{
    const struct sw_history *history = page->analysis->history;
    size_t unmeasured = page->overview->unmeasured_nodes;

    if (history->series.count == 0) {
        *SW_PUSH(html->arena, *gaps) =
            TEXT("There is no history of GPU use: %s. So the plan resizes no workload, and "
                 "makes room only for today's pods.",
                 sw_is_set(history->problem) ? history->problem
                                             : "Prometheus has no DCGM series in this period");
        return;
    }
    if (!page->overview->plan->has_day_of_history)
        *SW_PUSH(html->arena, *gaps) =
            "There is less than a day of history. That is too little to resize a workload, and it "
            "may not show a usual day's use.";
    if (unmeasured > 0)
        *SW_PUSH(html->arena, *gaps) =
            TEXT("GPU use was not measured on %s, so nothing there counts as idle.",
                 sw_html_count(html, (double)unmeasured, "node"));
}

void sw_page_add_gaps(const struct sw_html *html, const struct sw_page *page)
{
    sw_texts gaps = {0};

    if (page->overview->unpriced_nodes > 0)
        *SW_PUSH(html->arena, gaps) =
            TEXT("There is no price for %s. Add the instance types under \"prices\" in the config, "
                 "with \"spot\" for spot nodes.",
                 sw_html_count(html, (double)page->overview->unpriced_nodes, "node"));
    if (page->overview->nodes > 0)
        describe_history(html, page, &gaps);
    if (gaps.count == 0)
        return;
    sw_html_add(html, "<section id=\"gaps\"><h2>What is missing</h2>");
    sw_html_list(html, gaps);
    sw_html_add(html, "</section>\n");
}

static const char *speed_text(const struct sw_html *html, const struct sw_plan_summary *summary)
{
    double speed = NAN;

    SW_EACH (action, summary->actions)
        speed = fmin(speed, action->speed);
    return isnan(speed)
               ? ""
               : TEXT(" At worst, one should keep %.0f%% of its speed.", floor(100 * speed + 1e-6));
}

/* Only the plan's own stages are in the saving that the page opens with. */
static void add_action(const struct sw_html *html, const struct sw_overview *overview,
                       const struct sw_overview_action *action)
{
    bool is_extra = action->kind == SW_DO_SCALE_TO_ZERO;

    sw_html_add(html, "<li><p>%s%s<small><code>%s</code></small></p>", action->text,
                action->kind == SW_DO_RIGHTSIZE ? speed_text(html, &overview->summary) : "",
                action->command);
    if (action->monthly_savings > 0)
        sw_html_add(html, "<p class=\"saves\">%s a month",
                    sw_html_usd(html, action->monthly_savings));
    else if (action->gpus_freed > 0)
        sw_html_add(html, "<p class=\"saves\">Frees %s",
                    sw_html_count(html, (double)action->gpus_freed, "GPU"));
    else
        sw_html_add(html, "<p>");
    sw_html_add(html, "<small>%s</small></p></li>\n", is_extra ? "beyond the plan" : "");
}

static void add_steps(const struct sw_html *html, const struct sw_plan_summary *summary)
{
    sw_html_add(html, "<ol>");
    for (size_t i = 0; i < summary->actions.count; i++) {
        if (i == STEPS_SHOWN)
            sw_html_add(html,
                        "</ol><details><summary>%s</summary><ol style=\"counter-reset:step %zu\">",
                        sw_html_count(html, (double)(summary->actions.count - i), "more step"), i);
        sw_html_add(html, "<li><p>%s</p></li>\n", summary->actions.items[i].text);
    }
    sw_html_add(html, summary->actions.count > STEPS_SHOWN ? "</ol></details>" : "</ol>");
}

static void add_broken_rules(const struct sw_html *html, const struct sw_overview *overview)
{
    struct sw_table table = {.arena = html->arena};
    size_t count = overview->broken_rules.count;

    if (count == 0)
        return;
    SW_COLUMN(&table, overview->broken_rules, NULL, "Rule", SW_TEXT_CELL(row->rule));
    SW_COLUMN(&table, overview->broken_rules, NULL, "For example", SW_TEXT_CELL(row->example));
    SW_COLUMN(&table, overview->broken_rules, NULL, "Workloads", SW_NUMBER_CELL(row->workloads));
    sw_html_add(html, "<details id=\"rules\"><summary>Running workloads break %s</summary>",
                sw_html_count(html, (double)count, "GPU sharing rule"));
    sw_html_table(html, "Broken rules", &table);
    sw_html_add(html, "<p class=\"quiet\"><code>%s</code> lists them.</p></details>",
                overview->commands.rules);
}

void sw_page_add_actions(const struct sw_html *html, const struct sw_page *page)
{
    const struct sw_overview *overview = page->overview;

    if (overview->nodes == 0)
        return;
    sw_html_add(html, "<section id=\"actions\"><h2>What to do first</h2>");
    if (page->is_plan && overview->summary.actions.count > 0) {
        add_steps(html, &overview->summary);
    } else if (!page->is_plan && overview->actions.count > 0) {
        sw_html_add(html, "<ol>");
        SW_EACH (action, overview->actions)
            add_action(html, overview, action);
        sw_html_add(html, "</ol>");
    } else {
        sw_html_add(html, "<p>There is nothing to change.</p>");
    }
    add_broken_rules(html, overview);
    sw_html_add(html, "</section>\n");
}
