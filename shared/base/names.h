/* names.h: the names of hosts and of Kubernetes objects. */
#pragma once

#include "shared/base/macros.h"

/* An RFC 1123 subdomain, in lower case, as most Kubernetes objects are named. */
bool sw_is_dns_name(const char *text, size_t length);

/* These two look only at the characters. A resource is named as a label is. */
bool sw_is_label_key(const char *text);
bool sw_is_label_value(const char *text);

/* Is this host of a URL surely this machine? An IPv6 address is in brackets. */
bool sw_is_loopback(const char *host);
