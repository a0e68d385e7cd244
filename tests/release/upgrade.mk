# The upgrade from the last release. It needs the git history, so `make test` leaves it out.

RELEASE := 1d54fdb
RELEASE_SOURCE ?= $(BUILD)/release-$(RELEASE)
E2E_TESTS := $(filter-out tests/release/upgrade.bats,$(E2E_TESTS))

.PHONY: test-upgrade

test-upgrade: sanitized $(RELEASE_SOURCE)/build/sliceward ## Upgrade from the last release, under traffic and with pods waiting
	@RELEASE_SOURCE=$(abspath $(RELEASE_SOURCE)) RECORDS=$(abspath $(BUILD))/model \
		SLICEWARD_BUILD=$(abspath $(SANITIZED)) bats tests/release/upgrade.bats

$(BUILD)/release-$(RELEASE)/build/sliceward:
	@mkdir -p $(BUILD)/release-$(RELEASE)
	@git archive --output $(BUILD)/release-$(RELEASE).tar $(RELEASE)
	@tar -xf $(BUILD)/release-$(RELEASE).tar -C $(BUILD)/release-$(RELEASE)
	+@$(SUBMAKE) -s -C $(BUILD)/release-$(RELEASE) BUILD=build all
