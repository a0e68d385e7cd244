# Speed and memory beside peers. docs/performance.md has the method.

.PHONY: bench

SPEED_TOOL := $(BUILD)/tests/bench/speed/speed

bench: ## Measure speed and memory beside OPA and others (ONLY='review memory' picks rows)
	@scripts/setup.sh speed
	+@$(SUBMAKE) -s all $(SPEED_TOOL)
	@SLICEWARD=$(abspath $(BUILD))/sliceward SPEED=$(abspath $(SPEED_TOOL)) exec tests/bench/speed/run.sh $(ONLY)

$(SPEED_TOOL): $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/bench/speed/*.c)) $(BUILD)/libsliceward.a
	$(LINK)
