# Long runs of the model test. `make test` has a short one.

.PHONY: test-model

test-model: sanitized ## Run random workloads and faults against two instances (SEED=N STEPS=300)
	@SEED=$(or $(SEED),$$RANDOM) STEPS=$(or $(STEPS),300) RECORDS=$(abspath $(BUILD))/model \
		SLICEWARD_BUILD=$(abspath $(SANITIZED)) bats tests/model/model.bats
