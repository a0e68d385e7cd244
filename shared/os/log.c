#include "shared/os/log.h"

#include <pthread.h>
#include <stdio.h>

#include "shared/base/text.h"
#include "shared/json/json.h"
#include "shared/os/clock.h"

enum {
    QUIET_MS = 60 * 1000,
    MESSAGE_MAX_BYTES = 4096,
};

/* Topics that share a slot evict each other, which only lets more lines through. */
static struct topic {
    uint64_t hash;
    int64_t logged_ms;
    size_t held_back;
} topics[1024];
static pthread_mutex_t topics_lock = PTHREAD_MUTEX_INITIALIZER;

static const char *const level_names[] = {"info", "warning", "error"};
static enum sw_log_format line_format;

void sw_log_set_format(enum sw_log_format format)
{
    line_format = format;
}

enum sw_log_format sw_log_format(void)
{
    return line_format;
}

SW_PRINTF(3, 0)
static void write_line(enum sw_log_level level, size_t held_back, const char *format, va_list args)
{
    SW_AUTO_BUF struct sw_buf printable = {0};
    SW_AUTO_BUF struct sw_buf line = {0};
    const struct sw_time_text now = sw_time_format(sw_now());
    char message[MESSAGE_MAX_BYTES];

    vsnprintf(message, sizeof message, format, args);
    sw_buf_add_printable(&printable, message);
    if (line_format == SW_LOG_TEXT) {
        if (held_back > 0)
            sw_buf_printf(&printable, " (and %zu more like it)", held_back);
        sw_buf_printf(&line, "%s %s: %s\n", now.text, level_names[level], sw_buf_text(&printable));
    } else {
        SW_AUTO_JSON struct json_object *entry = sw_json_new_object();

        sw_json_set_text(entry, "time", now.text);
        sw_json_set_text(entry, "level", level_names[level]);
        sw_json_set_text(entry, "message", sw_buf_text(&printable));
        if (held_back > 0)
            sw_json_set_int(entry, "repeats", (int64_t)held_back);
        sw_buf_printf(&line, "%s\n", sw_json_dump(entry));
    }
    fputs(line.data, stderr);
}

void sw_log(enum sw_log_level level, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    write_line(level, 0, format, args);
    va_end(args);
}

static bool is_due(const char *name, size_t *held_back)
{
    uint64_t hash = sw_hash(name);
    struct topic *topic = &topics[hash % SW_COUNT(topics)];
    int64_t now_ms = sw_monotonic_ms();

    pthread_mutex_lock(&topics_lock);
    bool due = topic->hash != hash || now_ms - topic->logged_ms >= QUIET_MS;
    *held_back = topic->hash == hash ? topic->held_back : 0;
    if (due)
        *topic = (struct topic){.hash = hash, .logged_ms = now_ms};
    else
        topic->held_back++;
    pthread_mutex_unlock(&topics_lock);
    return due;
}

void sw_log_limited(enum sw_log_level level, const char *topic, const char *format, ...)
{
    size_t held_back;
    va_list args;

    if (!is_due(topic, &held_back))
        return;
    va_start(args, format);
    write_line(level, held_back, format, args);
    va_end(args);
}
