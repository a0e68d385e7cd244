/* templates.h: finds the pods that any kind of object would make, by their structure. */
#pragma once

#include "shared/json/reader.h"

struct sw_template_visitor {
    /* `template` is what holds the pod's metadata, or is the spec itself if that is inline. */
    void (*found)(void *context, const struct sw_json *template, const struct sw_json *spec);

    /* It is called for a GPU request outside any pod spec, as some operators' shorthands have. */
    void (*stray_request)(void *context, const struct sw_json *request, const char *resource);
    void *context;
};

/* A pod spec is a mapping with a list of mappings under `containers`. */
void sw_templates_find(const struct sw_json *object, const struct sw_template_visitor *visitor);
