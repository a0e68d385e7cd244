.PHONY: bench-attribution

bench-attribution: ## Measure each workload's own use of shared GPUs (ONLY=accuracy or speed)
	@scripts/setup.sh bench
	+@$(SUBMAKE) -s $(BUILD)/tests/bench/attribution
	@$(BUILD)/tests/bench/attribution $(ONLY)
