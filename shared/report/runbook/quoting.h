/* quoting.h: makes names from the cluster safe as words for bash, and as names of files. */
#pragma once

#include "shared/base/arena.h"
#include "shared/base/text.h"

/* Joins the parts into a name that is safe as a file's, and differs for different parts. */
const char *sw_yaml_file_name(const char *const *parts, struct sw_arena *arena);

/* Returns the text as one word for bash, with no control character in it. */
const char *sw_shell_word(const char *text, struct sw_arena *arena);

/* The same for several texts, with spaces between them. */
const char *sw_shell_words(sw_texts texts, struct sw_arena *arena);
