/* containers.h: finds every way in which containers and annotations take GPUs, for pod.c. */
#pragma once

#include "shared/json/field_mask.h"
#include "shared/model/pod.h"

/* The members of a pod's spec that it reads. */
extern const struct sw_field_mask sw_containers_mask[];

/* Fills in the containers, their demand, fractions and bypasses. */
void sw_containers_decode(const struct sw_json *spec, const struct sw_json *annotations,
                          struct sw_gpu_spec *gpu, struct sw_arena *arena);
