/* peers.h: asks every instance behind the webhooks' Service whether it would answer at a new path.
 * They may differ in version, in flags, and in whether they can reach the API server. */
#pragma once

#include "shared/kube/api.h"

/* An instance answers 200 here if it keeps up with the webhook configurations, and 503 if it does
 * not. One that runs without --secret-paths has no such route. */
#define SW_PEER_ROUTE "/healthz/paths"

enum sw_peers {
    SW_PEERS_NONE_READY, /* so no call is in flight */
    SW_PEERS_ALL_FOLLOW,
    SW_PEERS_SOME_PLAIN, /* an instance answers only at the plain paths */
    SW_PEERS_UNKNOWN,
};

/* Sets `err` to the reason for the last two results. Gives up when `task` is told to stop. */
enum sw_peers sw_peers_survey(struct sw_kube *kube, const struct sw_task *task,
                              const char *namespace, const char *service, struct sw_error *err);
