/* fuzz.h: the fuzz targets, and what they share. docs/testing.md says how to run them. */
#pragma once

#include "shared/model/history.h"
#include "tests/support/fixtures.h"

/* `input` has no NUL after it. A target aborts if the code under test breaks a promise, and else
 * returns whether that code accepted the input. */
typedef bool fuzz_fn(const char *input, size_t length);
fuzz_fn fuzz_config, fuzz_extender, fuzz_json, fuzz_kubeconfig, fuzz_manifest, fuzz_prometheus,
    fuzz_quantity, fuzz_replies, fuzz_review, fuzz_text, fuzz_watch;

struct fuzz_target {
    const char *name; /* also of its folder in seeds/, and of its dictionary */
    fuzz_fn *run;
};

/* Ends with a zeroed one. */
extern const struct fuzz_target fuzz_targets[];

/* One of several small decoders that share a target. It returns what a target does. */
struct fuzz_reader {
    const char *name;
    bool (*read)(const char *text, struct sw_arena *arena);
};

/* Gives the rest of the input to the reader that its first line names. `readers` ends with a zeroed
 * one. */
bool fuzz_run_reader(const struct fuzz_reader *readers, const char *input, size_t length);

struct sw_response;

/* Answers from the first line "@KEY<tab>[STATUS]BODY" whose key is a part of `request`. Returns
 * false if there is none. Unlike answers in turn, these outlast a change in the order of calls. */
bool fuzz_answer_by_key(const char *lines, const char *request, struct sw_response *response);

/* Answers with "[STATUS]BODY". */
void fuzz_answer_with(const char *text, size_t length, struct sw_response *response);

/* Returns the paths of a target's seeds, from the root of the repository. */
sw_texts fuzz_seed_paths(const char *target, struct sw_arena *arena);
struct sw_buf fuzz_read_seed(const char *path);

/* `detail` is text that helps to see what went wrong. */
#define REQUIRE(condition, detail) \
    ((condition) ? (void)0 : fuzz_broken(#condition, detail, __FILE__, __LINE__))
_Noreturn void fuzz_broken(const char *promise, const char *detail, const char *file, int line);

/* Is it valid UTF-8, with no control character but those in `allowed`? */
bool is_printable(const char *text, const char *allowed);

/* `read` must describe a text, or its refusal, in the same words however it is saved. */
typedef void describer(const char *text, size_t length, struct sw_buf *out);
void require_same_however_saved(const char *text, size_t length, describer *read);

/* Calls a handler, which must answer in JSON or refuse in one printable line. Returns the JSON, or
 * NULL for a refusal. */
struct json_object *fuzz_call(sw_handler *handle, void *context, const char *body, size_t length);

/* Returns a new cache with a node of each sharing mechanism, running pods, claims and a replica
 * cap. With `settings` NULL it has its own. */
struct sw_cache *sample_cache(const struct sw_settings *settings);

/* Returns the borrowed state of that cache. */
const struct sw_cluster_state *sample_cluster(void);

/* Generates a history in which each placed pod has a device of its own, with a load that follows
 * from its name. */
const struct sw_history *history_for(const struct sw_cluster_state *cluster);

/* Makes every report and plan, and requires each format to keep text as text. With `history` NULL,
 * one is generated for the cluster's pods. */
void require_sound_reports(const struct sw_cluster_state *cluster,
                           const struct sw_history *history);

struct sw_output;

/* The same for one command's output. */
void require_sound_output(const struct sw_output *out);
