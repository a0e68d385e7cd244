/* kubectl_list.c: prints the fleet as one List, with its items before its kind as kubectl does. */
#include <stdio.h>

#include "shared/report/output.h"
#include "tests/bench/speed/fleet.h"

static void print_yaml_item(const struct sw_buf *json)
{
    SW_AUTO_JSON struct json_object *object = json_tokener_parse(json->data);
    SW_AUTO_BUF struct sw_buf yaml = {0};
    const char *indent = "- ";

    sw_buf_add_yaml(&yaml, object);
    for (char *rest = yaml.data, *line; (line = strsep(&rest, "\n")) && rest; indent = "  ")
        printf("%s%s\n", indent, line);
}

void run_list(char **args)
{
    const struct fleet fleet = fleet_open(args[0], args[1]);
    bool is_yaml = sw_streq(args[2], "yaml");
    const char *separator = "";

    fputs(is_yaml ? "apiVersion: v1\nitems:\n" : "{\"apiVersion\":\"v1\",\"items\":[", stdout);
    for (const char *const *plural = SW_TEXTS("nodes", "namespaces", "pods"); *plural; plural++) {
        const struct collection collection = fleet_collection(&fleet, *plural);

        for (int64_t i = 0; i < collection.count; i++, separator = ",\n") {
            SW_AUTO_BUF struct sw_buf json = {0};

            collection.add(&json, &fleet, i, "1");
            if (is_yaml)
                print_yaml_item(&json);
            else
                printf("%s%s", separator, json.data);
        }
    }
    puts(is_yaml ? "kind: List" : "],\"kind\":\"List\"}");
}
