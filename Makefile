export CGO_ENABLED := 0
export PATH := $(PATH):$(CURDIR)/bin/tools/bin:$(CURDIR)/bin

LINT := bin/golangci-lint
LINT_VERSION := v2.15.0

.PHONY: demo assay-demo build test lint bench release postgres tools

# Flags go in ARGS, as in: make demo ARGS="--data-dir demo-data"
demo: postgres
	go build -o bin/ ./cmd/teppi
	bin/teppi demo $(ARGS)

assay-demo: postgres
	go build -o bin/ ./cmd/assay
	bin/assay demo $(ARGS)

build:
	go build -o bin/ ./cmd/...

test: tools
	go test -timeout 14m $(ARGS) ./...

lint: $(LINT)
	go vet ./...
	$(LINT) run ./...

$(LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

bench: tools
	go run ./internal/bench $(ARGS)

release:
	scripts/release.sh

postgres:
	@scripts/tools.sh postgres

tools:
	@scripts/tools.sh all
