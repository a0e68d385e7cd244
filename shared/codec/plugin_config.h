/* plugin_config.h: decodes a ConfigMap, for `doctor`. Call it through sw_decode(). */
#pragma once

#include "shared/json/reader.h"

/* A ConfigMap gives no keys unless it configures NVIDIA's device plugin. */
void *sw_plugin_config_decode(const struct sw_json *object, const char *namespace);
