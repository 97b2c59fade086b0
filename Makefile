LINTER := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
FREEZE := github.com/charmbracelet/freeze@v0.2.2
NFPM := github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

# The changelog's latest version, and the commit unless it has that tag.
RELEASE := $(shell sed -n 's/^\#\# //p' CHANGELOG.md | head -1)
COMMIT := $(shell git describe --tags --candidates 0 --always --dirty=.dirty --match v$(RELEASE) 2>/dev/null || git describe --always --dirty=.dirty --exclude '*' 2>/dev/null)
VERSION ?= $(RELEASE)$(addprefix +,$(filter-out v$(RELEASE),$(COMMIT)))
LDFLAGS := -s -w -X github.com/kelpie-tui/kelpie/internal/version.stamped=$(VERSION)
BUILD := -ldflags '$(LDFLAGS)'
# For example -race, or -run TestQuarantine.
TESTFLAGS ?=

.PHONY: build install demo sandbox test test-node peers lint screenshots docs bench soak fuzz dist bin/sandbox

build:
	CGO_ENABLED=0 go build $(BUILD) -o bin/kelpie .

install:
	CGO_ENABLED=0 go install $(BUILD) .

# It needs zip and shasum. PLATFORMS=linux/amd64 builds only that one.
dist:
	packaging/dist.sh '$(VERSION)' '$(LDFLAGS)' $(NFPM)

bin/sandbox:
	CGO_ENABLED=0 go build -o $@ ./sandbox/cmd

demo: build bin/sandbox
	@bin/sandbox bin/kelpie

sandbox: build bin/sandbox
	@bin/sandbox

# One package at a time: several start an API server, and the first may have to fetch it.
test:
	go test -p 1 -parallel 4 -timeout 30m $(TESTFLAGS) ./...

# The JavaScript and Python SDKs and MCP's conformance suite, whose tests are skipped without them. It needs micromamba.
peers: bin/peers
	cd e2e/sdks && PATH="$(CURDIR)/bin/peers/bin:$$PATH" npm install --no-package-lock --no-audit --no-fund --ignore-scripts

bin/peers:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge nodejs=26 mcp=1.28.1

# Real pods and real packets. It needs root, and ../shared/node-run.
test-node: build
	CGO_ENABLED=0 go build -o bin/peer ./e2e/peer
	go test -c -tags node -o bin/node.test ./e2e
	KELPIE_BINARY=$(CURDIR)/bin/kelpie ../shared/node-run bin/node.test -test.v -test.run '^TestNode' $(NODEFLAGS)
	KELPIE_BINARY=$(CURDIR)/bin/kelpie NODE_FIREWALL=off ../shared/node-run bin/node.test -test.v -test.run '^TestNoFirewall'

FUZZTIME ?= 2m
fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' | while IFS=': ' read -r file _ name; do \
		go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 50x || exit; \
	done

lint:
	go run $(LINTER) run

# Rewrites the generated pages of docs/.
docs:
	KELPIE_UPDATE=1 go test ./views ./cli ./backend/doctor -run Reference

# freeze gets no PATH, so that it draws with its own font and not with the machine's.
screenshots:
	GOBIN=$(CURDIR)/bin go install $(FREEZE)
	rm -rf bin/scenes && mkdir -p bin/scenes/film screenshots
	KELPIE_SCREENSHOTS=$(CURDIR)/bin/scenes go test -count 1 ./e2e -run TestScreenshots
	for scene in bin/scenes/*.ansi; do \
		PATH= bin/freeze --language ansi --font.size 6 --padding 8 --border.radius 4 --background $$(case $$scene in *light*) echo '#fbfbf8';; *) echo '#171717';; esac) \
			-o screenshots/$$(basename $$scene .ansi).png <$$scene || exit; \
	done
	for scene in bin/scenes/film/*.ansi; do PATH= bin/freeze --language ansi --font.size 4 --padding 6 -o $${scene%.ansi}.png <$$scene || exit; done
	go run ./e2e/film bin/scenes/film/*.png >screenshots/incident.gif

# It takes 40 minutes, and wants a quiet machine. BENCH=Fleet/plain_1000 runs a part.
BENCH ?= .
bench: build
	export KELPIE_BINARY=$(CURDIR)/bin/kelpie PATH="$$PATH:$$HOME/.cache/kube-up/bin"; { \
		go test -p 1 -run '^$$' -bench '$(BENCH)' ./card ./ui/... ./internal/schema ./views ./inspector/proxy; \
		go test -run '^$$' -bench '$(BENCH)' -skip '^BenchmarkSoak' -benchtime 1x -timeout 2h ./e2e; \
	} | go run ./e2e/table

soak: build
	KELPIE_BINARY=$(CURDIR)/bin/kelpie go test -run '^$$' -bench Soak -benchtime 1x -timeout 1h ./e2e | go run ./e2e/table
