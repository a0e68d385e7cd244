/* progress.h: one line on standard error that says what a command is waiting for. It is written
 * only to a terminal. For the main thread only. */
#pragma once

/* `done` is from 0 to 1, or NaN if it is unknown. */
void sw_progress_show(const char *activity, double done);

/* Erases the line, if there is one. */
void sw_progress_end(void);
