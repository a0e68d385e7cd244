# The fleet plan beside the optimum. docs/testing.md has the method.

.PHONY: bench-plan

PLAN_TOOL := $(BUILD)/tests/bench/plan/plan

bench-plan: ## Compare fleet plans with the optimum (FLEETS=DIR holds make-fleet; ONLY picks rows)
	@scripts/setup.sh plan
	+@$(SUBMAKE) -s all $(PLAN_TOOL)
	@SLICEWARD=$(abspath $(BUILD))/sliceward PLAN=$(abspath $(PLAN_TOOL)) FLEETS='$(abspath $(FLEETS))' \
		exec tests/bench/plan/run.sh $(ONLY)

$(PLAN_TOOL): $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/bench/plan/*.c) tests/bench/speed/serve.c tests/bench/speed/speed.c) \
		$(SUPPORT) $(BUILD)/libsliceward.a
	$(LINK_TEST)
