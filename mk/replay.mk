# Replays of public traces through the engine.

.PHONY: bench-advice

bench-advice: ## Replay a trace through the engine (TRACES=DIR holds genai_pod_gpu.csv.gz)
	@test -r '$(TRACES)/genai_pod_gpu.csv.gz' || { echo 'Set TRACES; docs/advice.md says where to get them.' >&2; exit 2; }
	@scripts/setup.sh bench
	+@$(SUBMAKE) -s $(BUILD)/tests/bench/advice_replay
	@gzip -dc '$(TRACES)/genai_pod_gpu.csv.gz' | $(BUILD)/tests/bench/advice_replay
