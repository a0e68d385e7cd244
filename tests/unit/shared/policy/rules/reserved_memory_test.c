/* The rows go through /validate, so that the field mask is tested with the rule. */
#include "tests/support/admission.h"
#include "webhook/webhook.h"

/* clang-format off */
#define RUN_WITH(count, fields) "containers: [{name: server, resources: {limits: {nvidia.com/gpu: " #count "}}, " fields "}]"
#define RUN(fields) CREATE("dev", RUN_WITH(1, fields))
#define VLLM "image: 'registry.example/vllm/vllm-openai:v0.10.0'"
#define ENV(name, value) "env: [{name: " name ", value: '" value "'}]"
#define SHELL(script) "image: a, command: [sh, -c], args: [\"" script "\"]"
#define HALVES(name) NODE(name, GFD("NVIDIA-L4-SHARED", 2, 2, "time-slicing"), "nvidia.com/gpu: 4")

static const struct row {
    const char *name, *review;
    const char *says;    /* part of the warning; NULL if there must be none */
    const char *cluster; /* one GPU with four replicas, if NULL */
    const char *config;
} rows[] = {
    {"the whole message", RUN(VLLM),
     "reserved-memory: container \"server\" asks for 1 nvidia.com/gpu, but every node it can run on (1 node, NVIDIA-L4) is "
     "time-sliced, and vLLM reserves 0.9 of the GPU's memory by default, where its share is 0.25 at most. It may fail to start, or "
     "crash the GPU's other pods. Set --gpu-memory-utilization to 0.25 or less"},
    {"a flag and its value", RUN("image: a, args: [--gpu-memory-utilization, '0.5']"), "vLLM reserves 0.5 of the GPU's memory, where"},
    {"a flag with an equals sign", RUN("image: a, command: [run, --gpu-memory-utilization=.3]"), "vLLM reserves 0.3 "},
    {"a flag with underscores", RUN("image: a, args: [--gpu_memory_utilization, '0.6']"), "vLLM reserves 0.6 "},
    {"a flag whose value is an argument", RUN("image: a, command: [run, --gpu-memory-utilization], args: ['0.4']"), "reserves 0.4 "},
    {"exactly the share", RUN(VLLM ", args: [--gpu-memory-utilization=0.25]")},
    {"the last flag wins", RUN(VLLM ", args: [--gpu-memory-utilization=0.9, --gpu-memory-utilization=0.2]")},
    {"a script", RUN(SHELL("cd /a && vllm serve m \\\\\\n  --gpu-memory-utilization \\\\\\n '0.7'; echo")), "vLLM reserves 0.7 "},
    {"a script with no flag", RUN(SHELL("exec /opt/bin/vllm  serve m")), "vLLM reserves 0.9 "},
    {"a module", RUN("image: a, command: [python3, -m, vllm.entrypoints.openai.api_server]"), "vLLM reserves 0.9 "},
    {"a variable in a flag", RUN(VLLM ", args: ['--gpu-memory-utilization=$(GPU_MEM)'], " ENV("GPU_MEM", "0.8")), "reserves 0.8 "},
    {"a variable named like the flag", RUN(SHELL("run --gpu-memory-utilization $GPU_MEMORY_UTILIZATION --a") ", "
                                           ENV("GPU_MEMORY_UTILIZATION", "0.8")), "reserves 0.8 "},
    {"a variable of the script", RUN(SHELL("PART=0.45; vllm serve --gpu-memory-utilization ${PART}")), "reserves 0.45 "},
    {"a variable of any name", RUN(ENV("U", "0.7") ", " VLLM ", args: [--gpu-memory-utilization, '$(U)']"), "reserves 0.7 "},
    {"a variable named like another flag", RUN(SHELL("python -u a --gpu-memory-utilization $U") ", " ENV("U", "0.7")), "reserves 0.7 "},
    {"a variable that names another", RUN("image: a, env: [{name: U, value: '0.6'}, {name: CUDA_MEMORY_FRACTION, value: '$(U)'}]"), "reserves 0.6 "},
    {"a variable that names itself", RUN(VLLM ", args: [--gpu-memory-utilization, '$(U)'], " ENV("U", "$(U)"))},
    {"a variable that holds the flag", RUN(SHELL("vllm serve $ARGS") ", " ENV("ARGS", "-a --gpu-memory-utilization 0.2"))},
    {"a variable's default", RUN(SHELL("vllm serve --gpu-memory-utilization ${U:-0.85}")), "reserves 0.85 "},
    {"a default in the script's own variable", RUN(SHELL("U=${U:-0.85}; vllm serve --gpu-memory-utilization $U")), "reserves 0.85 "},
    {"a variable wins over its default", RUN(SHELL("vllm serve --gpu-memory-utilization ${U:-0.85}") ", " ENV("U", "0.2"))},
    {"envFrom may win over a default", RUN(SHELL("vllm serve --gpu-memory-utilization ${U:-0.85}") ", envFrom: [{}]")},
    {"a comment after the flag", RUN(SHELL("vllm serve --gpu-memory-utilization 0.8\\n# it's not --gpu-memory-utilization 0.2")), "reserves 0.8 "},
    {"a flag that is only in a comment", RUN(SHELL("# try --gpu-memory-utilization 0.2\\nvllm serve m")), "by default"},
    {"a quoted # is no comment", RUN(SHELL("vllm serve --name 'a #1' --gpu-memory-utilization 0.2"))},
    {"another flag that starts with config", RUN(VLLM ", args: [--config-format, mistral]"), "by default"},
    {"vLLM reads no variable from envFrom", RUN(VLLM ", envFrom: [{secretRef: {name: a}}]"), "by default"},
    {"TGI with envFrom", RUN("image: text-generation-inference, envFrom: [{configMapRef: {name: a}}]")},
    {"a variable that cannot be seen", RUN(VLLM ", args: ['--gpu-memory-utilization=$(PART)']")},
    {"a flag with no value", RUN(VLLM ", args: [--gpu-memory-utilization]")},
    {"a value that is no fraction", RUN(VLLM ", args: [--gpu-memory-utilization=90]")},
    {"a config file", RUN(VLLM ", args: [--config, a.yaml]")},
    {"another flag that ends in config", RUN(VLLM ", args: [--generation-config, auto]"), "by default"},
    {"a cache of a fixed size", RUN(VLLM ", args: [--kv-cache-memory-bytes=2G]")},
    {"another command in the image", RUN(VLLM ", command: [sleep, infinity]")},
    {"another image from its makers", RUN("image: vllm/tools")},
    {"a NUL in an argument", RUN(VLLM ", args: [\"\\0\"]"), "by default"},
    {"a container with no GPU", CREATE("dev", GPUS(1) ", initContainers: [{name: a, " VLLM "}]")},

    {"SGLang's flag", RUN("image: a, args: [--mem-fraction-static, '0.7']"), "Set --mem-fraction-static to 0.25"},
    {"SGLang's default", RUN("image: a, command: [python3, -m, sglang.launch_server]"), "SGLang reserves 0.8 "},
    {"TGI's default", RUN("image: ghcr.io/huggingface/text-generation-inference@sha256:00"), "TGI reserves 1 "},
    {"TGI's variable", RUN("image: a, " ENV("CUDA_MEMORY_FRACTION", "0.5")), "TGI reserves 0.5 "},
    {"TGI's flag wins over its variable", RUN("image: a, args: [--cuda-memory-fraction, '0.2'], " ENV("CUDA_MEMORY_FRACTION", "0.5"))},
    {"TGI's variable from a ConfigMap", RUN("image: text-generation-inference, env: [{name: CUDA_MEMORY_FRACTION, valueFrom: {}}]")},
    {"JAX's default", RUN("image: 'nvcr.io/nvidia/jax:25.04', command: [python, a.py]"), "JAX reserves 0.75 "},
    {"JAX's variable", RUN("image: a, " ENV("XLA_PYTHON_CLIENT_MEM_FRACTION", ".95")), "JAX reserves 0.95 "},
    {"JAX's variable in a script", RUN(SHELL("XLA_CLIENT_MEM_FRACTION=0.5 python a.py")), "JAX reserves 0.5 "},
    {"JAX without preallocation", RUN("image: jax, " ENV("XLA_PYTHON_CLIENT_PREALLOCATE", "False"))},
    {"an image that only sounds like JAX", RUN("image: ajax")},

    {"whole GPUs", RUN(VLLM), .cluster = A100("a")},
    {"HAMi", RUN(VLLM), .cluster = HAMI("a")},
    {"either kind of node", RUN(VLLM), "stay off 1 of its 2 possible nodes", A100("a") L4("b")},
    {"nodes with larger and smaller shares", RUN(VLLM ", args: [--gpu-memory-utilization=0.5]"), "stay off 1 of its 2", HALVES("a") L4("b")},
    {"MPS", RUN(VLLM), "is shared by MPS", GKE("a", "mps", 4)},
    {"MPS replicas that add up", CREATE("dev", RUN_WITH(4, VLLM)), .cluster = GKE("a", "mps", 4)},
    {"a pool that does not give its replicas", RUN(VLLM), "is 0.5 at most", "", "pools: [{nodeLabels: {a: b}, sharing: time-slicing}]"},
    {"a fix that passes", RUN(VLLM), "to 0.166 or less", NODE("a", GFD("NVIDIA-L4-SHARED", 1, 6, "time-slicing"), "nvidia.com/gpu: 6")},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_of(row->config, row->cluster ? row->cluster : L4("a"));
    SW_AUTO_JSON struct json_object *reply = call(sw_validate_handle, cache, row->review);

    assert_string_equal(text_at(reply, "/response/allowed"), "true");
    assert_findings(reply, "warn", row->says ? "reserved-memory" : NULL);
    if (row->says)
        assert_contains(text_at(reply, "/response/warnings/0"), row->says);
}

static void where_it_is_enforced_a_pod_that_fits_no_shared_node_is_steered(void **state)
{
#define ASKING(amount) RUN(VLLM ", args: [--gpu-memory-utilization=" #amount "]")
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_of("rules: {reserved-memory: enforce}", A100("a") L4("b"));
    SW_AUTO_JSON struct json_object *large = call(sw_mutate_handle, cache, ASKING(0.3));
    SW_AUTO_JSON struct json_object *small = call(sw_mutate_handle, cache, ASKING(0.25));

    assert_true(sw_is_set(text_at(large, "/response/patch")));
    assert_string_equal(text_at(small, "/response/patch"), "");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(where_it_is_enforced_a_pod_that_fits_no_shared_node_is_steered);
    return run_added();
}
