/* intern.h: one copy, for the whole process, of words that many objects repeat: label keys, and the
 * names of resources, containers, namespaces and nodes. Safe from any thread, without a lock.
 *
 * A word is never freed, so do not pass text that is new with each pod. The table holds under 4
 * MiB; once it is full, the words in it stay shared and new ones are copied. */
#pragma once

#include "shared/base/arena.h"

/* Returns the shared copy of `text`. If it is long or the table is full, copies it into `arena`. */
const char *sw_intern(struct sw_arena *arena, const char *text);
