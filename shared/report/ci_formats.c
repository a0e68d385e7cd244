#include "shared/report/ci_formats.h"

#include "shared/base/map.h"
#include "shared/base/version.h"

#define SARIF_SCHEMA \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

static const struct {
    const char *sarif, *github;
    const char *junit; /* the element in a test case; NULL for one that passes */
} level_names[] = {
    [SW_CI_NOTE] = {"note", "notice", NULL},
    [SW_CI_WARNING] = {"warning", "warning", NULL},
    [SW_CI_SKIPPED] = {"warning", "warning", "skipped"},
    [SW_CI_FAILURE] = {"error", "error", "failure"},
    [SW_CI_ERROR] = {"error", "error", "error"},
};

/* Returns NULL if the subject has no messages. */
static const struct sw_ci_message *worst_message(const struct sw_ci_subject *subject)
{
    const struct sw_ci_message *worst = NULL;

    SW_EACH (message, subject->messages)
        if (!worst || message->level > worst->level)
            worst = message;
    return worst;
}

static size_t count_at_level(const struct sw_ci_report *report, enum sw_ci_level level)
{
    size_t count = 0;

    SW_EACH (subject, report->subjects) {
        const struct sw_ci_message *worst = worst_message(subject);

        count += worst && worst->level == level;
    }
    return count;
}

/* CI systems compare a path with the repository's as text, so `-f .` must not leave "./" in it. */
static const char *path_of(const struct sw_ci_subject *subject)
{
    const char *path = subject->file;

    while (sw_startswith(path, "./"))
        path += 1 + strspn(path + 1, "/");
    return sw_is_set(path) ? path : ".";
}

static void add_percent_encoded(struct sw_buf *out, char c)
{
    sw_buf_printf(out, "%%%02X", (unsigned char)c);
}

static const char *sarif_uri(const char *path, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf uri = {0};

    if (path[0] == '/')
        sw_buf_add(&uri, "file://");
    for (; *path != '\0'; path++) {
        if (strchr(SW_LETTERS_AND_DIGITS "-._~/", *path))
            sw_buf_add_char(&uri, *path);
        else
            add_percent_encoded(&uri, *path);
    }
    return sw_arena_text(arena, sw_buf_text(&uri));
}

/* In a message, "{0}" is a placeholder and "[text](target)" is a link. */
static void set_sarif_message(struct json_object *result, const char *text)
{
    SW_AUTO_BUF struct sw_buf escaped = {0};
    bool may_link = strstr(text, "](") != NULL;

    for (; *text != '\0'; text++) {
        if (strchr("{}", *text))
            sw_buf_add_char(&escaped, *text);
        else if (may_link && strchr("[]\\", *text))
            sw_buf_add_char(&escaped, '\\');
        sw_buf_add_char(&escaped, *text);
    }
    sw_json_set_text(sw_json_set_object(result, "message"), "text", sw_buf_text(&escaped));
}

static struct json_object *append_object(struct json_object *array)
{
    return sw_json_append(array, sw_json_new_object());
}

static void set_sarif_location(struct json_object *result, const struct sw_ci_subject *subject,
                               struct sw_arena *arena)
{
    struct json_object *location = append_object(sw_json_set_array(result, "locations"));

    if (subject->file) {
        struct json_object *physical = sw_json_set_object(location, "physicalLocation");

        sw_json_set_text(sw_json_set_object(physical, "artifactLocation"), "uri",
                         sarif_uri(path_of(subject), arena));
        if (subject->line > 0)
            sw_json_set_int(sw_json_set_object(physical, "region"), "startLine", subject->line);
    }

    struct json_object *logical = append_object(sw_json_set_array(location, "logicalLocations"));
    sw_json_set_text(logical, "fullyQualifiedName", subject->name);
    sw_json_set_text(logical, "kind", "resource");
}

struct json_object *sw_ci_encode_sarif(const struct sw_ci_report *report)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_map listed_rules = {0};
    struct json_object *log = sw_json_new_object();

    sw_json_set_text(log, "$schema", SARIF_SCHEMA);
    sw_json_set_text(log, "version", "2.1.0");

    struct json_object *run = append_object(sw_json_set_array(log, "runs"));
    struct json_object *driver = sw_json_set_object(sw_json_set_object(run, "tool"), "driver");
    sw_json_set_text(driver, "name", "sliceward");
    sw_json_set_text(driver, "version", SW_VERSION);
    sw_json_set_bool(append_object(sw_json_set_array(run, "invocations")), "executionSuccessful",
                     count_at_level(report, SW_CI_ERROR) == 0);

    struct json_object *rules = sw_json_set_array(driver, "rules");
    struct json_object *results = sw_json_set_array(run, "results");
    SW_EACH (subject, report->subjects) {
        SW_EACH (message, subject->messages) {
            struct json_object *result = append_object(results);

            if (!sw_map_get(&listed_rules, message->rule)) {
                sw_map_set(&listed_rules, &scratch, message->rule, message);
                sw_json_set_text(append_object(rules), "id", message->rule);
            }
            sw_json_set_text(result, "ruleId", message->rule);
            sw_json_set_text(result, "level", level_names[message->level].sarif);
            set_sarif_message(result,
                              sw_arena_printf(&scratch, "%s: %s", subject->name, message->text));
            set_sarif_location(result, subject, &scratch);
        }
    }
    return log;
}

/* XML cannot hold most control characters, U+FFFE or U+FFFF, even as references. */
static void add_xml_text(struct sw_buf *out, const char *text)
{
    SW_AUTO_BUF struct sw_buf printable = {0};

    sw_buf_add_printable(&printable, text);
    for (const char *at = sw_buf_text(&printable); *at != '\0'; at++) {
        if (sw_startswith_one_of(at, SW_TEXTS("\xEF\xBF\xBE", "\xEF\xBF\xBF"))) {
            sw_buf_add(out, "\xEF\xBF\xBD");
            at += 2;
        } else if (strchr("<>&\"", *at)) {
            sw_buf_printf(out, "&#%d;", *at);
        } else {
            sw_buf_add_char(out, *at);
        }
    }
}

static void add_attribute(struct sw_buf *out, const char *name, const char *value)
{
    sw_buf_printf(out, " %s=\"", name);
    add_xml_text(out, value);
    sw_buf_add(out, "\"");
}

/* Many readers show neither `file` nor `line`, so each message starts with them too. */
static void add_junit_messages(struct sw_buf *out, const struct sw_ci_subject *subject)
{
    SW_EACH (message, subject->messages) {
        if (subject->file && subject->line > 0) {
            add_xml_text(out, path_of(subject));
            sw_buf_printf(out, ":%u: ", subject->line);
        }
        add_xml_text(out, message->text);
        sw_buf_add(out, "\n");
    }
}

static void add_test_case(struct sw_buf *out, const struct sw_ci_subject *subject,
                          const char *suite)
{
    SW_AUTO_BUF struct sw_buf name = {0};
    const struct sw_ci_message *worst = worst_message(subject);

    sw_buf_add(&name, subject->name);
    if (sw_is_set(subject->path))
        sw_buf_printf(&name, " (%s)", subject->path);
    sw_buf_add(out, "    <testcase");
    add_attribute(out, "name", sw_buf_text(&name));
    add_attribute(out, "classname", subject->file ? path_of(subject) : suite);
    if (subject->file)
        add_attribute(out, "file", path_of(subject));
    if (subject->file && subject->line > 0)
        sw_buf_printf(out, " line=\"%u\"", subject->line);
    if (!worst) {
        sw_buf_add(out, "/>\n");
        return;
    }

    const char *outcome = level_names[worst->level].junit;
    const char *element = outcome ? outcome : "system-out";
    sw_buf_printf(out, ">\n      <%s", element);
    if (outcome)
        add_attribute(out, "message", worst->text);
    if (worst->level >= SW_CI_FAILURE)
        add_attribute(out, "type", worst->rule);
    sw_buf_add(out, ">");
    add_junit_messages(out, subject);
    sw_buf_printf(out, "</%s>\n    </testcase>\n", element);
}

void sw_ci_write_junit(const struct sw_ci_report *report, struct sw_buf *out)
{
    SW_AUTO_BUF struct sw_buf suite = {0};

    sw_buf_printf(&suite, "sliceward %s", report->command);
    sw_buf_printf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n",
        suite.data, report->subjects.count, count_at_level(report, SW_CI_FAILURE),
        count_at_level(report, SW_CI_ERROR), count_at_level(report, SW_CI_SKIPPED));
    SW_EACH (subject, report->subjects)
        add_test_case(out, subject, suite.data);
    sw_buf_add(out, "  </testsuite>\n</testsuites>\n");
}

/* These are what the runner decodes in a command's message, and in its properties. */
#define GITHUB_MESSAGE_SPECIALS "%\r\n"
#define GITHUB_PROPERTY_SPECIALS GITHUB_MESSAGE_SPECIALS ":,"

static void add_github_text(struct sw_buf *out, const char *text, const char *specials)
{
    SW_AUTO_BUF struct sw_buf escaped = {0};

    for (; *text != '\0'; text++) {
        if (strchr(specials, *text))
            add_percent_encoded(&escaped, *text);
        else
            sw_buf_add_char(&escaped, *text);
    }
    sw_buf_add_printable(out, sw_buf_text(&escaped));
}

void sw_ci_write_github(const struct sw_ci_report *report, struct sw_buf *out)
{
    SW_EACH (subject, report->subjects) {
        SW_EACH (message, subject->messages) {
            sw_buf_printf(out, "::%s ", level_names[message->level].github);
            if (subject->file) {
                sw_buf_add(out, "file=");
                add_github_text(out, path_of(subject), GITHUB_PROPERTY_SPECIALS);
                sw_buf_add(out, ",");
            }
            if (subject->file && subject->line > 0)
                sw_buf_printf(out, "line=%u,", subject->line);
            sw_buf_printf(out, "title=sliceward %s::", message->rule);
            add_github_text(out, subject->name, GITHUB_MESSAGE_SPECIALS);
            sw_buf_add(out, ": ");
            add_github_text(out, message->text, GITHUB_MESSAGE_SPECIALS);
            sw_buf_add(out, "\n");
        }
    }
}
