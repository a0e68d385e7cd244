/* serve.h: runs the webhook, the extender, the read API and the threads behind them. */
#pragma once

#include "server/config.h"

/* Returns true after SIGTERM or SIGINT, or false with `err` set if the server cannot start. */
SW_MUST_USE bool sw_serve(const struct sw_serve_config *config, struct sw_error *err);
