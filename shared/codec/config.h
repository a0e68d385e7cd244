/* config.h: the config file. docs/configuration.md describes it. */
#pragma once

#include "shared/json/reader.h"
#include "shared/model/settings.h"

#define SW_CONFIG_MAX_BYTES (4 * SW_MIB)

/* Returns new settings, or NULL with `err` and its line set. */
SW_MUST_USE const struct sw_settings *sw_config_parse(const char *text, size_t length,
                                                      struct sw_error *err);

/* The same for a config that was found in the cluster, and that the user did not choose. It takes
 * only the policy, the pools, the prices and the thresholds, and passes over every other key. */
SW_MUST_USE const struct sw_settings *sw_config_parse_installed(const char *text, size_t length,
                                                                struct sw_error *err);

/* The part of those which decodes the keys of the engine and its telemetry, in config_advice.c. */
void sw_config_decode_advice(const struct sw_json *root, struct sw_settings *settings);
