/* Manifests, snapshots, configs and kubeconfigs, as people save and type them. */
#include <iconv.h>
#include <stdio.h>

#include "shared/base/alloc.h"
#include "shared/codec/config.h"
#include "shared/kube/rest_config.h"
#include "shared/report/check.h"
#include "tests/support/fixtures.h"

#define BOM "\xEF\xBB\xBF"

/* Each reads a file, and adds what it means or else fails with the file and the line. */
typedef bool reader(const struct sw_buf *file, struct sw_buf *meaning, struct sw_error *err);

static bool read_manifest(const struct sw_buf *file, struct sw_buf *meaning, struct sw_error *err)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, L4("l4"));
    SW_AUTO_OBJECT_FILE struct sw_object_file contents =
        file_of(sw_buf_text(file), file->length, SW_FILE_MANIFEST, err);
    SW_AUTO_OUTPUT struct sw_output out = {0};

    if (sw_failed(err))
        return sw_error_in_file(err, "file");
    sw_check(cluster, ONE_MANIFEST(contents), "dev", NOW, &out);
    if (out.problems.count > 0)
        return sw_fail(err, "%s", out.problems.items[0]);
    for (const char *const *part =
             SW_TEXTS("/items/0/name", "/items/0/findings/0/rule", "/items/0/findings/1/rule",
                      "/items/0/findings/2/rule", "/items/1");
         *part; part++)
        sw_buf_printf(meaning, "%s;", text_at(out.json, *part));
    return true;
}

static bool read_snapshot(const struct sw_buf *file, struct sw_buf *meaning, struct sw_error *err)
{
    SW_AUTO_OBJECT_FILE struct sw_object_file contents =
        file_of(sw_buf_text(file), file->length, SW_FILE_SNAPSHOT, err);
    SW_CLEANUP(sw_manifest_objects_done) struct sw_manifest_objects found = {0};

    if (!sw_manifest_visit(&contents, sw_manifest_objects_add, &found, err))
        return sw_error_in_file(err, "file");
    SW_EACH (object, found.objects[SW_KIND_NODE]) {
        const struct sw_node *node = *object;

        sw_buf_printf(meaning, "%s;%s;%d;%d;", node->meta.name,
                      sw_labels_first(&node->labels, SW_TEXTS("count")),
                      (int)sw_amounts_get(&node->allocatable, SW_GPU), node->cordoned);
    }
    return true;
}

static bool read_config(const struct sw_buf *file, struct sw_buf *meaning, struct sw_error *err)
{
    SW_AUTO_UNREF const struct sw_settings *settings =
        sw_config_parse(file->data, file->length, err);

    if (!settings)
        return sw_error_in_file(err, "file");
    SW_EACH (pattern, settings->production_patterns)
        sw_buf_printf(meaning, "%s;", *pattern);
    SW_EACH (price, settings->prices)
        sw_buf_printf(meaning, "%s;%g;", price->instance_type, price->on_demand);
    sw_buf_printf(meaning, "%d;%d;", (int)settings->everywhere.replica_cap,
                  settings->autoscaled == SW_AUTOSCALED_YES);
    return true;
}

static bool read_kubeconfig(const struct sw_buf *file, struct sw_buf *meaning, struct sw_error *err)
{
    const char *path = write_file("file", "");
    FILE *stream = sw_must(fopen(path, "w"));

    fwrite(file->data, 1, file->length, stream);
    fclose(stream);

    SW_AUTO_UNREF const struct sw_rest_config *config = sw_rest_config_find(path, NULL, err);
    if (config)
        sw_buf_printf(meaning, "%s;%d;%s;", config->endpoint.url, config->endpoint.insecure,
                      config->endpoint.token);
    return config != NULL;
}

/* clang-format off */
#define MANIFEST .read = read_manifest, .meaning = "café;multi-replica;shared-in-production;privileged-on-shared;;"
#define SNAPSHOT .read = read_snapshot, .meaning = "café😀;4;8;1;"
#define CONFIG .read = read_config, .meaning = "no;010;café;0.805;8;1;"
#define KUBECONFIG .read = read_kubeconfig, .meaning = "https://a;1;0123;"

#define JSON_NAMESPACE "{\"kind\": \"Namespace\", \"metadata\": {\"name\": \"shop\", \"labels\": {\"env\": \"prod\"}}}"
#define JSON_POD \
    "{\n\t\"kind\": \"Pod\",\n\t\"metadata\": {\"name\": \"caf\\u00e9\", \"namespace\": \"shop\"},\n\t\"spec\": {\"containers\": [" \
    "{\"securityContext\": {\"privileged\": true}, \"resources\": {\"limits\": {\"nvidia.com\\/gpu\": 2}}}]}\n}"

static const struct row {
    const char *name;
    reader *read;
    const char *meaning, *text;
    bool is_not_yaml; /* so libyaml, which reads UTF-16, must refuse it */
} rows[] = {
    {"a manifest", MANIFEST,
     .text = "kind: Namespace\nmetadata:\n  name: shop\n  labels:\n    cluster: ${NAME}\n    env: prod\n---\nkind: Pod\nmetadata:\n  name: café\n  namespace: shop\n"
     "spec:\n  containers:\n  - securityContext:\n      privileged: true\n    resources:\n      limits:\n        nvidia.com/gpu: 2\n"},
    {"with anchors, quotes and yes", MANIFEST,
     .text = "{kind: Namespace, metadata: &shop {name: shop, labels: {env: prod}}}\n---\nkind: Pod\nx: &gpus {resources: {limits: {nvidia.com/gpu: '2'}}}\n"
     "metadata: {<<: *shop, name: café, namespace: shop}\nspec: {containers: [{<<: [*gpus], securityContext: {privileged: yes}}]}\n"},
    {"as JSON", MANIFEST, .text = "[" JSON_NAMESPACE ",\n" JSON_POD "]\n"},
    {"with a merge that overrides what is before it, as in kubectl", MANIFEST,
     .text = "{kind: Namespace, metadata: {name: shop, labels: {env: prod}}}\n---\nkind: Pod\nmetadata: {name: café, namespace: shop}\n"
     "spec: {containers: [{resources: {limits: {nvidia.com/gpu: 1, <<: {nvidia.com/gpu: 2}}}, securityContext: {privileged: yes}}]}\n"},
    {"as jq prints it", MANIFEST, .text = JSON_NAMESPACE "\n" JSON_POD "\n", .is_not_yaml = true},
    {"joined from files with byte order marks", MANIFEST, .text = JSON_NAMESPACE "\n---\n" BOM JSON_POD "\n"},

    {"a snapshot", SNAPSHOT,
     .text = "items:\n- kind: Node\n  metadata:\n    name: café😀\n    labels:\n      count: \"4\"\n  spec:\n    unschedulable: true\n"
     "  status:\n    allocatable:\n      nvidia.com/gpu: \"8\"\nkind: List\n"},
    {"with anchors, bare numbers and yes", SNAPSHOT,
     .text = "x: &x {kind: Node}\n<<: *x\nmetadata: {name: café😀, labels: {count: 4}}\nspec: {unschedulable: Yes}\nstatus: {allocatable: {nvidia.com/gpu: 8, example.com/a+b: 1}}\n"},
    {"as JSON", SNAPSHOT,
     .text = "{\"kind\": \"NodeList\", \"items\": [{\"metadata\": {\"name\": \"café\\ud83d\\ude00\", \"labels\": {\"count\": 4}},\n"
     "\"spec\": {\"unschedulable\": true}, \"status\": {\"allocatable\": {\"nvidia.com/gpu\": 8}}}]}\n", .is_not_yaml = true},

    {"a config", CONFIG,
     .text = "production:\n  namespaces: ['no', '010']\nprices:\n  instanceTypes:\n    café:\n      onDemand: 0.805\nreplicaCap: 8\nautoscaled: true\n"},
    {"with anchors, other quoting and yes", CONFIG,
     .text = "production: {namespaces: [no, 010]}\nnamespaces: {a: &a {replicaCap: \"8\"}}\n<<: *a\nprices: {instanceTypes: {café: {onDemand: '0.805'}}}\nautoscaled: yes\n"},
    {"as JSON that is not YAML", CONFIG,
     .text = "{\"production\": {\"namespaces\": [\"no\", \"010\"]}, \"prices\": {\"instanceTypes\": {\"café\": {\"onDemand\": 0.805}}},\n"
     "\"replicaCap\": 8, \"autoscaled\": true, \"scorecard\": [{\"name\": \"\\ud83d\\ude00\", \"query\": \"a\"}]}\n", .is_not_yaml = true},

    {"a kubeconfig", KUBECONFIG,
     .text = "current-context: é\ncontexts:\n- name: é\n  context:\n    cluster: a\n    user: a\nclusters:\n- name: a\n  cluster:\n    server: https://a\n"
     "    insecure-skip-tls-verify: true\nusers:\n- name: a\n  user:\n    token: \"0123\"\n"},
    {"with anchors, bare numbers and yes", KUBECONFIG,
     .text = "current-context: &n 1\ncontexts: [{name: *n, context: {cluster: *n, user: *n}}]\nusers: [&named {name: *n, user: {token: 0123}}]\n"
     "clusters: [{<<: *named, cluster: {server: 'https://a', insecure-skip-tls-verify: yes}}]\n"},
    {"as JSON", KUBECONFIG,
     .text = "{\"current-context\": \"a\", \"contexts\": [{\"name\": \"a\", \"context\": {\"cluster\": \"a\", \"user\": \"a\"}}],\n"
     "\"clusters\": [{\"name\": \"a\", \"cluster\": {\"server\": \"https://a\", \"insecure-skip-tls-verify\": true}}],\n"
     "\"users\": [{\"name\": \"a\", \"user\": {\"token\": \"0123\"}}]}\n"},
};

static const struct saving {
    const char *name, *before, *line_end, *after, *encoding;
} savings[] = {
    {"clean", .before = "", .line_end = "\n", .after = "\n"},
    {"no last newline", .before = "", .line_end = "\n", .after = ""},
    {"CRLF", .before = "", .line_end = "\r\n", .after = "\r\n"},
    {"CR", .before = "", .line_end = "\r", .after = "\r"},
    {"a byte order mark", .before = BOM, .line_end = "\n", .after = "\n"},
    {"PowerShell's >", .before = BOM, .line_end = "\r\n", .after = "\r\n", .encoding = "UTF-16LE"},
    {"big-endian UTF-16", .before = BOM, .line_end = "\n", .after = "\n", .encoding = "UTF-16BE"},
}, yaml_savings[] = {
    {"comments", .before = "# é\n", .line_end = " # a: {{ b }}\n", .after = "\n# end"},
    {"empty documents", .before = "---\n# none\n---\n", .line_end = "\n", .after = "\n---\n...\n"},
};
/* clang-format on */

static struct sw_buf save(const char *text, const struct saving *saving)
{
    SW_AUTO_BUF struct sw_buf utf8 = {0};
    struct sw_buf file = {0};

    sw_buf_add(&utf8, saving->before);
    for (; *text; text++)
        if (*text == '\n')
            sw_buf_add(&utf8, text[1] ? saving->line_end : saving->after);
        else
            sw_buf_append(&utf8, text, 1);

    char converted[4096], *from = utf8.data, *to = converted;
    size_t left = utf8.length, room = sizeof converted;
    iconv_t converter = iconv_open(saving->encoding ? saving->encoding : "UTF-8", "UTF-8");
    assert_int_equal(iconv(converter, &from, &left, &to, &room), 0);
    iconv_close(converter);
    sw_buf_append(&file, converted, (size_t)(to - converted));
    return file;
}

static void assert_reads(const struct row *row, const struct saving *saving)
{
    SW_AUTO_BUF struct sw_buf file = save(row->text, saving);
    SW_AUTO_BUF struct sw_buf meaning = {0};
    struct sw_error err = {0};
    bool is_read = row->read(&file, &meaning, &err);

    if (row->is_not_yaml && saving->encoding)
        assert_contains(err.message, "not valid YAML");
    else if (!is_read || !sw_streq(sw_buf_text(&meaning), row->meaning))
        fail_msg("with %s: \"%s\" %s", saving->name, sw_buf_text(&meaning), err.message);
}

static void test_row(void **state)
{
    const struct row *row = *state;

    for (size_t i = 0; i < SW_COUNT(savings); i++)
        assert_reads(row, &savings[i]);
    for (size_t i = 0; i < SW_COUNT(yaml_savings) && !strchr("{[", *row->text); i++)
        assert_reads(row, &yaml_savings[i]);
}

/* clang-format off */
static const struct refusal {
    const char *name;
    reader *read; /* NULL for all four */
    const char *text, *place, *cause;
    bool needs_lf; /* the cause is found only in UTF-8 whose lines end with LF or CRLF */
} refusals[] = {
    {"tabs", .text = "a:\n\tb: 1\n", .place = "file:2: ", .cause = "spaces, not tabs", .needs_lf = true},
    {"a Helm template", .text = "a: 1\nb: {{ .Values.b }}\n", .place = "file:2: ", .cause = "unrendered template", .needs_lf = true},
    {"no-break spaces for an indent", .text = "a:\n\u00a0\u00a0b: 1\n", .place = "file:2: ", .cause = "starts with a no-break space"},
    {"a no-break space after a colon", .text = "a:\u00a01\nb: 2\n", .place = "file:2: ", .cause = "not valid YAML: mapping values are not allowed"},
    {"a Markdown fence", .text = "```yaml\na: 1\n```\n", .place = "file:1: ", .cause = "not valid YAML: found character that cannot start any token"},
    {"a template in quotes", .read = read_manifest, .text = "kind: Pod\nspec:\n  " GPUS("{{ .Values.gpus }}") "\n", .place = "file:3: ", .cause = "unrendered template"},
    {"for the namespace", .read = read_manifest, .text = "kind: Pod\nmetadata:\n  namespace: '{{ .Release.Namespace }}'\n", .place = "file:3: ", .cause = "unrendered template"},
    {"a variable for it", .read = read_manifest, .text = "kind: Pod\nmetadata:\n  namespace: ${STAGE}\n", .place = "file:3: ", .cause = "is a placeholder"},
    {"or for a namespace's label", .read = read_manifest, .text = "kind: Namespace\nmetadata:\n  labels: {env: '{{ .Values.env }}'}\n", .place = "file:3: ", .cause = "is a placeholder"},
    {"a kind in the wrong case", .read = read_manifest, .text = "apiVersion: v1\nkind: namespace\n", .place = "file:2: ", .cause = "did you mean \"Namespace\""},
    {"the second of jq's objects", .read = read_manifest, .text = JSON_NAMESPACE "\n{\n\"kind\": []}\n", .place = "file:3: ", .cause = "expected text", .needs_lf = true},
    {"a wrong type in a JSON snapshot", .read = read_snapshot, .text = "\n{\"kind\": \"NodeList\", \"items\": [{\"metadata\": {\"name\": \"a\"}},\n"
     "{\"metadata\": {\"name\": \"b\"},\n\"spec\": {\"taints\": [{},\n\n7]}}]}\n", .place = "file:6: ", .cause = "spec.taints[1]: expected a mapping"},
    {"in JSON that is not YAML", .read = read_config, .text = "{\"scorecard\": [{\"name\": \"\\ud83d\\ude00\", \"query\": \"a\"}],\n\"replicaCap\": []}\n", .place = "file:2: ", .cause = "found a list", .needs_lf = true},
    {"a key twice in the config", .read = read_config, .text = "a: 1\nb: 2\na: 3\n", .place = "file:3: ", .cause = "already given on line 1"},
    {"in JSON", .read = read_config, .text = "{\"a\": {\"b\": 1},\n\"c\": [{\"d\": 1,\n\"d\": 2}]}\n", .place = "file:3: ", .cause = "already given on line 2"},
    {"with another type", .read = read_config, .text = "{\"a\": [{\"b\": 1}, [2]],\n\"a\": [{}]}\n", .place = "file:2: ", .cause = "already given on line 1"},
    {"two Lists run together", .read = read_snapshot, .text = "items: []\nkind: List\nitems: []\nkind: List\n", .place = "file:3: ", .cause = "key \"items\" was already given on line 1 (is a \"---\" missing"},
    {"two manifests run together", .read = read_manifest, .text = "kind: Pod\nspec: {}\nkind: Service\n", .place = "file:3: ", .cause = "key \"kind\" was already given on line 1 (is a \"---\" missing"},
    {"two items run together, under an anchor", .read = read_manifest, .text = "kind: List\nitems: &a\n- kind: Pod\n  kind: Service\n", .place = "file:4: ", .cause = "already given on line 3"},
    {"items twice in JSON", .read = read_manifest, .text = "{\"kind\": \"List\", \"items\": [],\n\"items\": []}\n", .place = "file:2: ", .cause = "already given on line 1"},
    {"items that a merge would replace", .read = read_manifest, .text = "kind: List\nitems: []\n<<: {items: []}\n", .place = "file:3: ", .cause = "would replace the \"items\" of line 2"},
    {"any key twice in a snapshot", .read = read_snapshot, .text = "{\"kind\": \"Namespace\", \"metadata\": {\"labels\": {},\n\"labels\": {}}}\n", .place = "file:2: ", .cause = "key \"labels\" was already given on line 1"},
    {"a YAML snapshot that is cut off", .read = read_snapshot, .text = "apiVersion: v1\nitems:\n- kind: Node\n", .place = "file:1: ", .cause = "the file may be cut off"},
    {"in its kind", .read = read_snapshot, .text = "apiVersion: v1\nitems:\n- kind: Node\nkind: Li\n", .place = "file:1: ", .cause = "the file may be cut off"},
    {"a JSON snapshot that is cut off", .read = read_snapshot, .text = "{\"items\": [{\"kind\": \"Node\",\n", .place = "file:", .cause = "the file may be cut off", .needs_lf = true},
    {"in a string", .read = read_snapshot, .text = "{\"items\": [{\"kind\": \"No\n", .place = "file:", .cause = "the file may be cut off", .needs_lf = true},
    {"a decimal comma in braces", .read = read_config, .text = "prices:\n  instanceTypes:\n    a: {onDemand: 1,805}\n", .place = "file:3: ",
     .cause = "onDemand: expected a number with a decimal point, not a comma, found 1,805"},
};
/* clang-format on */

static void test_refusal(void **state)
{
    static reader *const readers[] = {read_manifest, read_snapshot, read_config, read_kubeconfig};
    const struct refusal *row = *state;

    for (size_t i = 0; i < SW_COUNT(savings); i++) {
        bool has_lf = !savings[i].encoding && strchr(savings[i].line_end, '\n');

        for (size_t j = 0; j < (row->read ? 1 : SW_COUNT(readers)); j++) {
            reader *read = row->read ? row->read : readers[j];
            SW_AUTO_BUF struct sw_buf file = save(row->text, &savings[i]);
            SW_AUTO_BUF struct sw_buf meaning = {0};
            struct sw_error err = {0};

            assert_false(read(&file, &meaning, &err));
            if (has_lf || !row->needs_lf) {
                assert_contains(err.message, row->place);
                assert_contains(err.message, row->cause);
            }
        }
    }
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_ROWS(refusals, test_refusal);
    return run_added();
}
