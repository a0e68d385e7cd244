/* config.h: the config file. docs/configuration.md describes it. */
#pragma once

#include "shared/base/buf.h"
#include "shared/model/settings.h"

#define SW_CONFIG_MAX_BYTES (4 * SW_MIB)

/* Returns new settings, or NULL with `err` and its line set. */
SW_MUST_USE const struct sw_settings *sw_config_parse(const char *text, size_t length,
                                                      struct sw_error *err);
