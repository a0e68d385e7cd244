/* background.h: the threads that serve runs beside its listeners, and what they share. */
#pragma once

#include "certs/cert_rotator.h"
#include "certs/files.h"
#include "server/config.h"
#include "server/controller/publisher.h"
#include "server/reload.h"
#include "shared/cache/reflector.h"
#include "shared/telemetry/collector.h"

struct sw_background {
    struct sw_shared_ref history, analysis;
    struct sw_tls *tls;
    struct sw_lease lease;

    struct sw_reflector reflectors[SW_KIND_COUNT];
    struct sw_collector collector;
    struct sw_advisor advisor;
    struct sw_publisher publisher;
    struct sw_reloader reloader;
    struct sw_cert_files cert_files;
    struct sw_cert_rotator rotator;

    struct sw_arena arena;
    SW_LIST(struct sw_task *) tasks;
    struct sw_task *electing, *publishing;
};

/* It starts no thread yet. `config` must outlive it. */
void sw_background_init(struct sw_background *background, const struct sw_serve_config *config);
void sw_background_start(struct sw_background *background, const struct sw_serve_config *config);

/* Stops publishing and releases the Lease. The other threads keep running. */
void sw_background_release_lease(struct sw_background *background);

void sw_background_done(struct sw_background *background);
