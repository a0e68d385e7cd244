/* fit_key.h: tells when waiting pods fit the same nodes, so that one can be tried for them all. */
#pragma once

#include "shared/base/buf.h"
#include "shared/model/pod.h"

/* Adds all that sw_pod_fit() reads of a GPU pod that has no node. */
void sw_fit_key_write(const struct sw_pod *pod, struct sw_buf *key);

bool sw_fit_keys_equal(const struct sw_pod *a, const struct sw_pod *b);
