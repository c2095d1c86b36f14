.PHONY: build install demo test interop interop-quick lint docs bench release

# Build bin/longhaul.
build:
	CGO_ENABLED=0 go build -o bin/longhaul ./cmd/longhaul

# Put longhaul in Go's bin folder.
install:
	CGO_ENABLED=0 go install ./cmd/longhaul

# Watch a scripted agent build an app. Installs a browser if there is none.
demo: build
	@scripts/setup.sh demo
	@bin/longhaul demo

# Run every test, then those of crashes and races again under the race detector.
test:
	@scripts/setup.sh test
	go test -timeout 30m ./...
	CGO_ENABLED=1 go test -race -timeout 30m -run 'Crash|Race|LongCall|Cancel' ./e2e

# Run every test, with those that use real hosts, clients and apps from npm. Needs Node 22.
interop:
	@scripts/setup.sh test node
	go test -tags interop -timeout 60m ./...

# The part of interop that CI runs. Node 20 will do.
interop-quick:
	@scripts/setup.sh demo node
	go test -tags interop -timeout 20m -run 'TestClaudeCode|TestPlugin|TestTypeScript|TestOfficialClient' ./internal/hosts ./internal/loop ./server

# Compile and vet for each system that is released, then lint.
lint:
	for system in linux darwin windows; do GOOS=$$system go build -o /dev/null ./cmd/longhaul && GOOS=$$system go vet ./... || exit 1; done
	go tool -modfile=.ci/lint.mod golangci-lint run --build-tags interop ./...

# Regenerate docs/tools.md and docs/checks.md.
docs:
	go test ./server -run TestToolReference -update
	go generate ./internal/check

# Take the figures of docs/performance.md. Needs Node, and a quiet machine.
bench:
	@scripts/setup.sh demo
	go run ./bench/tools
	go run ./bench/replay
	go run ./bench/parallel

# Build an archive and a Claude Desktop bundle for each system, and their checksums, in dist/.
release:
	rm -rf dist
	go run ./scripts/release
