#include "shared/report/page/page.h"

#include "shared/base/time_text.h"
#include "shared/report/doctor/doctor.h"
#include "shared/report/page/sections.h"
#include "shared/report/waste.h"

/* This embeds a file as a C string. */
#define EMBED(name, path) \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" \
            ".incbin \"" path "\"\n.byte 0\n.popsection\n")

extern const char sw_page_style[], sw_page_script[];
EMBED(sw_page_style, "shared/report/page/page.css");
EMBED(sw_page_script, "shared/report/page/page.js");

static const char *time_text(int64_t seconds, struct sw_arena *arena)
{
    const struct sw_time_text time = sw_time_format(seconds);

    return sw_arena_printf(arena, "%.10s %.5s", time.text, time.text + strlen("2027-01-31T"));
}

/* Prometheus may have less history than the window asks for, so this goes by the series. */
static void add_period(const struct sw_html *html, const struct sw_analysis *analysis)
{
    int64_t from = analysis->now, to = 0;

    SW_EACH (series, analysis->history->series) {
        if (series->steps.end <= series->steps.first)
            continue;
        from = SW_MIN(from, (series->steps.first - 1) * SW_STEP_SECONDS);
        to = SW_MAX(to, SW_MIN(analysis->now, (series->steps.end - 1) * SW_STEP_SECONDS));
    }
    if (from < to)
        sw_html_add(html, "GPU use was measured from %s to %s UTC.", time_text(from, html->arena),
                    time_text(to, html->arena));
    else
        sw_html_add(html, "This is the cluster at %s UTC.", time_text(analysis->now, html->arena));
}

static void add_head(const struct sw_html *html, const struct sw_page *page)
{
    const char *title = page->is_plan ? "GPU fleet plan" : "GPU cost report";
    const char *prices =
        sw_price_sources_sentence(&page->analysis->costs.price_sources, html->arena);

    sw_html_add(html,
                "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                "<title>%s</title>\n<style>\n",
                title);
    sw_buf_add(html->out, sw_page_style);
    sw_html_add(html,
                "</style>\n<noscript><style>.filters, .paging, th button::before, "
                "th button::after, #workloads thead tr::before { display: none } #workloads "
                ".unlisted { display: revert } "
                "#workloads tbody:not(.open) .detail { display: revert }</style></noscript>\n"
                "</head>\n<body>\n<header><h1>%s</h1><p class=\"quiet\">",
                title);
    add_period(html, page->analysis);
    if (prices)
        sw_html_add(html, " %s Amounts are in US dollars.", prices);
    sw_html_add(html, "</p></header>\n<main>\n");
}

static void add_folded_list(const struct sw_html *html, const char *title, sw_texts lines)
{
    if (lines.count == 0)
        return;
    sw_html_add(html, "<details><summary>%s</summary>", title);
    sw_html_list(html, lines);
    sw_html_add(html, "</details>\n");
}

static void add_folded_table(const struct sw_html *html, const char *title, struct sw_table table)
{
    if (table.row_count == 0)
        return;
    sw_html_add(html, "<details><summary>%s</summary>", title);
    sw_html_table(html, title, &table);
    sw_html_add(html, "</details>\n");
}

static sw_texts telemetry_problems(const struct sw_analysis *analysis, struct sw_arena *arena)
{
    sw_texts lines = {0};

    if (analysis->history->series.count == 0)
        return lines;

    const struct sw_diagnosis diagnosis =
        sw_doctor(analysis, SW_CHECK_METRICS_ONLY, (sw_texts){0}, NULL, arena);
    SW_EACH (problem, diagnosis.problems)
        if (problem->severity != SW_SEVERITY_OK)
            *SW_PUSH(arena, lines) = sw_problem_summary(problem, arena);
    return lines;
}

static void add_plan_details(const struct sw_html *html, const struct sw_overview *overview)
{
    const struct sw_fleet_plan *plan = overview->plan;
    const SW_LIST(const struct sw_stage_result) stages = {plan->stages, plan->options.stage + 1U};
    struct sw_table table = {.arena = html->arena};
    sw_texts notes = {0};

    SW_COLUMN(&table, stages, NULL, "Stage", SW_TEXT_CELL(sw_plan_stage_names[row - plan->stages]));
    SW_COLUMN(&table, stages, NULL, "Saves a month",
              SW_CELL_IF(!isnan(plan->bill), SW_USD_CELL(row->monthly_savings)));
    SW_COLUMN(&table, stages, NULL, "GPUs freed", SW_NUMBER_CELL(row->gpus_freed));
    SW_EACH (note, plan->notes)
        *SW_PUSH(html->arena, notes) = note->text;
    add_folded_table(html, "The plan's stages", table);
    add_folded_list(html, "What keeps the plan from saving more", notes);
    add_folded_list(html, "Workloads that keep their size", overview->summary.not_resized);
}

static void add_notes(const struct sw_html *html, const struct sw_page *page)
{
    const struct sw_overview *overview = page->overview;

    sw_html_add(html, "<section id=\"notes\"><h2>About these figures</h2><ul>");
    if (!page->selection) {
        SW_EACH (line, overview->summary.result)
            sw_html_add(html, "<li>%s</li>", *line);
        SW_EACH (line, overview->summary.caveats)
            sw_html_add(html, "<li>%s</li>", *line);
    }
    sw_html_add(html,
                "<li>A month is 730 hours. Money is saved only when a whole node is removed.</li>");
    if (!page->selection && !isnan(overview->idle_gpus))
        sw_html_add(html, "<li>The idle figure at the top is measured on the nodes. Those of teams "
                          "go by what each holds now, so their sum may differ.</li>");
    if (overview->prometheus)
        sw_html_add(html, "<li>GPU use is from %s.</li>", overview->prometheus);
    sw_html_add(html, "</ul>\n");

    if (!page->selection)
        add_plan_details(html, overview);
    add_folded_table(
        html, "Idle GPU-hours by model, in this period",
        sw_waste_table(page->analysis, page->selection ? &page->workloads : NULL, html->arena));
    add_folded_list(html, "Problems with the telemetry",
                    telemetry_problems(page->analysis, html->arena));
    sw_html_add(html, "</section>\n");
}

void sw_page_write(const struct sw_page *page, struct sw_buf *out)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_html html = {out, &arena};

    add_head(&html, page);
    sw_page_add_headline(&html, page);
    sw_page_add_gaps(&html, page);
    if (page->table) {
        sw_html_add(&html, "<section id=\"report\"><h2>%s</h2>", page->table_title);
        sw_html_table(&html, page->table_title, page->table);
        sw_html_add(&html, "</section>\n");
    }
    if (!page->selection) {
        sw_page_add_actions(&html, page);
        sw_page_add_pools(&html, page);
        sw_page_add_teams(&html, page);
    }
    sw_page_add_workloads(&html, page);
    add_notes(&html, page);
    sw_buf_printf(out, "</main>\n<script>\n%s</script>\n</body>\n</html>\n", sw_page_script);
}

void sw_page_write_plan(const struct sw_analysis *analysis, const struct sw_fleet_plan *plan,
                        const char *cluster_flags, struct sw_buf *out)
{
    SW_AUTO_OVERVIEW struct sw_overview overview =
        sw_overview_of(&(struct sw_overview_inputs){analysis, cluster_flags, .plan = plan});
    const sw_workload_list workloads =
        sw_choose_workloads(analysis, &(struct sw_workload_filter){0}, &overview.arena);

    sw_page_write(&(struct sw_page){analysis, &overview, workloads, .is_plan = true}, out);
}
