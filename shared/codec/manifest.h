/* manifest.h: Kubernetes objects in a file, as people write them or as kubectl prints them. */
#pragma once

#include "shared/codec/kinds.h"
#include "shared/json/object_file.h"
#include "shared/model/cluster_state.h"

/* `object` is a root of its own. `kind` comes from its List if it states none, and may be empty. */
typedef void sw_manifest_visitor(const struct sw_json *object, const char *api_version,
                                 const char *kind, void *context);

/* Visits each object, those in Lists too, until one records an error. Returns false then. */
SW_MUST_USE bool sw_manifest_visit(const struct sw_object_file *file, sw_manifest_visitor *visit,
                                   void *context, struct sw_error *err);

typedef void sw_manifest_error_handler(const struct sw_error *err, void *context);

/* The same, but it hands each object's error to `on_error`, and continues with the next object. */
void sw_manifest_visit_all(const struct sw_object_file *file, sw_manifest_visitor *visit,
                           sw_manifest_error_handler *on_error, void *context);

/* The objects of the kinds that we read. A zeroed one is empty. */
struct sw_manifest_objects {
    struct sw_arena arena;
    sw_objects objects[SW_KIND_COUNT];
    const char *namespace; /* for objects that state none; "default" if NULL */
};

void sw_manifest_objects_done(struct sw_manifest_objects *found);

/* A visitor whose context is a `struct sw_manifest_objects`. It passes over other kinds. */
sw_manifest_visitor sw_manifest_objects_add;
