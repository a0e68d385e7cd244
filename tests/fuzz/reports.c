/* reports.c: what must hold for all that the commands print, whatever they have read. */
#include "cli/report_inputs.h"
#include "shared/engine/cost/accounts.h"
#include "shared/json/yaml.h"
#include "shared/report/audit.h"
#include "shared/report/doctor/doctor.h"
#include "shared/report/page/page.h"
#include "shared/report/plan.h"
#include "shared/report/runbook/fleet_runbook.h"
#include "shared/report/runbook/formats.h"
#include "shared/report/runbook/runbook.h"
#include "tests/fuzz/fuzz.h"

/* A spreadsheet runs a cell that starts like a formula, unless it is a number. */
static void require_no_formula(const char *csv)
{
    bool quoted = false, at_start = true;

    for (const char *at = csv; *at; at++) {
        bool number = *at == '-' && strchr(",\r", at[1 + strspn(at + 1, "0123456789.e+-")]);

        REQUIRE(!at_start || number || !strchr("=+-@\t", *at), at);
        quoted ^= *at == '"';
        at_start = (!quoted && strchr(",\n", *at)) || (at_start && strchr("\" ", *at));
    }
    REQUIRE(!quoted, csv);
}

void require_sound_output(const struct sw_output *out)
{
    for (enum sw_format format = SW_FORMAT_TABLE; format <= SW_FORMAT_YAML; format++) {
        SW_AUTO_BUF struct sw_buf printed = {0};
        struct sw_error err = {0};

        sw_output_format(out, format, &printed);
        const char *text = sw_buf_text(&printed);
        REQUIRE(is_printable(text, "\n"), text);
        if (format == SW_FORMAT_TABLE)
            continue;

        SW_AUTO_JSON struct json_object *again =
            format == SW_FORMAT_JSON ? sw_json_parse(text, printed.length, SIZE_MAX, &err)
                                     : sw_yaml_parse_one(text, printed.length, &err);
        REQUIRE(again && sw_streq(sw_json_dump(again), sw_json_dump(out->json)), text);
    }
    for (enum sw_format format = SW_FORMAT_SARIF; out->ci.command && format <= SW_FORMAT_GITHUB;
         format++) {
        SW_AUTO_BUF struct sw_buf printed = {0};

        sw_output_format(out, format, &printed);
        REQUIRE(is_printable(sw_buf_text(&printed), "\n"), sw_buf_text(&printed));
    }
}

/* No name may open a tag or an attribute, so each tag is one of ours, and has its quotes in pairs.
 */
static void require_sound_page(const char *page)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *end = strstr(page, "</main>");

    REQUIRE(is_printable(page, "\n"), page);
    for (const char *at = strstr(page, "<main>"); (at = strchr(at + 1, '<')) < end;) {
        const char *name = at + 1 + (at[1] == '/');
        size_t length = strcspn(name, "<>"), quotes = 0;

        for (size_t i = 0; i < length; i++)
            quotes += name[i] == '"';
        REQUIRE(name[length] == '>' && quotes % 2 == 0, at);
        REQUIRE(sw_is_one_of(sw_arena_slice(&arena, name, strcspn(name, " >")),
                             SW_TEXTS("article", "b", "button", "code", "dd", "details", "div",
                                      "dl", "dt", "h2", "h3", "header", "i", "input", "li", "ol",
                                      "option", "p", "path", "section", "select", "small", "span",
                                      "strong", "summary", "svg", "table", "tbody", "td", "tfoot",
                                      "th", "thead", "tr", "ul")),
                at);
    }
}

static void require_sound_report(const struct sw_command *report,
                                 const struct sw_report_inputs *inputs,
                                 const struct sw_overview *overview)
{
    SW_AUTO_OUTPUT struct sw_output out = {0};
    SW_AUTO_BUF struct sw_buf csv = {0};
    SW_AUTO_BUF struct sw_buf page = {0};
    struct sw_table table = {.arena = &out.arena};
    struct sw_error err = {0};

    REQUIRE(report->report(inputs, &table, &out, &err), err.message);
    require_sound_output(&out);
    sw_table_write_csv(&table, &csv);
    REQUIRE(is_printable(csv.data, "\r\n"), csv.data);
    require_no_formula(csv.data);
    if (report->is_on_every_page)
        return;
    sw_page_write(&(struct sw_page){inputs->analysis, overview, inputs->workloads, .table = &table,
                                    .table_title = report->name},
                  &page);
    require_sound_page(page.data);
}

static void require_sound_runbook(const struct sw_analysis *analysis,
                                  const struct sw_node_advice *node)
{
    SW_AUTO_OUTPUT struct sw_output out = {0};
    const struct sw_node_plan plan = sw_plan_node(&analysis->advice, node, NULL, &out.arena);
    const struct sw_runbook runbook = sw_runbook_of(&plan, analysis->cluster, &out.arena);

    sw_runbook_write(&runbook, &out);
    require_sound_output(&out);
}

static void require_sound_fleet_plan(const struct sw_analysis *analysis)
{
    SW_AUTO_OUTPUT struct sw_output out = {0};
    SW_AUTO_UNREF const struct sw_fleet_plan *plan =
        sw_plan_fleet(&analysis->advice, &(struct sw_plan_options){.stage = SW_PLAN_IDLE});
    const struct sw_waves waves = sw_waves_of(plan, analysis->now, &out.arena);
    const struct sw_plan_summary summary = sw_plan_summary_of(plan, &waves, &out.arena);
    const struct sw_runbook runbook = sw_fleet_runbook_of(plan, &waves, &out.arena);

    sw_plan_write_text(plan, &summary, NULL, &out);
    sw_plan_encode(plan, &summary, sw_output_json(&out));
    sw_runbook_write(&runbook, &out);
    require_sound_output(&out);
}

static void require_accounts_add_up(const struct sw_join *join)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_accounts accounts = sw_accounts_of(join, NULL, &arena);
    double total = accounts.unallocated.cost, slack = 1e-6 * (1 + accounts.bill);

    REQUIRE(total >= -slack, "more is charged than the nodes cost");
    SW_EACH (owner, accounts.owners) {
        REQUIRE((*owner)->cost >= 0, (*owner)->name);
        total += (*owner)->cost;
    }
    REQUIRE(fabs(total - accounts.bill) <= slack, "the rows do not add up to the bill");
}

void require_sound_reports(const struct sw_cluster_state *cluster, const struct sw_history *history)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_history *used = history ? sw_ref(history) : history_for(cluster);
    SW_AUTO_UNREF const struct sw_join *join = sw_join_new(cluster, used, NOW);
    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_analyze_join(join);
    SW_AUTO_OUTPUT struct sw_output audit = {0};
    SW_AUTO_OUTPUT struct sw_output doctor = {0};
    SW_AUTO_OVERVIEW struct sw_overview overview =
        sw_overview_of(&(struct sw_overview_inputs){.analysis = analysis});
    char *arguments[] = {"sliceward", "report", "chargeback", "--by-label=team"};
    struct sw_options options = {0};
    struct sw_error err = {0};
    const struct sw_report_inputs inputs = {
        .options = &options, /* the other reports ignore --by-label */
        .join = join,
        .analysis = analysis,
        .workloads = sw_choose_workloads(analysis, &(struct sw_workload_filter){0}, &arena),
    };

    require_accounts_add_up(join);
    REQUIRE(sw_options_parse(SW_COUNT(arguments), arguments, &options, &arena, &err), err.message);
    for (size_t i = 0; sw_command_report.subcommands[i]; i++)
        require_sound_report(sw_command_report.subcommands[i], &inputs, &overview);

    sw_audit(cluster, NULL, NOW, &audit);
    require_sound_output(&audit);

    const struct sw_diagnosis diagnosis =
        sw_doctor(analysis, SW_CHECK_ALL, (sw_texts){0}, NULL, &arena);
    sw_diagnosis_write(&diagnosis, &doctor);
    require_sound_output(&doctor);

    SW_EACH (node, analysis->advice.nodes)
        if (node->recommendation.mode != SW_SLICING_NO_ADVICE)
            require_sound_runbook(analysis, node);
    require_sound_fleet_plan(analysis);
}
