# The tests under ThreadSanitizer, which cannot share a binary with ASan.

THREADS := $(BUILD)/threads

# The files in which requests, watches, reloads and writes overlap.
THREAD_TESTS := $(patsubst %,tests/e2e/%.bats,admission certificates faults instances limits placement scores server)

.PHONY: test-threads

# Reports go to files, so that one counts even if a test kills its process or empties its log.
test-threads: export TSAN_OPTIONS := log_path=$(abspath $(THREADS))/report second_deadlock_stack=1
test-threads: ## Run the unit tests and the concurrent end-to-end tests under ThreadSanitizer
	@scripts/setup.sh test
	+@$(SUBMAKE) -s all
	+@$(SUBMAKE) -s BUILD=$(THREADS) CFLAGS='-O1 -g -fsanitize=thread' test-programs
	@rm -f $(THREADS)/report.*
	@status=0; \
	scripts/run-unit-tests.sh $(UNIT_TESTS:$(BUILD)/%=$(THREADS)/%) || status=1; \
	SLICEWARD_BUILD=$(abspath $(THREADS)) $(RUN_E2E) $(or $(E2E),$(THREAD_TESTS)) || status=1; \
	find $(THREADS) -maxdepth 1 -name 'report.*' -exec cat {} + | grep '' && status=1; \
	exit $$status
