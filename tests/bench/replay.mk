# Replays of public traces through the engine.

.PHONY: bench-advice bench-placement

bench-advice: ## Replay a trace through the engine (TRACES=DIR holds genai_pod_gpu.csv.gz)
	@test -r '$(TRACES)/genai_pod_gpu.csv.gz' || { echo 'Set TRACES; docs/advice.md says where to get them.' >&2; exit 2; }
	@scripts/setup.sh bench
	+@$(SUBMAKE) -s $(BUILD)/tests/bench/advice_replay
	@gzip -dc '$(TRACES)/genai_pod_gpu.csv.gz' | $(BUILD)/tests/bench/advice_replay

SIMULATOR := $(patsubst %,$(BUILD)/tests/bench/placement/%.o,csv sim fgd)
SIMULATIONS := $(patsubst %,$(BUILD)/tests/bench/placement/%,packing contention)

bench-placement: ## Replay traces through the scores (TRACES=DIR; PODS=FILE for another pod list)
	@test -d '$(TRACES)' || { echo 'Set TRACES; docs/placement.md says where to get them.' >&2; exit 2; }
	@scripts/setup.sh demo
	+@$(SUBMAKE) -s all $(SIMULATIONS)
	@BUILD=$(abspath $(BUILD)) JOBS=$(JOBS) tests/bench/placement/run.sh

$(SIMULATIONS): %: %.o $(SIMULATOR) $(BUILD)/libsliceward.a
	$(LINK)

test-programs: $(SIMULATIONS)
