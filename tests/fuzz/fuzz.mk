# Fuzzing. The same targets are linked into a libFuzzer program and into a unit test.

FUZZ_SECONDS ?= 600
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_ENGINE := tests/fuzz/libfuzzer.c tests/fuzz/mutator.c
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out $(FUZZ_ENGINE) %_test.c,$(wildcard tests/fuzz/*.c)))

# tests/fuzz/sandbox.c stands in for these, so that no input reaches a file, a socket or a program.
FUZZ_WRAPPED := sw_buf_read_file sw_secret_file_read sw_client_call sw_exec_run sw_task_wait sw_now

.PHONY: fuzz fuzzer

fuzz: fuzzer ## Fuzz each decoder for FUZZ_SECONDS=600 (FUZZ=NAME picks targets)
	@scripts/fuzz.sh $(FUZZ_BUILD)/tests/fuzz/libfuzzer $(FUZZ_BUILD) $(FUZZ_SECONDS) $(FUZZ)

# The arena shows its allocations to ASan under gcc's macro, which clang 14 lacks.
fuzzer:
	@scripts/setup.sh fuzz
	+@$(SUBMAKE) -s BUILD=$(FUZZ_BUILD) CC=clang CPPFLAGS=-D__SANITIZE_ADDRESS__=1 \
		CFLAGS='-O1 -g -fno-omit-frame-pointer $(SANITIZERS) -fsanitize=fuzzer-no-link' \
		$(FUZZ_BUILD)/tests/fuzz/libfuzzer

$(BUILD)/tests/fuzz/libfuzzer: $(FUZZ_ENGINE:%.c=$(BUILD)/%.o) $(SUPPORT) $(BUILD)/libsliceward.a
	$(LINK_TEST) -fsanitize=fuzzer

# The objects come after the library on the linker's line, so it is searched again.
FUZZ_PROGRAMS := $(BUILD)/tests/fuzz/libfuzzer $(BUILD)/tests/fuzz/seeds_test
$(FUZZ_PROGRAMS): $(FUZZ_OBJECTS)
$(FUZZ_PROGRAMS): private SW_LDFLAGS += $(FUZZ_WRAPPED:%=-Wl,--wrap=%)
$(FUZZ_PROGRAMS): private SW_LIBS = $(BUILD)/libsliceward.a $(shell pkg-config --libs $(LIBRARIES)) -lm
