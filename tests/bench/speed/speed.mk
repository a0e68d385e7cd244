# Speed and memory beside peers. docs/performance.md has the method.
# The last release is one of the peers. tests/release/upgrade.mk builds it from the git history.

.PHONY: bench

SPEED_TOOL := $(BUILD)/tests/bench/speed/speed

bench: ## Measure speed and memory beside OPA and others (ONLY='review memory' picks rows)
	@scripts/setup.sh speed
	+@$(SUBMAKE) -s all $(SPEED_TOOL) $(RELEASE_SOURCE)/build/sliceward
	@SLICEWARD=$(abspath $(BUILD))/sliceward RELEASED=$(abspath $(RELEASE_SOURCE))/build/sliceward \
		SPEED=$(abspath $(SPEED_TOOL)) exec tests/bench/speed/run.sh $(ONLY)

$(SPEED_TOOL): $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/bench/speed/*.c)) $(BUILD)/libsliceward.a
	$(LINK)
