# A long run under churn and load. docs/testing.md has the method.

SOAK_MINUTES ?= 30

.PHONY: soak

soak: ## Check that memory and open files stay flat under churn (SOAK_MINUTES=30)
	@scripts/setup.sh demo
	+@$(SUBMAKE) -s all
	@SLICEWARD=$(abspath $(BUILD))/sliceward exec tests/bench/soak.sh $(SOAK_MINUTES) $(BUILD)/soak.tsv
