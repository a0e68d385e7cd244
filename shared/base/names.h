/* names.h: checks the names of Kubernetes objects, labels and network hosts. */
#pragma once

#include "shared/base/macros.h"

/* Is this an RFC 1123 subdomain in lower case, as most Kubernetes objects' names must be? */
bool sw_is_dns_name(const char *text, size_t length);

/* These two look only at the characters. A resource's name has the form of a label's key. */
bool sw_is_label_key(const char *text);
bool sw_is_label_value(const char *text);

/* Is this host of a URL surely this machine? An IPv6 address is in brackets. */
bool sw_is_loopback(const char *host);
