/* The table of `report workloads`, when it comes from WorkloadProfiles. */
#include "shared/report/workload_rows.h"

#include "tests/support/fixtures.h"

static void provisional_figures_get_a_note(void **state)
{
    SW_AUTO_JSON struct json_object *partial =
        json_of("{workload: {name: a}, gpu: {partialHistory: true}}");
    SW_AUTO_JSON struct json_object *whole = json_of("{workload: {name: b}, gpu: {}}");
    SW_AUTO_OUTPUT struct sw_output out = {0};
    sw_workload_rows rows = {0};

    *SW_PUSH(&out.arena, rows) = sw_workload_row_decode("dev", SW_JSON_LENIENT(partial));
    *SW_PUSH(&out.arena, rows) = sw_workload_row_decode("dev", SW_JSON_LENIENT(whole));
    sw_workload_rows_write(&rows, &(struct sw_table){.arena = &out.arena}, &out);
    assert_contains(out.text.data, "dev/a: The figures are provisional: only the last two hours");
    assert_null(strstr(out.text.data, "dev/b:"));
}

int main(void)
{
    ADD_TEST(provisional_figures_get_a_note);
    return run_added();
}
