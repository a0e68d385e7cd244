/* config.h: the config file. docs/configuration.md describes it. */
#pragma once

#include "shared/json/reader.h"
#include "shared/model/settings.h"

#define SW_CONFIG_MAX_BYTES (4 * SW_MIB)

/* Returns new settings, or NULL with `err` and its line set. */
SW_MUST_USE const struct sw_settings *sw_config_parse(const char *text, size_t length,
                                                      struct sw_error *err);

/* The part of that which decodes the keys of the engine and its telemetry, in config_advice.c. */
void sw_config_decode_advice(const struct sw_json *root, struct sw_settings *settings);
