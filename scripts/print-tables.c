/* Prints the rules and the keys of the sharing mechanisms, for generate-manifests.sh to put into
 * the chart. Each line has the name of one of the chart's lists, and an item of that list. */
#include <stdio.h>

#include "shared/policy/rule.h"

static const char *list_of(const struct sw_mechanism_key *key)
{
    if (key->place != SW_KEY_ANNOTATION)
        return "mechanismResources";
    if (key->unit == SW_AMOUNT_GPUS)
        return "countAnnotations";
    return key->unit == SW_AMOUNT_MIB ? "memoryAnnotations" : "fractionAnnotations";
}

int main(void)
{
    for (size_t i = 0; i < sw_rule_count; i++)
        printf("rules %s\n", sw_rules[i]->id);
    for (size_t i = 0; i < sw_mechanism_key_count; i++)
        printf("%s %s\n", list_of(&sw_mechanism_keys[i]), sw_mechanism_keys[i].name);
    for (const char *const *word = sw_gpu_words; *word; word++)
        printf("gpuWords %s\n", *word);
    for (const char *const *word = sw_part_words; *word; word++)
        printf("partWords %s\n", *word);
    return fflush(stdout) != 0;
}
