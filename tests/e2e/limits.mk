# tests/e2e/limits.bats measures memory, which takes a binary without sanitizers.

.PHONY: unsanitized

test-e2e: unsanitized

unsanitized: sanitized
	+@$(SUBMAKE) -s all
