/* ci_formats.h: findings as CI systems read them: SARIF 2.1.0, JUnit XML and GitHub's workflow
 * commands. Any text may be hostile. */
#pragma once

#include "shared/json/json.h"

/* The levels are in order of severity. */
enum sw_ci_level {
    SW_CI_NOTE,
    SW_CI_WARNING,
    SW_CI_SKIPPED, /* the subject could not be judged */
    SW_CI_FAILURE,
    SW_CI_ERROR, /* the subject could not be read */
};

struct sw_ci_message {
    enum sw_ci_level level;
    const char *rule, *text;
};

/* One thing that was looked at. It passed if it has no messages. */
struct sw_ci_subject {
    const char *name; /* "Deployment prod/api" */
    const char *path; /* tells the subjects of one name apart; may be NULL */
    const char *file; /* NULL if it is in no file */
    unsigned line;    /* 0 if not known */
    SW_LIST(struct sw_ci_message) messages;
};

struct sw_ci_report {
    const char *command;
    SW_LIST(struct sw_ci_subject) subjects;
};

SW_MUST_USE struct json_object *sw_ci_encode_sarif(const struct sw_ci_report *report);
void sw_ci_write_junit(const struct sw_ci_report *report, struct sw_buf *out);
void sw_ci_write_github(const struct sw_ci_report *report, struct sw_buf *out);
