/* renewal.h: what sliceward's Secret and the webhooks' caBundle should hold, from what they hold
 * and the time. No I/O, and no clock. docs/certificates.md has the rules. */
#pragma once

#include "shared/base/buf.h"
#include "shared/base/text.h"
#include "shared/base/time_text.h"

/* A certificate is renewed when a third of its lifetime is left. */
#define SW_CA_SECONDS (3650 * SW_DAY)
#define SW_LEAF_SECONDS (365 * SW_DAY)

/* After a new CA is made, CAs that are no longer in the Secret stay trusted for this long. */
#define SW_GRACE_SECONDS (10 * SW_MINUTE)

enum sw_secret_key {
    SW_CA_CRT,
    SW_CA_KEY,
    SW_TLS_CRT,
    SW_TLS_KEY,
    SW_CLIENT_CRT,
    SW_CLIENT_KEY,
    SW_SECRET_KEY_COUNT,
};
extern const char *const sw_secret_keys[SW_SECRET_KEY_COUNT];

/* A zeroed one is empty. */
struct sw_secret {
    struct sw_buf pem[SW_SECRET_KEY_COUNT];
};

/* Wipes it, and leaves it empty. */
void sw_secret_done(struct sw_secret *secret);
#define SW_AUTO_SECRET SW_CLEANUP(sw_secret_done)

void sw_secret_copy(struct sw_secret *to, const struct sw_secret *from);
bool sw_secret_equal(const struct sw_secret *a, const struct sw_secret *b);

/* Returns "" for a key that the Secret lacks. */
const char *sw_secret_pem(const struct sw_secret *secret, enum sw_secret_key key);

struct sw_renewal {
    const struct sw_secret *stored;
    const struct sw_secret *last_good; /* if `stored` has no CA, this one's cross-signs the next */
    sw_texts names;
    int64_t now;
};

/* Fills an empty `next`, which equals `stored` if nothing is due. Fails only if OpenSSL does. */
SW_MUST_USE bool sw_renew(const struct sw_renewal *renewal, struct sw_secret *next,
                          struct sw_error *err);

/* Does it have a serving certificate and its key, issued by its own CA and valid now? */
bool sw_secret_can_serve(const struct sw_secret *secret, int64_t now);

/* The rest take a Secret that can serve. */

/* Returns the expiry of the CA that signs. */
int64_t sw_secret_ca_expiry(const struct sw_secret *secret);

/* Was that CA made less than SW_GRACE_SECONDS ago? */
bool sw_secret_is_in_grace(const struct sw_secret *secret, int64_t now);

/* Would a client that trusts `ca_pem` accept its serving certificate? */
bool sw_secret_is_trusted_by(const struct sw_secret *secret, const char *ca_pem, int64_t now);

/* Returns false if `bundle` is right. Otherwise it adds what the bundle should be to `out`. If this
 * instance serves a certificate whose CAs have left the Secret, `still_needed` holds those CAs. */
bool sw_bundle_reconcile(const char *bundle, const struct sw_secret *secret,
                         const char *still_needed, int64_t now, struct sw_buf *out);
