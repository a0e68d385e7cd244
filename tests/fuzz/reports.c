/* reports.c: what must hold for all that the commands print, whatever they have read. */
#include "shared/engine/cost/accounts.h"
#include "shared/json/yaml.h"
#include "shared/report/accounts.h"
#include "shared/report/audit.h"
#include "shared/report/doctor/doctor.h"
#include "shared/report/nodes.h"
#include "shared/report/page.h"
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

void require_sound_output(struct json_object *result, const struct sw_layouts *layouts)
{
    for (enum sw_format format = 0; format < (layouts->csv ? SW_FORMAT_HTML : SW_FORMAT_CSV);
         format++) {
        SW_AUTO_BUF struct sw_buf out = {0};
        struct sw_error err = {0};

        sw_output_format(result, format, layouts, &out);
        const char *text = sw_buf_text(&out);
        REQUIRE(is_printable(text, format == SW_FORMAT_CSV ? "\r\n" : "\n"), text);
        if (format == SW_FORMAT_CSV)
            require_no_formula(text);
        if (format != SW_FORMAT_JSON && format != SW_FORMAT_YAML)
            continue;

        SW_AUTO_JSON struct json_object *again =
            format == SW_FORMAT_JSON ? sw_json_parse(text, out.length, SIZE_MAX, &err)
                                     : sw_yaml_parse_one(text, out.length, &err);
        REQUIRE(again && sw_streq(sw_json_dump(again), sw_json_dump(result)), text);
    }
    json_object_put(result);
}

static size_t count_tags(const char *page)
{
    size_t count = 0;

    for (; (page = strchr(page, '<')); page++)
        count++;
    return count;
}

static void require_sound_page(const struct sw_analysis *analysis,
                               const sw_workload_list *workloads)
{
    extern const char sw_page_template[];
    SW_AUTO_BUF struct sw_buf page = {0};

    sw_page_write(&page, analysis, workloads, NULL, NULL);
    REQUIRE(count_tags(page.data) == count_tags(sw_page_template), "the data holds markup");
}

static void require_accounts_add_up(const struct sw_join *join)
{
    SW_CLEANUP(sw_accounts_done) struct sw_accounts accounts = sw_accounts_of(join, NULL);
    double total = accounts.unallocated.cost, slack = 1e-6 * (1 + accounts.bill);

    REQUIRE(total >= -slack, "more is charged than the nodes cost");
    SW_EACH (owner, accounts.owners) {
        REQUIRE((*owner)->cost >= 0, (*owner)->name);
        total += (*owner)->cost;
    }
    REQUIRE(fabs(total - accounts.bill) <= slack, "the rows are not the bill");
}

void require_sound_reports(const struct sw_cluster_state *cluster, const struct sw_history *history)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_history *used = history ? sw_ref(history) : history_for(cluster);
    SW_AUTO_UNREF const struct sw_join *join = sw_join_new(cluster, used, NOW);
    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_analyze_join(join);
    const sw_workload_list workloads =
        sw_choose_workloads(analysis, &(struct sw_workload_filter){0}, &arena);
    const struct sw_period period = {.join = join, .queries = {NAN, NAN}, .is_now = true};
    bool found;

    require_accounts_add_up(join);
    require_sound_page(analysis, &workloads);
    require_sound_output(sw_report_workloads(&workloads), &sw_workloads_layouts);
    require_sound_output(sw_report_nodes(analysis), &sw_nodes_layouts);
    require_sound_output(sw_report_chargeback(join, "team", NULL), &sw_chargeback_layouts);
    require_sound_output(sw_report_scorecard(&period, NULL), &sw_scorecard_layouts);
    require_sound_output(sw_audit(cluster, NULL, NOW, &found), &sw_audit_layouts);
    require_sound_output(sw_doctor(analysis, SW_CHECK_ALL, &found), &sw_doctor_layouts);
    SW_EACH (node, analysis->advice.nodes) {
        struct json_object *plan = sw_plan(analysis, node->info->meta.name, &(struct sw_error){0});

        if (plan)
            require_sound_output(plan, &sw_plan_layouts);
    }
}
