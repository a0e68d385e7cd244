/* fields.h: the fields that many objects have. As in reader.h, errors are recorded at the place.
 * Text is copied into `arena`. */
#pragma once

#include "shared/json/field_mask.h"
#include "shared/model/objects.h"

/* The members of `metadata` that sw_decode_new() reads. */
extern const struct sw_field_mask sw_meta_mask[];

/* Returns a new object of `size` bytes, with only its `meta` filled in. `namespace` is NULL for a
 * cluster-wide object; else it stands in for a missing one. */
void *sw_decode_new(size_t size, const struct sw_json *object, const char *namespace);

/* Decodes only the keys that start with `prefix`. */
sw_labels sw_decode_labels(const struct sw_json *map, const char *prefix, struct sw_arena *arena);
sw_texts sw_decode_texts(const struct sw_json *list, struct sw_arena *arena);
const char *sw_decode_text(const struct sw_json *object, const char *key, struct sw_arena *arena);

/* Use this for text that many objects have in common. See intern.h. */
const char *sw_decode_word(const struct sw_json *object, const char *key, struct sw_arena *arena);

/* Returns 0 for what is not a list. */
size_t sw_count_items(const struct sw_json *list);

/* A quantity may be text or a number. An absent one is 0. */
int64_t sw_decode_quantity(const struct sw_json *at, int64_t scale);
const char *sw_quantity_text(const struct sw_json *at);

/* The limit keeps linear searches of a list of GPU resources short. A node with every MIG profile
 * offers a third of this. */
#define SW_MAX_GPU_RESOURCES 64

/* Merges a resource list's GPU resources that are above zero into `amounts`, keeping the larger. */
void sw_decode_gpu_amounts(const struct sw_json *list, const sw_renamed_keys *renamed,
                           sw_amounts *amounts, struct sw_arena *arena);

struct sw_taint sw_decode_taint(const struct sw_json *taint, struct sw_arena *arena);
sw_tolerations sw_decode_tolerations(const struct sw_json *list, struct sw_arena *arena);

/* Appends the requirements under `key`, which is "matchExpressions" or "matchFields", to `out`. */
void sw_decode_requirements(const struct sw_json *term, const char *key, sw_selector_term *out,
                            struct sw_arena *arena);

/* A term of node affinity, and a selector with `matchLabels` and `matchExpressions`. */
sw_selector_term sw_decode_node_term(const struct sw_json *at, struct sw_arena *arena);
sw_selector_term sw_decode_label_selector(const struct sw_json *selector, struct sw_arena *arena);
