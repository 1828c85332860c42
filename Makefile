export CGO_ENABLED := 0
export PATH := $(PATH):$(CURDIR)/bin/tools/bin:$(CURDIR)/bin

LINT := bin/golangci-lint
LINT_VERSION := 2.12.2
RUFF := bin/ruff
RUFF_VERSION := 0.16.9

.PHONY: demo assay-demo build test test-quick test-race compat real-stack lint lint-packages bench release packages postgres tools

# Flags go in ARGS, as in: make demo ARGS="--data-dir demo-data"
demo: postgres
	go build -o bin/ ./cmd/teppi
	bin/teppi demo $(ARGS)

assay-demo: postgres
	go build -o bin/ ./cmd/assay
	bin/assay demo $(ARGS)

build:
	go build -o bin/ ./cmd/...

# Many tests wait on Postgres, so more packages run at once than there are cores. Vet is in lint.
test: tools
	go test -p 3 -vet=off -timeout 14m $(ARGS) ./...

# The real binary on anvil, with Circle's USDC contract and the official x402 packages.
real-stack: tools
	go test -vet=off -count=1 -v ./test/realstack

# The tests that need no Postgres, Node or browser.
test-quick:
	go test -vet=off $(ARGS) $$(scripts/quick-packages.sh)

# The packages that start goroutines or share state between them.
CONCURRENT := ./client ./scorecard/verify ./api/internal/check ./internal/base/clock ./internal/base/config ./internal/net/wire \
	./internal/standings ./internal/db/postgres ./internal/pay/chain ./assay/internal/host ./assay/internal/runner
# The detector makes a whole installation several times slower, so in these two it runs the tests in which much happens at once.
CONCURRENT_TESTS := AcrossProcesses|ProcessesTogether|Shutdown|WrongClock|DiskIsFull|StillAwaited|PauseWaits|UnderWay|ReadersThatWait|CountsItsCaller

test-race: tools
	CGO_ENABLED=1 go test -race -vet=off -timeout 10m $(ARGS) $(CONCURRENT)
	CGO_ENABLED=1 go test -race -vet=off -timeout 10m -run '$(CONCURRENT_TESTS)' $(ARGS) ./probe ./wallets

compat: tools
	scripts/compat.sh

lint: $(LINT) lint-packages
	go vet ./...
	$(LINT) run ./...

lint-packages: tools $(RUFF)
	npm --prefix packages/typescript run --silent lint
	packages/typescript/node_modules/.bin/tsc -p packages/check
	cd packages/check && ../typescript/node_modules/.bin/eslint --config ../typescript/eslint.config.js .
	$(RUFF) check --no-cache packages/python
	$(RUFF) format --no-cache --check packages/python
	python=$$(scripts/python.sh mypy httpx) && cd packages/python && $$python -m mypy --cache-dir ../../bin/mypy-cache src test

$(RUFF):
ifneq ($(shell command -v micromamba),)
	micromamba create -q -y -p $(CURDIR)/bin/ruff-env -c conda-forge ruff=$(RUFF_VERSION)
else
	$$(scripts/python.sh pip) -m pip install --quiet --target bin/ruff-env ruff==$(RUFF_VERSION)
endif
	ln -sf ruff-env/bin/ruff $@

# conda-forge's build saves compiling it.
$(LINT):
ifneq ($(shell command -v micromamba),)
	micromamba create -q -y -p $(CURDIR)/bin/lint -c conda-forge golangci-lint=$(LINT_VERSION)
	ln -sf lint/bin/golangci-lint $@
else
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
endif

bench: tools
	go run ./test/bench $(ARGS)

release:
	scripts/release.sh

# The npm and Python archives. PLATFORMS="linux/amd64 darwin/arm64" limits the platforms of teppi-check.
DIST ?= dist
packages:
	@scripts/tools.sh packages
	scripts/packages.sh "$(DIST)"

postgres:
	@scripts/tools.sh postgres

tools:
	@scripts/tools.sh all
