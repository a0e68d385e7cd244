/* gpu_setting.h: does a name with a value, in any operator's words, read as a request for GPUs? */
#pragma once

#include "shared/base/buf.h"

enum sw_gpu_setting {
    SW_SETTING_OTHER,
    SW_SETTING_SUGGESTS_GPUS,  /* "gpuCount: 2", or "instanceType: g5.xlarge" */
    SW_SETTING_NAMES_RESOURCE, /* "nvidia.com/gpu: 2" */
};

enum sw_gpu_setting sw_gpu_setting_of(const char *name, const char *value);

/* Is this a field that is about GPUs and nothing else, such as "gpu" or "guestAccelerators"? */
bool sw_name_stands_for_gpus(const char *name);

/* Is this a resource that gives a GPU or part of one, under any sharing mechanism? */
bool sw_is_gpu_resource(const char *name);

/* Is this a number other than 0, or a placeholder that may become one? */
bool sw_is_amount(const char *value);

/* Finds the surest request among the pairs that are written in `text`: as YAML or JSON, as flags,
 * or as properties. It sets `what` to the resource, or else to the pair. */
enum sw_gpu_setting sw_gpu_setting_in_text(const char *text, struct sw_buf *what);
