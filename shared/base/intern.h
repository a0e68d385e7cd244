/* intern.h: one copy, for the whole process, of what many objects repeat. Words are label keys, and
 * the names of resources, containers, namespaces and nodes. Lists are such as a pod's tolerations.
 * Safe from any thread, without a lock.
 *
 * Nothing is ever freed, so do not pass what is new with each pod. The words take under 4 MiB and
 * the lists under 9; once a table is full, what is in it stays shared and nothing is added. */
#pragma once

#include "shared/base/arena.h"

/* Returns the shared copy of `text`. If it is long or the table is full, copies it into `arena`. */
const char *sw_intern(struct sw_arena *arena, const char *text);

/* Points `*text` at its shared copy. Returns false, and leaves it, if it can have none. */
bool sw_intern_word(const char **text);

/* The same for the items of an SW_LIST, which must never change afterwards. They are compared as
 * bytes, so all that they point to must be interned, and their padding should be zero. */
#define SW_INTERN_LIST(list) sw_intern_items(&(list).items, (list).count * sizeof *(list).items)
bool sw_intern_items(void *pointer_to_items, size_t bytes);
