/* claim.h: decodes DRA objects of v1 and its betas. Call these through sw_decode(). */
#pragma once

#include "shared/json/reader.h"

void *sw_claim_decode(const struct sw_json *object, const char *namespace);
void *sw_claim_template_decode(const struct sw_json *object, const char *namespace);
void *sw_device_class_decode(const struct sw_json *object, const char *namespace);
