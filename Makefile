TARGET_ROOT := $(or $(CARGO_TARGET_DIR),target)
TARGET := $(TARGET_ROOT)/debug
WITH_SERVERS := $(TARGET)/with-servers
BASELINE := tests/bench/baseline

.PHONY: run run-cluster test test-deploy chaos bench dist lint sqlx reference install build

# The whole pipeline in one process, with a private PostgreSQL.
run:
	@scripts/install compiler postgres
	cargo build --locked --profile demo --package billhook --no-default-features
	@exec $(TARGET_ROOT)/demo/billhook dev

# Each service in its own process, over a private RabbitMQ.
run-cluster: install
	cargo build --locked --workspace --bins
	@exec $(TARGET)/billhook dev --cluster

# `make test ARGS=dunning` runs some. The tests mostly wait, so more run at once than there are cores.
test: build
	@scripts/install chromium pgbouncer openssl
	$(WITH_SERVERS) cargo test --locked --workspace --all-targets -- --test-threads 6 $(ARGS)

# The chart on a private kube-apiserver, the binaries with what it renders, and the alert rules.
test-deploy: export PATH := $(CURDIR)/target/tools/kubernetes/bin:$(PATH)
test-deploy:
	@scripts/install kubernetes prometheus
	scripts/test-chart
	promtool test rules deploy/tests/alerts.yaml
	$(MAKE) test ARGS="--ignored deploy::"

# `make chaos ARGS=--smtp`, or `ARGS=--help`. RABBITMQ_HOME picks another RabbitMQ.
chaos: install
	cargo build --release --locked --workspace --bins
	$(TARGET_ROOT)/release/billhook-trials chaos $(ARGS)

bench: install $(BASELINE)/node_modules
	cargo build --release --locked --workspace --bins
	$(TARGET_ROOT)/release/billhook-trials bench --baseline $(BASELINE) $(ARGS)

$(BASELINE)/node_modules: $(BASELINE)/package-lock.json
	@scripts/install node
	cd $(BASELINE) && npm ci --no-audit --no-fund

dist:
	@scripts/install compiler
	scripts/pack-release

lint: $(BASELINE)/node_modules
	@scripts/install compiler shellcheck
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	shellcheck .ci/run scripts/*
	cd $(BASELINE) && npm run --silent lint

# Checks every SQL statement against the migrations, and writes crates/store/.sqlx again.
# `--examples` builds nothing, and has Cargo pick the same features as for the tests.
sqlx: install
	cargo build --locked --workspace --bin with-servers --examples
	$(WITH_SERVERS) scripts/prepare-sql

# Writes docs/reference again from the code. A unit test fails while it is out of date.
reference:
	@scripts/install compiler
	UPDATE_REFERENCE=1 cargo test --locked --workspace --all-targets reference::

install:
	@scripts/install compiler postgres rabbitmq

# With the tests, since Cargo would otherwise build the dependencies a second time for them.
build: install
	cargo build --locked --workspace --all-targets
