# Run `make help` for the targets.

BUILD ?= build
CFLAGS ?= -O2 -g -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
JOBS ?= $(shell nproc)

LIBRARIES := libmicrohttpd gnutls libcrypto json-c libcurl yaml-0.1
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection
SANITIZERS := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all

# About a tenth of the static analyser's usual budget for each function, which keeps CI short.
ANALYZER := -Xclang -analyzer-config -Xclang max-nodes=20000

# Expanded late: `make demo` installs pkg-config and the libraries before it compiles.
SW_CPPFLAGS = -std=c17 -D_GNU_SOURCE -I. $(shell pkg-config --cflags $(LIBRARIES))
SW_LDFLAGS := -pie -pthread -Wl,-z,relro,-z,now,-z,noexecstack
SW_LIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm

# Files are found at any depth, so that one that moves is still built, linted and run.
find = $(sort $(shell find $1 -name '$2'))

SOURCE_FOLDERS := shared certs webhook extender server cli
SOURCES := $(call find,$(SOURCE_FOLDERS),*.c)
TEST_SOURCES := $(call find,tests,*.c)
C_FILES := $(call find,$(SOURCE_FOLDERS) scripts tests,*.[ch])
E2E_TESTS := $(call find,tests,*.bats)
SCRIPTS := .ci/run $(call find,scripts shared tests,*.sh) $(call find,scripts tests,*.bash) $(E2E_TESTS)
MAKE_FRAGMENTS := $(call find,scripts tests,*.mk)

OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out cli/main.c,$(SOURCES)))
SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(call find,tests/support,*.c))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(sort $(call find,tests/unit,*.c) $(call find,tests,*_test.c)))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(call find,tests/tools,*.c) $(wildcard tests/bench/*.c))

SUBMAKE = $(MAKE) --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(JOBS))
SANITIZED := $(BUILD)/sanitized
QUIET := $(if $(V),,@)
LINK = $(QUIET)$(CC) $(CFLAGS) $(SW_LDFLAGS) $(LDFLAGS) $^ $(SW_LIBS) -o $@
LINK_TEST = $(LINK) $(shell pkg-config --libs cmocka)
RUN_E2E = JOBS=$(JOBS) scripts/run-e2e-tests.sh

.PHONY: all demo test test-unit test-e2e deps lint typecheck format clean help
.PHONY: sanitized test-programs libraries
.DELETE_ON_ERROR:

all: $(BUILD)/sliceward ## Build build/sliceward (V=1 shows the commands)

demo: ## Show sliceward at work on a real control plane (KEEP=1 leaves it running)
	@scripts/setup.sh demo
	+@$(SUBMAKE) -s all
	@SLICEWARD=$(abspath $(BUILD))/sliceward KEEP=$(KEEP) exec scripts/demo.sh

test: test-unit test-e2e ## Install what is missing, then run every test

test-unit: sanitized ## Run the unit tests
	@scripts/run-unit-tests.sh $(UNIT_TESTS:$(BUILD)/%=$(SANITIZED)/%)

test-e2e: sanitized ## Run the end-to-end tests (E2E=FILE picks one)
	@SLICEWARD_BUILD=$(abspath $(SANITIZED)) $(RUN_E2E) $(or $(E2E),$(E2E_TESTS))

deps: ## Install the compiler and the libraries
	@scripts/setup.sh build

lint: ## Run clang-format, clang-tidy, shellcheck, tsc and the check of includes
	@scripts/setup.sh lint
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck --external-sources $(SCRIPTS)
	@tsc --project tests
	@scripts/check-includes.sh
	+@$(SUBMAKE) -k $(addprefix tidy/,$(filter %.c,$(C_FILES)))

typecheck: deps ## Compile the source with warnings as errors
	+@$(SUBMAKE) -s BUILD=$(BUILD)/typecheck CFLAGS='$(CFLAGS) -g0 -Werror' all

format: ## Format the C source
	@clang-format -i $(C_FILES)

clean: ## Remove everything built
	rm -rf $(BUILD)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' Makefile $(MAKE_FRAGMENTS)

sanitized:
	@scripts/setup.sh test
	+@$(SUBMAKE) -s BUILD=$(SANITIZED) CFLAGS='-O1 -g1 -fno-omit-frame-pointer $(SANITIZERS)' test-programs

test-programs: $(BUILD)/sliceward $(UNIT_TESTS) $(TEST_TOOLS)

libraries:
	@pkg-config --print-errors --exists $(LIBRARIES) || \
		{ echo 'Libraries are missing. On Debian or Ubuntu, `make deps` installs them.' >&2; exit 2; }

# Tests leave most fields of a row, and cmocka's argument, unnamed.
$(BUILD)/tests/%.o: WARNINGS += -Wno-missing-field-initializers -Wno-unused-parameter

$(BUILD)/%.o: %.c Makefile | libraries
	@mkdir -p $(@D)
	$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,@echo "cc $<")
	$(QUIET)$(CC) $(SW_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(HARDENING) $(CFLAGS) -pthread -MMD -MP -c $< -o $@

$(BUILD)/shared/report/page/page.o: shared/report/page/page.css shared/report/page/page.js
$(BUILD)/shared/report/runbook/fleet_runbook.o: shared/report/runbook/functions.sh

$(BUILD)/libsliceward.a: $(OBJECTS)
	$(QUIET)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/sliceward: $(BUILD)/cli/main.o $(BUILD)/libsliceward.a
	$(LINK)

$(UNIT_TESTS) $(TEST_TOOLS): %: %.o $(SUPPORT) $(BUILD)/libsliceward.a
	$(LINK_TEST)

tidy/%: %
	@output=$$(clang-tidy --quiet $< -- $(SW_CPPFLAGS) $(ANALYZER) 2>&1) || { printf '%s\n' "$$output"; exit 1; }

include $(MAKE_FRAGMENTS)

-include $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(TEST_SOURCES))
