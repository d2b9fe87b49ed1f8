VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
# The race detector needs a C compiler. Go turns cgo off where there is none.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

.PHONY: build run test lint lint-go soak clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)' -o womp ./cmd/womp

run: build
	./womp serve --rules testdata/rules

test:
	go test $(RACE) ./...

lint: lint-go

lint-go:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet ./...
	golangci-lint run

soak:
	WOMP_SOAK=1 go test -count=1 -timeout=2h ./...

clean:
	rm -rf womp dist
