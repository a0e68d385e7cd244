# Installing, the source archive, the image's files, and the manifests that are generated.

PREFIX ?= /usr/local
ROOTFS ?= $(BUILD)/rootfs
INSTALL ?= install

VERSION := $(shell sed -n 's/^.define SW_VERSION "\(.*\)"/\1/p' shared/base/version.h)
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
HELP_FILES := man/man1/sliceward.1 bash-completion/completions/sliceward zsh/site-functions/_sliceward

.PHONY: install uninstall dist rootfs manifests

install: $(BUILD)/sliceward $(HELP_FILES:%=$(BUILD)/share/%) ## Install the program, its kubectl plugin, man page and completion (PREFIX, DESTDIR)
	$(INSTALL) -D -m 755 $(BUILD)/sliceward '$(INSTALL_ROOT)/bin/sliceward'
	ln -sf sliceward '$(INSTALL_ROOT)/bin/kubectl-sliceward'
	for file in $(HELP_FILES); do $(INSTALL) -D -m 644 $(BUILD)/share/$$file '$(INSTALL_ROOT)'/share/$$file || exit; done

uninstall: ## Remove what install installed
	rm -f '$(INSTALL_ROOT)/bin/sliceward' '$(INSTALL_ROOT)/bin/kubectl-sliceward'
	for file in $(HELP_FILES); do rm -f '$(INSTALL_ROOT)'/share/$$file || exit; done

dist: ## Make the source archive, build/sliceward-VERSION.tar.gz
	@scripts/make-archive.sh sliceward-$(VERSION) $(BUILD)

rootfs: $(BUILD)/sliceward ## Assemble the image's files in build/rootfs (ROOTFS=DIR for elsewhere)
	$(if $(filter $(BUILD)/rootfs,$(ROOTFS)),@rm -rf $(BUILD)/rootfs)
	@scripts/make-rootfs.sh $< '$(ROOTFS)'

manifests: ## Regenerate the manifests that are made from the source, the chart and the CRDs
	+@scripts/generate-manifests.sh

$(BUILD)/print-tables: $(BUILD)/scripts/print-tables.o $(filter $(foreach layer,base model policy,$(BUILD)/shared/$(layer)/%),$(OBJECTS))
	$(LINK)

$(BUILD)/share/man/man1/sliceward.1: HELP_FORMAT = man
$(BUILD)/share/bash-completion/completions/sliceward: HELP_FORMAT = bash
$(BUILD)/share/zsh/site-functions/_sliceward: HELP_FORMAT = zsh

$(HELP_FILES:%=$(BUILD)/share/%): $(BUILD)/sliceward scripts/convert-help.sh
	@mkdir -p $(@D)
	$(QUIET)scripts/convert-help.sh $(HELP_FORMAT) $< >$@
