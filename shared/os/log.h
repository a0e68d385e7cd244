/* log.h: one line per message on standard error, from any thread. Control characters are escaped,
 * so nobody's text can forge a line. */
#pragma once

#include "shared/base/error.h"

/* The log leaves out the hexadecimal digits that follow this text. Errors from libraries and from
 * the API server may quote a URL that holds a secret. */
#define SW_LOG_SECRET_MARK "/caller-secret-"

enum sw_log_level {
    SW_LOG_INFO,
    SW_LOG_WARNING,
    SW_LOG_ERROR,
};

enum sw_log_format {
    SW_LOG_TEXT,
    SW_LOG_JSON, /* an object with time, level, message and, if lines were held back, repeats */
};

/* Set it before any thread starts. */
void sw_log_set_format(enum sw_log_format format);
enum sw_log_format sw_log_format(void);

/* Without the queue, a caller waits until its line is written. With it, a thread does the writing
 * and no caller waits. Lines that do not fit are dropped, and the log says how many. */
SW_MUST_USE bool sw_log_start_queue(struct sw_error *err);

/* Waits until the queued lines are written, but only for a few seconds if nobody reads them. It
 * does nothing if the queue is not running. */
void sw_log_stop_queue(void);

size_t sw_log_dropped_lines(void);

SW_PRINTF(2, 3) void sw_log(enum sw_log_level level, const char *format, ...);

/* Logs at most once a minute for each `topic`, and then says how many lines were held back. */
SW_PRINTF(3, 4)
void sw_log_limited(enum sw_log_level level, const char *topic, const char *format, ...);
