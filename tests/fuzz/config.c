/* config.c: a config is refused with its line, or is in range and fit to judge a cluster by. */
#include "shared/codec/config.h"

#include "shared/json/yaml.h"
#include "shared/os/clock.h"
#include "tests/fuzz/fuzz.h"

static void describe(const char *text, size_t length, struct sw_buf *out)
{
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *tree = sw_yaml_parse_one(text, length, &err);
    SW_AUTO_UNREF const struct sw_settings *settings =
        tree ? sw_config_parse(text, length, &err) : NULL;

    sw_buf_printf(out, "%u: %s\n%s", err.line, err.message, settings ? sw_json_dump(tree) : "");
}

static void require_in_range(const struct sw_settings *settings)
{
    const struct sw_engine_settings *engine = &settings->engine;
    const struct sw_prometheus_settings *prometheus = &settings->prometheus;

    REQUIRE(engine->window_seconds >= 15 * SW_MINUTE && engine->window_seconds <= 90 * SW_DAY, "");
    REQUIRE(engine->low_below >= 0 && engine->low_below <= engine->medium_below, "");
    REQUIRE(engine->memory_margin >= 1 && engine->max_replicas >= 2, "");
    REQUIRE(settings->discount >= 0 && settings->discount < 1, "");
    REQUIRE(settings->everywhere.replica_cap >= SW_NO_CAP, "");
    SW_EACH (price, settings->prices)
        REQUIRE(!(price->on_demand <= 0) && !(price->spot <= 0), price->instance_type);
    SW_EACH (model, settings->models)
        SW_EACH (profile, model->profiles)
            REQUIRE(profile->per_gpu >= 1 && profile->memory_mib > 0, profile->name);

    /* These go into a request's headers. */
    REQUIRE(!strpbrk(prometheus->tenant_header, "\r\n: "), prometheus->tenant_header);
    REQUIRE(!prometheus->tenant || !strpbrk(prometheus->tenant, "\r\n"), prometheus->tenant);
}

bool fuzz_config(const char *input, size_t length)
{
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_settings *settings = sw_config_parse(input, length, &err);

    REQUIRE(!settings == sw_failed(&err), err.message);
    REQUIRE(err.line <= length + 1, err.message);
    require_same_however_saved(input, length, describe);
    if (!settings)
        return false;
    require_in_range(settings);

    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = sample_cache(settings);
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    require_sound_reports(cluster, NULL);
    return true;
}
