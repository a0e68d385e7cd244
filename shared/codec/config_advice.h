/* config_advice.h: the keys of the config file that the engine and its telemetry use. */
#pragma once

#include "shared/json/reader.h"
#include "shared/model/settings.h"

/* Only config.c calls this. */
void sw_config_decode_advice(const struct sw_json *root, struct sw_settings *settings);
