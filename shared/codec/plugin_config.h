/* plugin_config.h: decodes what `doctor` reads beside the fleet. Call these through sw_decode(). */
#pragma once

#include "shared/base/reader.h"

/* A ConfigMap gives no keys unless it configures NVIDIA's device plugin. */
void *sw_plugin_config_decode(const struct sw_json *object, const char *namespace);
void *sw_quota_decode(const struct sw_json *object, const char *namespace);
