#include "shared/report/doctor/doctor.h"

enum {
    MAX_SHOWN_SUBJECTS = 8
};

static const struct check {
    const char *name;
    void (*run)(struct sw_diagnosis *diagnosis);
} checks[] = {
    {"metrics.dcgm", sw_check_metrics},
    {"device-plugin", sw_check_device_plugin},
    {"policy", sw_check_policy},
    {"placement", sw_check_placement},
};

void sw_diagnose(struct sw_diagnosis *diagnosis, enum sw_severity severity,
                 const sw_texts *subjects, const char *message, const char *fix)
{
    static const char *const names[] = {"ok", "warning", "error"};
    sw_texts sorted = {0};

    if (subjects && subjects->count == 0)
        return;
    for (size_t i = 0; subjects && i < subjects->count; i++)
        *SW_PUSH(&diagnosis->arena, sorted) = subjects->items[i];
    sw_texts_sort(&sorted);

    struct json_object *item = sw_json_append(diagnosis->items, sw_json_new_object());
    sw_json_set_text(item, "check", diagnosis->check);
    sw_json_set_text(item, "severity", names[severity]);
    sw_json_set_text(item, "message", message);
    sw_json_set_text(item, "fix", fix);

    struct json_object *list = sw_json_set_array(item, "subjects");
    SW_EACH (subject, sorted)
        sw_json_append(list, sw_json_new_text(*subject));
    diagnosis->worst = SW_MAX(diagnosis->worst, severity);
}

struct json_object *sw_doctor(const struct sw_analysis *analysis, enum sw_checkup checkup,
                              bool *failed)
{
    struct json_object *result = sw_json_new_object(), *items = sw_json_set_array(result, "items");

    *failed = false;
    for (const struct check *check = checks; check < checks + SW_COUNT(checks); check++) {
        struct sw_diagnosis diagnosis = {.analysis = analysis,
                                         .cluster = analysis->cluster,
                                         .check = check->name,
                                         .items = items};

        if (checkup == SW_CHECK_METRICS_ONLY && check->run != sw_check_metrics)
            continue;
        check->run(&diagnosis);
        if (diagnosis.worst == SW_SEVERITY_OK)
            sw_diagnose(&diagnosis, SW_SEVERITY_OK, NULL, "Nothing was found.", "");
        *failed |= diagnosis.worst == SW_SEVERITY_ERROR;
        sw_arena_done(&diagnosis.arena);
    }
    return result;
}

static void lay_out(const struct sw_json *result, struct sw_buf *out)
{
    const struct sw_json items = sw_json_get(result, "items");

    SW_JSON_ITEMS (item, &items) {
        const struct sw_json subjects = sw_json_get(&item, "subjects");

        sw_output_line(out, "%s: %s: %s", sw_json_text(&item, "severity"),
                       sw_json_text(&item, "check"), sw_json_text(&item, "message"));
        SW_JSON_ITEMS (subject, &subjects) {
            if (subject.index < MAX_SHOWN_SUBJECTS)
                sw_output_line(out, "    - %s", sw_json_as_text(&subject));
            else if (subject.index == MAX_SHOWN_SUBJECTS)
                sw_output_line(out, "    - and %zu more",
                               json_object_array_length(subjects.value) - MAX_SHOWN_SUBJECTS);
        }
        if (*sw_json_text(&item, "fix"))
            sw_output_line(out, "    Fix: %s", sw_json_text(&item, "fix"));
    }
}

const struct sw_layouts sw_doctor_layouts = {.table = lay_out};
