/* background.h: the threads that serve runs beside its listeners, and what they share. */
#pragma once

#include "certs/files.h"
#include "certs/keeper.h"
#include "cli/reload.h"
#include "cli/source.h"
#include "extender/publish/publisher.h"
#include "shared/kube/reflector.h"
#include "shared/telemetry/collector.h"

struct sw_background {
    struct sw_slot history, advice;
    struct sw_tls *tls;
    struct sw_lease lease;

    struct sw_reflector reflectors[SW_KIND_COUNT];
    struct sw_collector collector;
    struct sw_advisor advisor;
    struct sw_publisher publisher;
    struct sw_reloader reloader;
    struct sw_cert_files cert_files;
    struct sw_keeper keeper;

    struct sw_arena arena;
    SW_LIST(struct sw_task *) tasks;
    struct sw_task *electing, *publishing;
};

/* Starts nothing. `options` and `source` must outlive it. */
void sw_background_init(struct sw_background *background, const struct sw_options *options,
                        struct sw_source *source);
void sw_background_start(struct sw_background *background, const struct sw_source *source);

/* Stops publishing, and hands the Lease on. The rest keeps running. */
void sw_background_resign(struct sw_background *background);

void sw_background_done(struct sw_background *background);
