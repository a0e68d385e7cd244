/* reload.c
 *
 * It compares contents, since a ConfigMap is swapped through links that fool both inotify and the
 * file's time. A text is used once two reads in a row have found it, as a half-written file can be
 * a valid config with its protections missing.
 */
#include "cli/reload.h"

#include "shared/base/log.h"
#include "shared/codec/config.h"
#include "shared/http/metrics.h"

enum {
    POLL_MS = 500
};

static const struct sw_metric reloads_total = {
    "sliceward_config_reloads_total",
    SW_COUNTER,
    "Attempts to load a changed config file.",
    SW_TEXTS("result"),
};
static const struct sw_metric last_reload_successful = {
    "sliceward_config_last_reload_successful",
    SW_GAUGE,
    "1 if the config file is in force, 0 if an earlier one is.",
    NULL,
};

/* What one read of the file gave. */
struct version {
    struct sw_buf text;
    struct sw_error err;
};

static bool is_same(const struct version *a, const struct version *b)
{
    return sw_equal(a->err.message, b->err.message) && a->text.length == b->text.length &&
           memcmp(sw_buf_text(&a->text), sw_buf_text(&b->text), a->text.length) == 0;
}

static void copy(struct version *to, const struct sw_buf *text, const struct sw_error *err)
{
    sw_buf_truncate(&to->text, 0);
    sw_buf_append(&to->text, sw_buf_text(text), text->length);
    to->err = *err;
}

static void apply(const struct sw_reloader *reloader, const struct version *version)
{
    SW_AUTO_UNREF const struct sw_settings *settings = NULL;
    struct sw_error err = version->err;

    if (!sw_failed(&err) && version->text.length == 0)
        sw_fail(&err, "%s is empty, as after a failed write; put {} in it for the defaults",
                reloader->path);
    if (!sw_failed(&err)) {
        settings = sw_config_parse(version->text.data, version->text.length, &err);
        if (!settings)
            sw_error_in_file(&err, reloader->path);
    }

    if (settings) {
        sw_fleet_configure(reloader->fleet, settings);
        sw_log(SW_LOG_INFO, "reloaded %s", reloader->path);
    } else {
        sw_log(SW_LOG_ERROR, "keeping the last good config: %s", err.message);
    }
    sw_metric_add(&reloads_total, SW_TEXTS(settings ? "success" : "failure"), 1);
    sw_metric_set(&last_reload_successful, NULL, settings ? 1 : 0);
}

void sw_reloader_run(const struct sw_task *task, void *context)
{
    const struct sw_reloader *reloader = context;
    struct version tried = {0}, previous = {0}, current = {0};

    sw_metric_add(&reloads_total, SW_TEXTS("success"), 0);
    sw_metric_add(&reloads_total, SW_TEXTS("failure"), 0);
    sw_metric_set(&last_reload_successful, NULL, 1);
    copy(&tried, reloader->loaded, &current.err);
    copy(&previous, reloader->loaded, &current.err);

    while (sw_task_wait(task, POLL_MS)) {
        current.err = (struct sw_error){0};
        if (!sw_buf_read_file(&current.text, reloader->path, SW_CONFIG_MAX_BYTES, &current.err))
            sw_buf_truncate(&current.text, 0);
        if (is_same(&current, &previous) && !is_same(&current, &tried)) {
            apply(reloader, &current);
            copy(&tried, &current.text, &current.err);
        }
        copy(&previous, &current.text, &current.err);
    }
    sw_buf_done(&tried.text);
    sw_buf_done(&previous.text);
    sw_buf_done(&current.text);
}
