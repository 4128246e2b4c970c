FUZZTIME ?= 10s

# Scripts that are tests or their data are not type-checked.
sources = $(shell git ls-files $(1) ':!:test/' ':!:*/testdata/*')

.PHONY: build test test-race test-integration lint fuzz bench scale soak

build:
	CGO_ENABLED=0 go build -trimpath -o bin/postern ./cmd/postern

# Needs only Go.
test:
	go test ./...

test-race:
	go test -race ./...

# Needs the packages that .ci/run installs, and RabbitMQ: either
# "scripts/rabbitmq-peer start 1", or one named by POSTERN_TEST_RABBITMQ.
# test/install runs apart, since it and test/apps both need the default ports.
test-integration:
	go test -count=1 -tags integration $$(go list -tags integration ./... | grep -v /test/install)
	go test -count=1 -tags integration ./test/install

lint:
	gofmt -l . | { ! grep .; }
	go mod tidy -diff
	go vet -tags integration ./...
	golangci-lint run
	git grep -lE '^#!.*[/ ](ba)?sh$$' -- ':!:*.md' | xargs shellcheck
	for file in $(call sources,'*.php'); do php -l $$file || exit; done
	for file in $(call sources,'*.py'); do mypy --strict $$file || exit; done
	cd examples/node && npm ci --silent --ignore-scripts --no-audit && npx --no-install tsc
	examples/node/node_modules/.bin/tsc --project api/dashboard
	cd examples/browser && npm ci --silent --ignore-scripts --no-audit && ../node/node_modules/.bin/tsc

# Go fuzzes one target at a time. Left alone, it spends a minute shrinking each new input of a session.
fuzz:
	git grep -oE '^func Fuzz\w+' -- '*_test.go' | sed 's/:func / /' | while read -r file target; do \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 50x "./$$(dirname $$file)" || exit; \
	done

bench:
	go run ./loadtest/compare -page docs/performance.md $(ARGS)

# ARGS=-help lists the cases, which can be run by name.
scale:
	go run ./loadtest/scale $(ARGS)

DIST ?= dist
TARGETS ?= linux/amd64 linux/arm64 darwin/arm64 windows/amd64

.PHONY: dist vulncheck

# Needs dpkg-deb and GNU tar.
dist:
	packaging/dist $(DIST) $(TARGETS)

# Needs to reach vuln.go.dev.
vulncheck:
	go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./...

# The management API and the metrics beside RabbitMQ's, a peek into a backlog, and
# what an open dashboard costs. ARGS='-queues 500 -messages 100000' makes it small.
.PHONY: bench-operations
bench-operations:
	go test -run '^$$' -bench 'ManyQueues$$|Peek' ./test/management -args $(ARGS)
	go test -run '^$$' -bench OpenOverview -benchtime 5x -tags integration ./test/dashboard
	trap 'scripts/rabbitmq-peer stop 8' EXIT; peer=$$(scripts/rabbitmq-peer start 8) && POSTERN_BENCH_RABBITMQ=$$peer \
		go test -run '^$$' -bench OfRabbitMQ -benchtime 3x -timeout 20m -tags integration ./test/management -args $(ARGS)

# Takes 20 minutes.
soak:
	go run ./loadtest/soak $(ARGS)

# Clients that misbehave, on every listener. Takes about four minutes on two cores.
.PHONY: rude
rude:
	go run ./loadtest/rude $(ARGS)

# The long run of both power-cut simulations.
.PHONY: power-cuts
CUTS ?= 100000
power-cuts:
	go test -count=1 -timeout 0 ./broker/store ./broker -run '^TestPowerCuts' -cuts $(CUTS)
