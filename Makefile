# `make help` lists the targets.

CARGO ?= cargo
CARGO_TARGET_DIR ?= target
export CARGO_TARGET_DIR
BIN := $(CARGO_TARGET_DIR)/release
DEMO := apps/logsum/main.nyash
DEMO_ARGS := apps/logsum/sample.txt
ENTRY ?= apps/selfhost/sample/main.nyash
DEP_TREE := apps/selfhost/tools/dep_tree_min_string.nyash

.PHONY: build demo test lint valgrind dep-tree bench dist setup help
.DELETE_ON_ERROR:

build: setup ## Build the six executables into target/release
	$(CARGO) build --release

demo: build ## Take a program through JSON to the VM and to native code, and compare the two
	@mkdir -p tmp
	$(BIN)/nyfront $(DEMO) --emit-mir-json tmp/demo.json
	$(BIN)/mir-vm --in tmp/demo.json -- $(DEMO_ARGS)
	$(BIN)/mir-llvm --in tmp/demo.json --emit exe --out tmp/demo
	tmp/demo $(DEMO_ARGS)
	$(BIN)/mir-parity --lhs vm --rhs llvm --show-diff tmp/demo.json -- $(DEMO_ARGS)

test: ## Run every test; FILTER=text runs those whose name contains the text
	@tools/setup --tests
	$(CARGO) test --workspace --profile checked --no-fail-fast -- $(FILTER)

lint: setup ## Check the format and run the linters
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --profile checked -- -D warnings
	$(CARGO) fmt --manifest-path fuzz/Cargo.toml --check
	$(CARGO) clippy --manifest-path fuzz/Cargo.toml --no-default-features -- -D warnings
	tools/lint-scripts

valgrind: build ## Run the test programs and generated ones under valgrind
	tools/valgrind $(BIN)

dep-tree: build ## Write the include tree of ENTRY to tmp/deps.json
	@mkdir -p tmp
	$(BIN)/mir-parity --lhs vm --rhs llvm --show-diff $(DEP_TREE) -- "$(ENTRY)"
	$(BIN)/ny run $(DEP_TREE) -- "$(ENTRY)" > tmp/deps.json

bench: build ## Time the benchmarks, on every back end, beside other languages
	tools/bench native --bin $(BIN)
	tools/bench run --bin $(BIN)
	tools/bench vm --bin $(BIN)
	tools/bench native --bin $(BIN) --programs apps/bench/apps
	tools/bench run --bin $(BIN) --programs apps/bench/apps

dist: build ## Pack the toolchain into target/dist/*.tar.gz
	$(CARGO) build --release --package ny --example manuals
	tools/dist $(BIN) $(CARGO_TARGET_DIR)/dist

setup: ## Install LLVM 22 if it is missing
	@tools/setup

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 10
