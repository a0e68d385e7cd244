/* exec.h: runs a kubeconfig's credential plugin. */
#pragma once

#include "shared/kube/rest_config.h"

/* No shell is involved. The plugin gets no input, and its standard error is ours. */
SW_MUST_USE bool sw_exec_run(const struct sw_exec_plugin *plugin, struct sw_buf *output,
                             struct sw_error *err);
