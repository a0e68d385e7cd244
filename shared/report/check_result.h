/* check_result.h: what `check` found, and how it is printed in each format. */
#pragma once

#include "shared/codec/applied.h"
#include "shared/policy/verdict.h"
#include "shared/report/output.h"

#define SW_NOT_JUDGED "not-judged"

/* A pod or a pod template in the input, or a GPU request that is outside any. */
struct sw_check_item {
    struct sw_origin origin;
    unsigned line;
    const char *path;
    bool is_judged;
    enum sw_outcome outcome;
    SW_LIST(struct sw_finding) findings;
};

/* A file or an object that could not be read. */
struct sw_check_error {
    const char *file;
    unsigned line; /* 0 if the error is not in the file's text; the message then names the file */
    const char *message;
};

/* A zeroed one is empty. It must live in the arena of the output that it is written to. */
struct sw_check_result {
    SW_LIST(struct sw_check_item) items;
    SW_LIST(struct sw_check_error) errors;
    sw_texts missing_namespaces, exempt_namespaces;
};

/* Adds an item that is not judged yet, for the place `at`. It is valid until the next is added. */
struct sw_check_item *sw_check_result_add(struct sw_check_result *result,
                                          const struct sw_origin *origin, const struct sw_json *at,
                                          unsigned line, struct sw_arena *arena);

/* These add an item for a pod's spec that has this verdict, and for a request outside any. */
const struct sw_check_item *sw_check_result_add_verdict(struct sw_check_result *result,
                                                        const struct sw_origin *origin,
                                                        const struct sw_json *spec,
                                                        const struct sw_verdict *verdict,
                                                        struct sw_arena *arena);
void sw_check_result_add_stray(struct sw_check_result *result, const struct sw_origin *origin,
                               const struct sw_stray_request *request, struct sw_arena *arena);

void sw_check_result_add_error(struct sw_check_result *result, const char *file,
                               const struct sw_error *err, struct sw_arena *arena);

/* A denial sets `out->found_fault`, and each error is added to `out->problems`. */
void sw_check_result_write(const struct sw_check_result *result, struct sw_output *out);
