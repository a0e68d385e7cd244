/* store.h: brings the Secret and the webhook configurations in line with renewal.h. Both functions
 * log their own failures, once. */
#pragma once

#include "certs/renewal.h"
#include "shared/kube/object_editor.h"

/* If the Secret is right, or has been made so, replaces `last_good` with what it holds. */
void sw_store_secret(struct sw_object_editor *editor, const sw_texts *names,
                     struct sw_secret *last_good);

/* Returns true if every caBundle was right already, or there is no such configuration. */
bool sw_store_bundles(struct sw_object_editor *editor, const struct sw_secret *secret,
                      const char *still_needed);
