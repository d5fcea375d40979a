export PATH := $(CURDIR)/.tools/bin:$(PATH)

# From conda-forge. `make tools` installs them anew when one of these changes.
TOOLS := \
	ca-certificates \
	cosign=3.0.4 \
	crane=0.21.6 \
	etcd=3.4.16 \
	flux=2.8.8 \
	git=2.56.0 \
	gitea=1.25.5 \
	gnupg=2.5.18 \
	go-sops=3.13.1 \
	kubernetes-client=1.34.3 \
	kubernetes-helm=4.2.0 \
	kubernetes-server=1.34.3 \
	kustomize=5.8.1 \
	openssh=10.5p1 \
	shellcheck=0.11.0 \
	tzdata

# More than there are cores, since most tests only wait for the control plane.
TEST_THREADS ?= 8
# The tests' control planes trade memory for processor time.
TEST_TUNING := GOGC=400 GOMAXPROCS=2

TARGET := $(or $(CARGO_TARGET_DIR),target)
# With `dev`, the image holds the program that the tests have built already.
PROFILE ?= release
PROGRAM := $(abspath $(TARGET)/$(subst dev,debug,$(PROFILE))/tidewright)

SOAK_HISTORIES ?= 1000000
SOAK_CASES ?= 100000
SOAK_FAULT_RUNS ?= 1000

.PHONY: help tools toolchain demo test test-node image program soak oracle lint bench generate

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/make \1\t\2/p' Makefile

demo: toolchain tools ## Deliver an application to a local control plane
	scripts/demo.sh

test: toolchain tools ## Run all tests, against a real control plane
	@scripts/require.sh proxies browser
	@scripts/install-tools.sh .tools-helm3 kubernetes-helm=3.19.0
	$(TEST_TUNING) cargo test --locked --workspace --no-fail-fast -- --test-threads=$(TEST_THREADS)

test-node: tools ## Install the chart on a real node, and test there; needs root
	@scripts/isolate.sh true
	@$(MAKE) --no-print-directory program
	$(TEST_TUNING) SANDBOX_NODE=real NODE_PROGRAM=$(PROGRAM) cargo test --locked --workspace --no-fail-fast \
		--config 'target."cfg(unix)".runner = "$(CURDIR)/scripts/isolate.sh"' --test sandbox --test e2e \
		-- --test-threads=$(TEST_THREADS) --include-ignored --nocapture workloads:: real_node::

image: program tools ## Write the operator's image to target/image.tar; PUSH=REGISTRY/NAME:TAG pushes it too
	scripts/image.sh $(PROGRAM) .tools $(TARGET)/image.tar $(PUSH)

# `cargo test` builds the program with other features than `cargo build` does, and switching would build it twice.
program: toolchain
ifeq ($(PROFILE),dev)
	cargo test --locked --workspace --test e2e --no-run
else
	cargo build --locked --profile $(PROFILE) -p tidewright
endif

soak: toolchain tools ## Run the simulation, the fuzzers and the real faults at length
	SIMULATION_HISTORIES=$(SOAK_HISTORIES) FUZZ_CASES=$(SOAK_CASES) \
		cargo test --locked --profile soak -p tidewright-simulation --test simulation -- --nocapture
	FAULT_RUNS=$(SOAK_FAULT_RUNS) cargo test --locked --workspace --test e2e faults:: -- --nocapture

oracle: toolchain tools ## Compare with Helm on the charts in CHARTS=DIR; DIR/NAME.yaml holds values for DIR/NAME
	ORACLE_CHARTS="$(abspath $(or $(CHARTS),$(error CHARTS must name a chart or a directory of charts)))" \
		cargo test --locked --workspace --test render --test e2e -- --ignored --nocapture native::public helm_oracle::public

lint: toolchain tools ## Run rustfmt, clippy and shellcheck, and Biome and tsc on the console
	@scripts/require.sh rustfmt clippy
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	shellcheck .ci/run scripts/*.sh
	@scripts/install-tools.sh .tools-web biome=2.4.10 typescript=5.9.3
	.tools-web/bin/biome ci --error-on-warnings
	.tools-web/bin/node .tools-web/lib/node_modules/typescript/bin/tsc

bench: toolchain tools ## Measure delivery; ARGS=--help lists the choices
	cargo bench --locked -p tidewright --bench delivery -- $(ARGS)

generate: toolchain tools ## Write the chart's CRDs, deploy/install.yaml and docs/reference.md
	cargo build --locked -p tidewright
	scripts/generate.sh $(TARGET)/debug/tidewright .

tools: ## Install the pinned programs into .tools
	@scripts/require.sh linux
	@scripts/install-tools.sh .tools $(TOOLS)

toolchain:
	@scripts/require.sh linux rust cc
