#include "server/background.h"

void sw_background_init(struct sw_background *background, const struct sw_serve_config *config)
{
    struct sw_tls *tls = sw_tls_new(config->flags.client_ca || config->flags.require_client_cert);

    *background = (struct sw_background){
        .tls = tls,
        .collector = {config->prometheus_url, config->cache, &background->history},
        .advisor = {config->cache, &background->history, &background->analysis},
        .publisher = {config->kube, &background->advisor, &background->lease},
        .reloader = {config->config_path, config->config_text, config->cache},
        .cert_files = {.tls = tls},
        .rotator = {config->kube, tls, config->flags.tls_secret, config->flags.tls_names,
                    config->flags.webhook_config, config->flags.require_client_cert},
    };
    sw_shared_ref_init(&background->history);
    sw_shared_ref_init(&background->analysis);
    sw_lease_init(&background->lease, config->kube, config->flags.lease);
}

static void start_task(struct sw_background *background, const char *name, sw_task_fn *run,
                       void *context)
{
    *SW_PUSH(&background->arena, background->tasks) = sw_task_start(name, run, context);
}

void sw_background_start(struct sw_background *background, const struct sw_serve_config *config)
{
    start_task(background, "collector", sw_collector_run, &background->collector);
    start_task(background, "advisor", sw_advisor_run, &background->advisor);
    if (background->reloader.path)
        start_task(background, "reloader", sw_reloader_run, &background->reloader);
    if (background->cert_files.cert.path || background->cert_files.client_ca.path)
        start_task(background, "cert-files", sw_cert_files_run, &background->cert_files);
    if (!config->kube)
        return;

    if (background->rotator.secret)
        start_task(background, "cert-rotator", sw_cert_rotator_run, &background->rotator);
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++) {
        if (sw_kinds[kind].use == SW_USE_TO_DIAGNOSE)
            continue;
        background->reflectors[kind] =
            (struct sw_reflector){.kube = config->kube, .cache = config->cache, .kind = kind};
        start_task(background, "reflector", sw_reflector_run, &background->reflectors[kind]);
    }
    if (background->lease.editor.key)
        background->electing = sw_task_start("lease", sw_lease_run, &background->lease);
    background->publishing = sw_task_start("publisher", sw_publisher_run, &background->publisher);
}

void sw_background_release_lease(struct sw_background *background)
{
    sw_task_stop(SW_TAKE(background->publishing));
    sw_task_stop(SW_TAKE(background->electing));
}

void sw_background_done(struct sw_background *background)
{
    sw_background_release_lease(background);
    while (background->tasks.count > 0)
        sw_task_stop(background->tasks.items[--background->tasks.count]);
    sw_arena_done(&background->arena);
    sw_lease_done(&background->lease);
    sw_cert_files_done(&background->cert_files);
    sw_tls_free(background->tls);
    sw_shared_ref_done(&background->history);
    sw_shared_ref_done(&background->analysis);
}
