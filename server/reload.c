#include "server/instance.h"

#include "shared/codec/config.h"
#include "shared/http/metrics.h"
#include "shared/os/log.h"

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

static void apply(const struct sw_file_watch *file, struct sw_cache *cache)
{
    const struct sw_buf *text = &file->settled.text;
    SW_AUTO_UNREF const struct sw_settings *settings = NULL;
    struct sw_error err = file->settled.err;

    if (!sw_failed(&err) && text->length == 0)
        sw_fail(&err, "%s is empty, as after a failed write; put {} in it for the defaults",
                file->path);
    if (!sw_failed(&err)) {
        settings = sw_config_parse(text->data, text->length, &err);
        if (!settings)
            sw_error_in_file(&err, file->path);
    }

    if (settings) {
        sw_cache_configure(cache, settings);
        sw_log(SW_LOG_INFO, "reloaded %s", file->path);
    } else {
        sw_log(SW_LOG_ERROR, "keeping the last good config: %s", err.message);
    }
    sw_metric_add(&reloads_total, SW_TEXTS(settings ? "success" : "failure"), 1);
    sw_metric_set(&last_reload_successful, NULL, settings ? 1 : 0);
}

void sw_reloader_run(const struct sw_task *task, void *context)
{
    const struct sw_instance *instance = context;

    sw_metric_start(&reloads_total, SW_TEXTS("success"));
    sw_metric_start(&reloads_total, SW_TEXTS("failure"));
    sw_metric_set(&last_reload_successful, NULL, 1);
    while (sw_task_wait(task, SW_FILE_WATCH_MS))
        if (sw_file_watch_poll(instance->config))
            apply(instance->config, instance->cache);
}
