#include "shared/report/doctor/doctor.h"

enum {
    MAX_SHOWN_SUBJECTS = 8
};

static const struct {
    const char *name;
    void (*run)(struct sw_doctor_check *check);
} checks[] = {
    {"metrics.dcgm", sw_check_metrics},
    {"device-plugin", sw_check_device_plugin},
    {"dra", sw_check_dra},
    {"policy", sw_check_policy},
    {"placement", sw_check_placement},
    {"pools", sw_check_pools},
    {"costs", sw_check_costs},
};

static const char *const severity_names[] = {"ok", "warning", "error"};

static void add_problem(struct sw_doctor_check *check, enum sw_severity severity,
                        const char *subject, const char *message, const char *fix)
{
    struct sw_problem *problem = NULL;

    SW_EACH (known, check->problems)
        if (sw_streq(known->message, message))
            problem = known;
    if (!problem) {
        problem = SW_PUSH(check->arena, check->problems);
        *problem = (struct sw_problem){.severity = severity, .message = message, .fix = fix};
    }
    if (subject)
        *SW_PUSH(check->arena, problem->subjects) = subject;
}

void sw_doctor_note(struct sw_doctor_check *check, const char *subject, const char *message)
{
    add_problem(check, SW_SEVERITY_OK, subject, message, "");
}

void sw_doctor_warning(struct sw_doctor_check *check, const char *subject, const char *message,
                       const char *fix)
{
    add_problem(check, SW_SEVERITY_WARNING, subject, message, fix);
}

void sw_doctor_error(struct sw_doctor_check *check, const char *subject, const char *message,
                     const char *fix)
{
    add_problem(check, SW_SEVERITY_ERROR, subject, message, fix);
}

/* The checks walk hash tables, so the order in which they find problems means nothing. */
static int compare_problems(const void *left, const void *right)
{
    const struct sw_problem *a = left, *b = right;

    if (a->severity != b->severity)
        return a->severity > b->severity ? -1 : 1;
    return strcmp(a->message, b->message);
}

struct sw_diagnosis sw_doctor(const struct sw_analysis *analysis, enum sw_check_scope scope,
                              sw_texts left_out, const struct sw_extender_calls *calls,
                              struct sw_arena *arena)
{
    struct sw_diagnosis diagnosis = {0};

    for (size_t i = 0; i < SW_COUNT(checks); i++) {
        struct sw_doctor_check check = {analysis, analysis->cluster, left_out, calls,
                                        .arena = arena};

        if (scope == SW_CHECK_METRICS_ONLY && checks[i].run != sw_check_metrics)
            continue;
        checks[i].run(&check);
        if (check.problems.count == 0)
            add_problem(&check, SW_SEVERITY_OK, NULL, "No problem was found.", "");
        SW_SORT(check.problems, compare_problems);
        SW_EACH (problem, check.problems) {
            problem->check = checks[i].name;
            sw_texts_sort(&problem->subjects);
            *SW_PUSH(arena, diagnosis.problems) = *problem;
            diagnosis.has_error |= problem->severity == SW_SEVERITY_ERROR;
        }
    }
    return diagnosis;
}

struct json_object *sw_diagnosis_encode(const struct sw_diagnosis *diagnosis)
{
    struct json_object *result = sw_json_new_object();
    struct json_object *items = sw_json_set_array(result, "items");

    SW_EACH (problem, diagnosis->problems) {
        struct json_object *item = sw_json_append(items, sw_json_new_object());

        sw_json_set_text(item, "check", problem->check);
        sw_json_set_text(item, "severity", severity_names[problem->severity]);
        sw_json_set_text(item, "message", problem->message);
        sw_json_set_text(item, "fix", problem->fix);
        sw_json_set_texts(item, "subjects", problem->subjects);
    }
    return result;
}

const char *sw_problem_summary(const struct sw_problem *problem, struct sw_arena *arena)
{
    const sw_texts *subjects = &problem->subjects;
    SW_AUTO_BUF struct sw_buf line = {0};

    sw_buf_printf(&line, "%s: %s", severity_names[problem->severity], problem->message);
    for (size_t i = 0; i < subjects->count && i < MAX_SHOWN_SUBJECTS; i++)
        sw_buf_printf(&line, "%s%s", i > 0 ? ", " : " (", subjects->items[i]);
    if (subjects->count > MAX_SHOWN_SUBJECTS)
        sw_buf_printf(&line, " and %zu more", subjects->count - MAX_SHOWN_SUBJECTS);
    sw_buf_add(&line, subjects->count > 0 ? ")" : "");
    return sw_arena_text(arena, line.data);
}

void sw_diagnosis_write(const struct sw_diagnosis *diagnosis, struct sw_output *out)
{
    out->json = sw_diagnosis_encode(diagnosis);
    out->found_fault = diagnosis->has_error;
    SW_EACH (problem, diagnosis->problems) {
        const sw_texts *subjects = &problem->subjects;

        sw_output_line(out, "%s: %s: %s", severity_names[problem->severity], problem->check,
                       problem->message);
        for (size_t i = 0; i < subjects->count && i < MAX_SHOWN_SUBJECTS; i++)
            sw_output_line(out, "    - %s", subjects->items[i]);
        if (subjects->count > MAX_SHOWN_SUBJECTS)
            sw_output_line(out, "    - and %zu more", subjects->count - MAX_SHOWN_SUBJECTS);
        if (sw_is_set(problem->fix))
            sw_output_line(out, "    Fix: %s", problem->fix);
    }
}
