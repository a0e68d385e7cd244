/* advise.h: runs the engine once, for the commands that report. */
#pragma once

#include "cli/options.h"
#include "shared/engine/advice.h"

/* Reads the cluster and Prometheus. Returns new advice, or NULL with `err` set. */
SW_MUST_USE const struct sw_advice *sw_advise_once(const struct sw_options *options,
                                                   struct sw_error *err);
