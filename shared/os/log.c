/* log.c
 *
 * While the queue runs, any thread appends its lines to one buffer under a lock, and the writer
 * thread takes the whole buffer and writes it without the lock. Lines keep their order. When the
 * buffer is full, every line is dropped until the writer takes it, so the notice that the writer
 * adds stands where the gap is.
 */
#include "shared/os/log.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "shared/base/text.h"
#include "shared/json/json.h"
#include "shared/os/clock.h"

enum {
    QUIET_MS = 60 * 1000,
    MESSAGE_MAX_BYTES = 4096,
    QUEUE_MAX_BYTES = 512 * 1024,
    FLUSH_SECONDS = 5,
};

/* Topics that share a slot evict each other, which only lets more lines through. */
static struct topic {
    uint64_t hash;
    int64_t logged_ms;
    size_t held_back;
} topics[1024];
static pthread_mutex_t topics_lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t writer;
    bool is_running, is_stopping;
    struct sw_buf lines;
    size_t dropped, dropped_total; /* `dropped` counts since the writer last took `lines` */
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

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

static void add_line(struct sw_buf *out, enum sw_log_level level, size_t held_back,
                     const char *message)
{
    SW_AUTO_BUF struct sw_buf printable = {0};
    const struct sw_time_text now = sw_time_format(sw_now());

    sw_buf_add_printable(&printable, message);
    if (line_format == SW_LOG_TEXT) {
        if (held_back > 0)
            sw_buf_printf(&printable, " (and %zu more like it)", held_back);
        sw_buf_printf(out, "%s %s: %s\n", now.text, level_names[level], sw_buf_text(&printable));
    } else {
        SW_AUTO_JSON struct json_object *entry = sw_json_new_object();

        sw_json_set_text(entry, "time", now.text);
        sw_json_set_text(entry, "level", level_names[level]);
        sw_json_set_text(entry, "message", sw_buf_text(&printable));
        if (held_back > 0)
            sw_json_set_int(entry, "repeats", (int64_t)held_back);
        sw_buf_printf(out, "%s\n", sw_json_dump(entry));
    }
}

/* It avoids stdio, because exit() may wait for the lock of a stream whose write is blocked. */
static void write_out(const struct sw_buf *lines)
{
    for (size_t done = 0; done < lines->length;) {
        ssize_t written = write(STDERR_FILENO, lines->data + done, lines->length - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return;
    }
}

/* Waits for lines, and moves them to `lines`. Returns false once the queue has stopped. */
static bool take_lines(struct sw_buf *lines, size_t *dropped)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.lines.length == 0 && !queue.is_stopping)
        pthread_cond_wait(&queue.changed, &queue.lock);
    *lines = queue.lines;
    *dropped = queue.dropped;
    queue.lines = (struct sw_buf){0};
    queue.dropped = 0;
    queue.is_running = lines->length > 0;
    pthread_mutex_unlock(&queue.lock);
    return lines->length > 0;
}

static void *write_queue(void *unused)
{
    struct sw_buf lines;
    size_t dropped;

    while (take_lines(&lines, &dropped)) {
        if (dropped > 0) {
            SW_AUTO_BUF struct sw_buf notice = {0};

            sw_buf_printf(&notice, "dropped %zu log line%s, as standard error was read too slowly",
                          dropped, sw_plural(dropped));
            add_line(&lines, SW_LOG_WARNING, 0, notice.data);
        }
        write_out(&lines);
        sw_buf_done(&lines);
    }
    return unused;
}

bool sw_log_start_queue(struct sw_error *err)
{
    pthread_mutex_lock(&queue.lock);
    int error = pthread_create(&queue.writer, NULL, write_queue, NULL);
    queue.is_running = error == 0;
    queue.is_stopping = false;
    pthread_mutex_unlock(&queue.lock);

    if (error != 0)
        return sw_fail(err, "cannot start the log thread: %s", strerror(error));
    pthread_setname_np(queue.writer, "log");
    return true;
}

void sw_log_stop_queue(void)
{
    const struct timespec deadline = {.tv_sec = sw_now() + FLUSH_SECONDS};

    pthread_mutex_lock(&queue.lock);
    bool must_wait = queue.is_running && !queue.is_stopping;
    queue.is_stopping = true;
    pthread_cond_signal(&queue.changed);
    pthread_mutex_unlock(&queue.lock);

    if (must_wait && pthread_timedjoin_np(queue.writer, NULL, &deadline) != 0)
        pthread_detach(queue.writer);
}

size_t sw_log_dropped_lines(void)
{
    pthread_mutex_lock(&queue.lock);
    size_t count = queue.dropped_total;
    pthread_mutex_unlock(&queue.lock);
    return count;
}

/* Returns false if the queue is not running. */
static bool enqueue(const struct sw_buf *line)
{
    pthread_mutex_lock(&queue.lock);
    bool is_running = queue.is_running;
    if (is_running && queue.lines.length >= QUEUE_MAX_BYTES) {
        queue.dropped++;
        queue.dropped_total++;
    } else if (is_running) {
        sw_buf_append(&queue.lines, line->data, line->length);
        pthread_cond_signal(&queue.changed);
    }
    pthread_mutex_unlock(&queue.lock);
    return is_running;
}

static void remove_secrets(char *message)
{
    for (char *at = message; (at = strstr(at, SW_LOG_SECRET_MARK));) {
        at += strlen(SW_LOG_SECRET_MARK);

        size_t length = strspn(at, "0123456789abcdef");
        if (length > 0) {
            at[0] = '*';
            memmove(at + 1, at + length, strlen(at + length) + 1);
        }
    }
}

SW_PRINTF(3, 0)
static void write_line(enum sw_log_level level, size_t held_back, const char *format, va_list args)
{
    SW_AUTO_BUF struct sw_buf line = {0};
    char message[MESSAGE_MAX_BYTES];

    vsnprintf(message, sizeof message, format, args);
    remove_secrets(message);
    add_line(&line, level, held_back, message);
    if (!enqueue(&line))
        write_out(&line);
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
