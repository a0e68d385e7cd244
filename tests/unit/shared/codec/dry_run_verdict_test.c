#include "shared/codec/dry_run_verdict.h"

#include "tests/support/testing.h"

static void a_verdict_survives_among_other_warnings(void **state)
{
    SW_AUTO_VERDICT struct sw_verdict sent = {0};
    SW_AUTO_VERDICT struct sw_verdict received = {0};

    sw_verdict_add(&sent, (struct sw_finding){"a", SW_MODE_AUDIT, SW_OUTCOME_AUDITED,
                                              "a: it is \"bad\". Do this", "main", "Do this"});
    sw_verdict_add(&sent, (struct sw_finding){"b", SW_MODE_ENFORCE, SW_OUTCOME_WARNED,
                                              "b: it may be bad", "", ""});

    sw_texts warnings = sw_dry_run_verdict_encode(&sent, &sent.arena);
    *SW_PUSH(&sent.arena, warnings) = "would violate PodSecurity";
    assert_true(sw_dry_run_verdict_decode(&warnings, &received));
    assert_int_equal(received.outcome, SW_OUTCOME_WARNED);
    assert_int_equal(received.findings.count, 2);
    for (size_t i = 0; i < 2; i++) {
        const struct sw_finding *a = &sent.findings.items[i], *b = &received.findings.items[i];

        assert_string_equal(a->rule, b->rule);
        assert_int_equal(a->mode, b->mode);
        assert_int_equal(a->outcome, b->outcome);
        assert_string_equal(a->message, b->message);
        assert_string_equal(a->container, b->container);
        assert_string_equal(a->fix, b->fix);
    }
}

static void silence_is_not_a_clean_verdict(void **state)
{
    SW_AUTO_VERDICT struct sw_verdict verdict = {0};
    const char *other = "would violate PodSecurity";

    assert_false(sw_dry_run_verdict_decode(&(sw_texts){&other, 1}, &verdict));
}

static void a_finding_that_cannot_be_read_denies(void **state)
{
    SW_AUTO_VERDICT struct sw_verdict verdict = {0};
    const char *warnings[] = {"sliceward-check reviewed allow",
                              "sliceward-check finding quarantine"};

    assert_true(sw_dry_run_verdict_decode(&(sw_texts){warnings, 2}, &verdict));
    assert_int_equal(verdict.outcome, SW_OUTCOME_DENIED);
}

static void a_denial_survives_the_loss_of_its_finding(void **state)
{
    SW_AUTO_VERDICT struct sw_verdict sent = {0};

    sw_verdict_add(&sent, (struct sw_finding){"a", SW_MODE_WARN, SW_OUTCOME_WARNED, "a", "", ""});
    sw_verdict_add(&sent,
                   (struct sw_finding){"b", SW_MODE_ENFORCE, SW_OUTCOME_DENIED, "b", "", ""});

    const sw_texts warnings = sw_dry_run_verdict_encode(&sent, &sent.arena);
    for (size_t kept = 1; kept <= warnings.count; kept++) {
        SW_AUTO_VERDICT struct sw_verdict received = {0};

        assert_true(sw_dry_run_verdict_decode(&(sw_texts){warnings.items, kept}, &received));
        assert_int_equal(received.outcome, SW_OUTCOME_DENIED);
        assert_string_equal(received.findings.items[received.findings.count - 1].rule,
                            kept < warnings.count ? "truncated-verdict" : "b");
    }
}

int main(void)
{
    ADD_TEST(a_verdict_survives_among_other_warnings);
    ADD_TEST(silence_is_not_a_clean_verdict);
    ADD_TEST(a_finding_that_cannot_be_read_denies);
    ADD_TEST(a_denial_survives_the_loss_of_its_finding);
    return run_added();
}
