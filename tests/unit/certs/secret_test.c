/* What the Secret and the caBundle come to hold, over time and between instances. */
#include <curl/curl.h>

#include "certs/store.h"
#include "certs/x509.h"
#include "shared/os/clock.h"
#include "tests/support/peer.h"
#include "tests/support/testing.h"

#define START INT64_C(1800000000)
#define YEAR (365 * SW_DAY)

static const char *name_list[] = {"sliceward.sliceward.svc", "10.0.0.1", "fd00::1"};
static const sw_texts names = {name_list, SW_COUNT(name_list)};
static const struct sw_secret nothing;

static struct sw_secret renewed(const struct sw_secret *stored, const struct sw_secret *last_good,
                                sw_texts wanted, int64_t now)
{
    struct sw_secret next = {0};
    struct sw_error err = {0};

    assert_true(sw_renew(&(struct sw_renewal){stored, last_good, wanted, now}, &next, &err));
    return next;
}

static struct sw_secret fresh(int64_t now)
{
    return renewed(&nothing, &nothing, names, now);
}

static bool is_at_rest(const struct sw_secret *secret, sw_texts wanted, int64_t now)
{
    SW_AUTO_SECRET struct sw_secret next = renewed(secret, &nothing, wanted, now);

    return sw_secret_equal(secret, &next);
}

static bool same(const struct sw_secret *a, const struct sw_secret *b, enum sw_secret_key key)
{
    return sw_streq(sw_secret_pem(a, key), sw_secret_pem(b, key));
}

static int count(const char *pem)
{
    SW_AUTO_CERTS sw_certs *certs = sw_certs_parse(pem, NULL);

    return sk_X509_num(certs);
}

static bool verifies(const struct sw_secret *secret, enum sw_secret_key key, int purpose,
                     const struct sw_secret *truster, int64_t now)
{
    SW_AUTO_CERTS sw_certs *chain = sw_certs_parse(sw_secret_pem(secret, key), NULL);
    SW_AUTO_CERTS sw_certs *roots = sw_certs_parse(sw_secret_pem(truster, SW_CA_CRT), NULL);

    return sw_certs_verify(chain, roots, purpose, now);
}

/* Are both certificates of `secret` good to one who has the ca.crt of `truster`? */
static bool trusts(const struct sw_secret *truster, const struct sw_secret *secret, int64_t now)
{
    return verifies(secret, SW_TLS_CRT, X509_PURPOSE_SSL_SERVER, truster, now) &&
           verifies(secret, SW_CLIENT_CRT, X509_PURPOSE_SSL_CLIENT, truster, now);
}

static void test_an_empty_secret_is_filled(void **state)
{
    SW_AUTO_SECRET struct sw_secret secret = fresh(START);
    SW_AUTO_CERTS sw_certs *chain = sw_certs_parse(sw_secret_pem(&secret, SW_TLS_CRT), NULL);

    assert_true(sw_secret_can_serve(&secret, START));
    assert_true(trusts(&secret, &secret, START - SW_HOUR + 1));
    assert_false(verifies(&secret, SW_TLS_CRT, X509_PURPOSE_SSL_CLIENT, &secret, START));
    assert_false(verifies(&secret, SW_CLIENT_CRT, X509_PURPOSE_SSL_SERVER, &secret, START));
    SW_EACH (name, names)
        assert_true(sw_cert_has_name(sk_X509_value(chain, 0), *name));
    assert_false(sw_cert_has_name(sk_X509_value(chain, 0), "sliceward"));
    assert_int_equal(sw_secret_ca_expiry(&secret), START + SW_CA_SECONDS);
    assert_true(is_at_rest(&secret, names, START - 30 * SW_MINUTE));
}

static void test_fifteen_years(void **state)
{
    SW_AUTO_SECRET struct sw_secret first = fresh(START);
    SW_AUTO_SECRET struct sw_secret secret = {0};
    int leaves = 0, cas = 0;

    sw_secret_copy(&secret, &first);
    for (int64_t now = START; now < START + 15 * YEAR; now += 85 * SW_DAY) {
        SW_AUTO_SECRET struct sw_secret next = renewed(&secret, &nothing, names, now);

        /* While instances and clients catch up, old and new must get along both ways. */
        assert_true(trusts(&secret, &next, now) && trusts(&next, &secret, now));
        assert_true(trusts(&next, &next, now + 120 * SW_DAY));
        assert_int_equal(trusts(&first, &next, now), now < START + SW_CA_SECONDS);
        assert_true(count(sw_secret_pem(&next, SW_CA_CRT)) <= 2);
        assert_true(count(sw_secret_pem(&next, SW_TLS_CRT)) <= 2);
        assert_true(sw_secret_equal(&secret, &next) || is_at_rest(&next, names, now));
        leaves += !same(&secret, &next, SW_TLS_KEY);
        cas += !same(&secret, &next, SW_CA_KEY);
        sw_secret_copy(&secret, &next);
    }
    assert_int_equal(cas, 2);
    assert_true(leaves >= 21 && leaves <= 23);
}

static void test_all_has_expired(void **state)
{
    SW_AUTO_SECRET struct sw_secret old = fresh(START);
    SW_AUTO_SECRET struct sw_secret next = renewed(&old, &old, names, START + 11 * YEAR);

    assert_false(sw_secret_can_serve(&old, START + 11 * YEAR));
    assert_true(trusts(&next, &next, START + 11 * YEAR));
    assert_int_equal(count(sw_secret_pem(&next, SW_CA_CRT)), 1);
}

enum damage {
    EMPTIED,
    CUT_SHORT,
    FOREIGN,
};

static const struct damage_row {
    const char *name;
    enum sw_secret_key key;
    bool keeps_ca, keeps_server, keeps_client;
} damages[] = {
    {"ca.crt", .key = SW_CA_CRT},
    {"ca.key", .key = SW_CA_KEY},
    {"tls.crt", .key = SW_TLS_CRT, .keeps_ca = true, .keeps_client = true},
    {"tls.key", .key = SW_TLS_KEY, .keeps_ca = true, .keeps_client = true},
    {"client.crt", .key = SW_CLIENT_CRT, .keeps_ca = true, .keeps_server = true},
    {"client.key", .key = SW_CLIENT_KEY, .keeps_ca = true, .keeps_server = true},
};

static void test_damage(void **state)
{
    const struct damage_row *row = *state;
    SW_AUTO_SECRET struct sw_secret good = fresh(START);
    SW_AUTO_SECRET struct sw_secret other = fresh(START);

    for (enum damage damage = EMPTIED; damage <= FOREIGN; damage++) {
        SW_AUTO_SECRET struct sw_secret stored = {0};

        sw_secret_copy(&stored, &good);
        sw_buf_truncate(&stored.pem[row->key], damage == CUT_SHORT ? 100 : 0);
        if (damage == FOREIGN)
            sw_buf_add(&stored.pem[row->key], sw_secret_pem(&other, row->key));

        SW_AUTO_SECRET struct sw_secret next = renewed(&stored, &good, names, START);
        assert_true(sw_secret_can_serve(&next, START) && is_at_rest(&next, names, START));
        assert_true(trusts(&good, &next, START));
        assert_int_equal(same(&good, &next, SW_CA_KEY), row->keeps_ca);
        assert_int_equal(same(&good, &next, SW_TLS_KEY), row->keeps_server);
        assert_int_equal(same(&good, &next, SW_CLIENT_KEY), row->keeps_client);
    }
}

static void test_emptying_drops_the_old_ca(void **state)
{
    SW_AUTO_SECRET struct sw_secret secret = fresh(START);

    for (int i = 0; i < 8; i++) {
        SW_AUTO_SECRET struct sw_secret next = renewed(&nothing, &secret, names, START);

        assert_true(trusts(&secret, &next, START) && is_at_rest(&next, names, START));
        assert_false(trusts(&next, &secret, START));
        sw_secret_copy(&secret, &next);
    }
    assert_int_equal(count(sw_secret_pem(&secret, SW_TLS_CRT)), 5);
}

static void test_instances_with_different_names_settle(void **state)
{
    const sw_texts others = {(const char *[]){"other.example"}, 1};
    SW_AUTO_SECRET struct sw_secret first = fresh(START);
    SW_AUTO_SECRET struct sw_secret second = renewed(&first, &nothing, others, START);
    SW_AUTO_SECRET struct sw_secret later = renewed(&second, &nothing, others, START + YEAR - 1);

    assert_false(same(&first, &second, SW_TLS_CRT));
    assert_true(is_at_rest(&second, names, START) && is_at_rest(&second, others, START));
    assert_false(is_at_rest(&later, names, START + YEAR));
}

/* Letters stand for CAs: the Secret's Current one, an Old one of ours, a Newer one of ours, and a
 * Foreign one. X is half of one. */
static const struct bundle_row {
    const char *name, *found, *needed;
    int64_t minutes;
    const char *reconciled;
} bundles[] = {
    {"an empty bundle is filled", .found = "", .needed = "", .minutes = 0, .reconciled = "C"},
    {"a right one is left", .found = "C", .needed = "", .minutes = 0},
    {"a foreign CA goes at once", .found = "FC", .needed = "", .minutes = 0, .reconciled = "C"},
    {"so does damage", .found = "CX", .needed = "", .minutes = 0, .reconciled = "C"},
    {"and a second copy", .found = "CC", .needed = "", .minutes = 0, .reconciled = "C"},
    {"a lost CA stays for its grace", .found = "O", .needed = "", .minutes = 9, .reconciled = "CO"},
    {"in any order", .found = "OC", .needed = "", .minutes = 9},
    {"and no longer", .found = "OC", .needed = "", .minutes = 10, .reconciled = "C"},
    {"unless this instance still serves it", .found = "", .needed = "O", .minutes = 10,
     .reconciled = "CO"},
    {"a CA that another instance has just made stays", .found = "NC", .needed = "", .minutes = 60},
    {"but not permanently", .found = "NC", .needed = "", .minutes = 70, .reconciled = "C"},
};

static void spell(struct sw_buf *out, const char *letters, const char *const *pems)
{
    static const char known[] = "CONF";

    for (; *letters; letters++) {
        if (*letters == 'X')
            sw_buf_append(out, pems[0], 200);
        else
            sw_buf_add(out, pems[strchr(known, *letters) - known]);
    }
}

static void add_foreign_ca(struct sw_buf *out, const struct sw_secret *like)
{
    SW_AUTO_CERTS sw_certs *certs = sw_certs_parse(sw_secret_pem(like, SW_CA_CRT), NULL);
    SW_AUTO_KEY EVP_PKEY *key = sw_key_parse(sw_secret_pem(like, SW_CA_KEY));
    X509 *cert = sk_X509_value(certs, 0);

    X509_NAME_add_entry_by_txt(X509_get_subject_name(cert), "O", MBSTRING_ASC,
                               (const unsigned char *)"others", -1, 0, 0);
    assert_true(X509_sign(cert, key, EVP_sha256()));
    sw_cert_add_pem(out, cert);
}

static void test_bundle(void **state)
{
    const struct bundle_row *row = *state;
    SW_AUTO_SECRET struct sw_secret current = fresh(START), old = fresh(START - YEAR),
                                    newer = fresh(START + SW_HOUR);
    SW_AUTO_BUF struct sw_buf foreign = {0}, found = {0}, needed = {0}, expected = {0},
                              reconciled = {0};

    add_foreign_ca(&foreign, &old);
    const char *const pems[] = {sw_secret_pem(&current, SW_CA_CRT), sw_secret_pem(&old, SW_CA_CRT),
                                sw_secret_pem(&newer, SW_CA_CRT), foreign.data};
    spell(&found, row->found, pems);
    spell(&needed, row->needed, pems);
    spell(&expected, row->reconciled ? row->reconciled : "", pems);
    assert_int_equal(sw_bundle_reconcile(sw_buf_text(&found), &current, sw_buf_text(&needed),
                                         START + row->minutes * SW_MINUTE, &reconciled),
                     row->reconciled != NULL);
    assert_string_equal(sw_buf_text(&reconciled), sw_buf_text(&expected));
}

static void test_the_loser_of_a_race_takes_the_winners_ca(void **state)
{
    SW_AUTO_SECRET struct sw_secret empty = {0}, winners = {0}, ours = {0};
    SW_AUTO_BUF struct sw_buf filled = {0};
    struct sw_error err = {0};

    assert_true(sw_renew(&(struct sw_renewal){&empty, &empty, names, sw_now()}, &winners, &err));
    sw_buf_add(&filled, REPLY(200, "{\"data\":{"));
    for (enum sw_secret_key key = 0; key < SW_SECRET_KEY_COUNT; key++) {
        sw_buf_printf(&filled, "\"%s\":\"", sw_secret_keys[key]);
        sw_buf_add_base64(&filled, sw_secret_pem(&winners, key));
        sw_buf_add(&filled, key + 1 < SW_SECRET_KEY_COUNT ? "\"," : "\"}}");
    }

    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(
        REPLY(200, "{\"metadata\":{\"resourceVersion\":\"7\"},\"data\":{\"extra\":\"eA==\"}}"),
        REPLY(409, ""), filled.data));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    sw_store_secret(&(struct sw_object_editor){kube, "/api/v1", "secrets", "ns/tls"}, &names,
                    &ours);
    assert_contains(peer_request(peer, 1), "PUT /api/v1/namespaces/ns/secrets/tls ");
    assert_contains(peer_request(peer, 1),
                    "\"resourceVersion\":\"7\"},\"data\":{\"extra\":\"eA==\",");
    assert_true(sw_secret_equal(&ours, &winners));
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    ADD_TEST(test_an_empty_secret_is_filled);
    ADD_TEST(test_fifteen_years);
    ADD_TEST(test_all_has_expired);
    ADD_ROWS(damages, test_damage);
    ADD_TEST(test_emptying_drops_the_old_ca);
    ADD_TEST(test_instances_with_different_names_settle);
    ADD_ROWS(bundles, test_bundle);
    ADD_TEST(test_the_loser_of_a_race_takes_the_winners_ca);
    return run_added();
}
