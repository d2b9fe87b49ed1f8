VERSION ?= 0.1.0$(shell git rev-parse --short HEAD 2>/dev/null | sed 's/^/+/')
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
PACKAGES ?= ./...
# The race detector needs a C compiler. Go turns cgo off where there is none.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

# The tests of these packages share nothing between goroutines, so the race detector would only make them ten times slower.
SEQUENTIAL := $(addprefix github.com/wompmq/womp/,server/broker% protocol% xslt/internal%)

# Whatever needs no race detector is compiled with these settings, and therefore only once.
STATIC := CGO_ENABLED=0 GOFLAGS="$(GOFLAGS) -trimpath"

packages = $(shell go list -e $(PACKAGES))
go_test = $(if $(2),go test -v -vet=off $(1) $(2) 2>&1 || echo FAIL: go test,true)
summarise := awk -f .ci/summarise.awk

.PHONY: build run test soak lint lint-go lint-ruby lint-perl lint-java lint-js lint-scripts bench bench-jms dist dist-check clean

build:
	$(STATIC) go build -ldflags '-X main.version=$(VERSION)' -o womp ./cmd/womp

run: build
	./womp serve --rules testdata/rules

test:
	@{ $(STATIC) $(call go_test,-timeout=30m,$(filter $(SEQUENTIAL),$(packages))); \
		$(if $(RACE),,$(STATIC)) $(call go_test,$(RACE) -timeout=30m,$(filter-out $(SEQUENTIAL),$(packages))); } | $(summarise)

soak:
	@{ WOMP_SOAK=1 $(call go_test,-count=1 -timeout=4h,$(PACKAGES)); } | $(summarise)

lint: lint-go lint-ruby lint-perl lint-java lint-js lint-scripts

lint-go:
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(STATIC) golangci-lint run

lint-ruby: build
	WOMP=$(CURDIR)/womp rake -C client/ruby lint types
	rubocop --config client/ruby/.rubocop.yml server/stomp/testdata

lint-perl:
	perlcritic --quiet --profile client/perl/.perlcriticrc client/perl client/interop/testdata server/stomp/testdata

lint-java:
	$(MAKE) -C client/java lint
	$(MAKE) -C client/interop/activemq lint

lint-js:
	npm --prefix server/console ci --ignore-scripts --no-audit --no-fund
	npm --prefix server/console run check

lint-scripts:
	shellcheck .ci/run cmd/womp/packaging/*.sh cmd/womp/packaging/debian/p*
	pyflakes3 server/stomp/testdata

# BENCH passes flags on, such as BENCH='-peers womp,nats -workloads W3 -chart docs/performance.svg'.
bench: build
	go run ./cmd/womp-compare $(BENCH)

bench-jms: build
	$(MAKE) -C client/java bench

dist:
	cmd/womp/packaging/dist.sh $(VERSION) $(PLATFORMS)

dist-check:
	cmd/womp/packaging/check.sh $(VERSION)

clean:
	rm -rf womp dist client/java/target client/interop/activemq/target server/console/node_modules
