#include "shared/codec/device_selector.h"

#include "tests/support/fixtures.h"

#define GPU "device.attributes['gpu.nvidia.com']"

/* clang-format off */
static const struct row {
    const char *name, *expression;
    const char *tests; /* KEY=A,B or KEY!=A, with spaces between */
    enum sw_driver driver;
} rows[] = {
    {"the driver's own class", "device.driver == 'gpu.nvidia.com' && " GPU ".type == 'gpu'", "type=gpu", SW_DRIVER_NVIDIA},
    {"double quotes, brackets and white space", "\n device.attributes[ \"gpu.nvidia.com\" ][\"profile\"]==\"1g.5gb\"\n", "profile=1g.5gb", SW_DRIVER_NVIDIA},
    {"the value first", "'mig' == " GPU ".type", "type=mig", SW_DRIVER_NVIDIA},
    {"not equal", GPU ".type != 'mig'", "type!=mig", SW_DRIVER_NVIDIA},
    {"a list", GPU ".profile in ['a', 'b']", "profile=a,b", SW_DRIVER_NVIDIA},
    {"alternatives for one name", GPU ".type == 'mig' && (" GPU ".profile == 'a' || " GPU ".profile == 'b')", "type=mig profile=a,b", SW_DRIVER_NVIDIA},
    {"nested brackets", "((" GPU ".a == 1) && " GPU ".b == true)", "a=1 b=true", SW_DRIVER_NVIDIA},
    {"operators in a string", GPU ".a == 'x && y || (' && " GPU ".b == 'z'", "a=x && y || ( b=z", SW_DRIVER_NVIDIA},
    {"another domain", "device.attributes['a.io'].b == 'c'", "a.io/b=c", SW_DRIVER_UNSTATED},
    {"another driver", "device.driver == 'dra.net'", "", SW_DRIVER_OTHER},
    {"any driver but NVIDIA's", "device.driver != 'gpu.nvidia.com'", "", SW_DRIVER_OTHER},
    {"a driver that is not tested for equality", "device.driver.endsWith('nvidia.com')", "", SW_DRIVER_UNSTATED},

    {"what is understood beside what is not", GPU ".productName.lowerAscii().matches('^.*a100.*$') && " GPU ".type == 'gpu'", "type=gpu", SW_DRIVER_NVIDIA},
    {"alternatives for two names", GPU ".a == 'x' || " GPU ".b == 'y'", "", SW_DRIVER_NVIDIA},
    {"&& below ||", GPU ".a == 'x' && " GPU ".b == 'y' || true", "", SW_DRIVER_NVIDIA},
    {"&& below a condition", GPU ".a == 'x' && true ? false : true", "", SW_DRIVER_NVIDIA},
    {"a negation", "!(" GPU ".a == 'x')", "", SW_DRIVER_NVIDIA},
    {"brackets that are compared", "(" GPU ".a == 'x') == false", "", SW_DRIVER_NVIDIA},
    {"a value that goes on", GPU ".a == 'x' + 'y'", "", SW_DRIVER_NVIDIA},
    {"a number in another spelling", GPU ".a == 0x10 && " GPU ".b == 01 && " GPU ".c == 1.0", "", SW_DRIVER_NVIDIA},
    {"a comment", "true // && " GPU ".a == 'x'", "", SW_DRIVER_NVIDIA},
    {"an escaped quote", "'\\' && " GPU ".a == 1 && \\'' != ''", "", SW_DRIVER_NVIDIA},
    {"one GPU of many", GPU ".uuid == 'GPU-1'", "", SW_DRIVER_NVIDIA},
    {"an open string", GPU ".a == 'x", "", SW_DRIVER_NVIDIA},
    {"nothing", "", "", SW_DRIVER_UNSTATED},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_JSON struct json_object *list = sw_json_new_array();
    SW_AUTO_BUF struct sw_buf tests = {0};

    sw_json_set_text(sw_json_set_object(sw_json_append(list, sw_json_new_object()), "cel"),
                     "expression", row->expression);

    const struct sw_device_selector selector =
        sw_device_selector_decode(SW_JSON_LENIENT(list), &arena);
    SW_EACH (test, selector.tests) {
        sw_buf_separate(&tests, " ");
        sw_buf_printf(&tests, "%s%s", test->key, test->op == SW_OP_IN ? "=" : "!=");
        SW_EACH (value, test->values)
            sw_buf_printf(&tests, "%s%s", value == test->values.items ? "" : ",", *value);
    }
    assert_string_equal(sw_buf_text(&tests), row->tests);
    assert_int_equal(selector.driver, row->driver);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
