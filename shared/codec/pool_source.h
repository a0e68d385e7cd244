/* pool_source.h: the decoders of the autoscalers' objects, and what they have in common. They fail
 * only on bad metadata. Any other error becomes the object's `problem`. */
#pragma once

#include "shared/codec/fields.h"
#include "shared/model/pool_sources.h"

extern const struct sw_field_mask sw_pool_source_mask[], sw_machine_group_mask[];

void *sw_node_pool_decode(const struct sw_json *object, const char *namespace);
void *sw_node_class_decode(const struct sw_json *object, const char *namespace);
void *sw_compute_class_decode(const struct sw_json *object, const char *namespace);

/* This reads a MachineDeployment or a MachineSet. */
void *sw_machine_group_decode(const struct sw_json *object, const char *namespace);

/* Fills in a source, and adds what it has read to its digest with sw_pool_source_note(). */
typedef void sw_pool_source_reader(const struct sw_json *object, struct sw_pool_source *source);

void *sw_pool_source_decode(const struct sw_json *object, const char *namespace,
                            sw_pool_source_reader *read);
void sw_pool_source_note(struct sw_pool_source *source, const struct sw_json *at);

/* Both add to the template. Taints that do not keep pods off permanently are left out. */
void sw_template_add_labels(struct sw_node_template *template, const struct sw_json *map,
                            struct sw_arena *arena);
void sw_template_add_taints(struct sw_node_template *template, const struct sw_json *list,
                            struct sw_arena *arena);
