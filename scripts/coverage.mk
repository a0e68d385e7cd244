# Line and branch coverage, by gcov.

COVERAGE := $(BUILD)/coverage

.PHONY: coverage

coverage: ## Report the unit tests' coverage by folder (WITH_E2E=1 adds the end-to-end tests)
	@scripts/setup.sh coverage
	+@$(SUBMAKE) -s BUILD=$(COVERAGE) CFLAGS='-O0 -g --coverage -fprofile-update=atomic' test-programs
	@find $(COVERAGE) -name '*.gcda' -delete
	@scripts/run-unit-tests.sh $(UNIT_TESTS:$(BUILD)/%=$(COVERAGE)/%)
	$(if $(WITH_E2E),+@$(SUBMAKE) -s all)
	$(if $(WITH_E2E),@SLICEWARD_BUILD=$(abspath $(COVERAGE)) $(RUN_E2E) $(or $(E2E),$(E2E_TESTS)))
	@scripts/coverage.sh $(COVERAGE)
