# Each target installs what it needs beyond Rust: see scripts/with.

CARGO ?= cargo
# How long `make soak` runs.
DURATION ?= 20m
# What `make bench` and `make soak` run. Set PGSCOUT to a ready binary to skip the optimised build.
BINARY = $(abspath $(or $(PGSCOUT),$(or $(CARGO_TARGET_DIR),target)/release/pgscout))
BUILD = $(if $(PGSCOUT),,release)
# The drivers only start and time other programs, so they share the tests' build.
DRIVE = env PGSCOUT='$(BINARY)' $(CARGO) bench --locked --profile dev --bench

.PHONY: release demo test lint bench soak

release:
	@scripts/with cc -- $(CARGO) build --locked --release

demo:
	@scripts/with cc postgres -- $(CARGO) run --locked --release -- demo

test:
	@scripts/with cc postgres pgbouncer openssl chromium -- $(CARGO) test --locked --no-fail-fast

lint:
	@scripts/with cc shellcheck python scripts/linters.txt -- scripts/lint

bench: $(BUILD)
	@scripts/with cc postgres pgbouncer python benches/compare/langchain.txt -- $(DRIVE) compare

soak: $(BUILD)
	@scripts/with cc postgres -- $(DRIVE) soak -- $(DURATION)
