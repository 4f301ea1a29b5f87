# Tools are fetched or built once, into a cache that every clone shares. See docs/development.md.
CACHE := $(or $(STACKJOB_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/stackjob)
export PATH := $(CACHE)/bin:$(PATH)
export CGO_ENABLED := 0
# Without its path in what it compiles, a new clone finds its packages in Go's build cache and its images in ours.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath
export GOLANGCI_LINT_CACHE := $(CACHE)/golangci-lint/cache

IMAGE ?= stackjob
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

.PHONY: help build cluster demo down test check lint verify generate unit race sim e2e interop chaos bench bench-page bench-large bench-scale release packaging
.NOTPARALLEL:

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 13

build: ## Build ./stackjob
	go build -ldflags '-X main.version=$(VERSION)' .

cluster: ## Start a local cluster with the operator; use it as eval "$(make -s cluster)"
	@hack/install.sh pulumi-kubernetes

demo: ## Start a local cluster and run an example on it
	@hack/demo.sh

down: ## Stop the local cluster
	hack/cluster.sh down

# verify goes first, since it rewrites files that the tests read. go list -export compiles without linking. On a new machine the
# targets that run side by side would otherwise each compile the libraries, and starve the cluster meanwhile.
test: verify ## Run every check and every test
	go list -export ./... >/dev/null
	CGO_ENABLED=1 go list -export -race ./... >/dev/null
	@hack/e2e.sh --beside lint race sim

check: lint verify ## Run the checks that need no API server

# golangci-lint caches its findings with their paths. Through a link, every checkout has the same ones.
lint: ## Type-check, vet and lint the code, the scripts and the workflows
	hack/tools.sh golangci-lint shellcheck actionlint
	go build ./...
	go vet -tags interop ./...
	mkdir -p $(GOLANGCI_LINT_CACHE)
	cd $(CACHE)/golangci-lint && flock lock sh -c 'ln -sfn "$$0" checkout && cd checkout && golangci-lint run ./...' '$(CURDIR)'
	shellcheck -x .ci/run $$(git ls-files '*.sh')
	actionlint .github/workflows/*.yaml deploy/examples/github-actions/*.yaml

verify: ## Fail if a generated file or go.mod is out of date
	hack/generate.sh --check
	go mod tidy -diff

generate: ## Write the generated files
	hack/generate.sh

unit: race sim ## Run the tests that need no cluster

# Many tests mostly wait, so more packages run at once than there are cores. Vetting them is left to lint.
race: ## Run the unit tests with the race detector, and the controller against a real API server
	hack/tools.sh kubernetes etcd helm promtool
	CGO_ENABLED=1 go test -race -vet=off -p 4 -timeout 30m $$(go list ./... | grep -vE '/(e2e|e2e/harness|sim)$$')

# The simulation has one goroutine, and the race detector would make it ten times as slow.
sim: ## Run the simulation
	go test ./internal/decide/sim

e2e: ## Run the end-to-end suite; ARGS='--focus drift' narrows it
	@hack/e2e.sh $(ARGS)

interop: ## Run the specs that need real Argo CD and Flux; ARGS narrows them as for e2e
	@hack/e2e.sh --interop $(ARGS)

chaos: ## Inject random faults into real Stacks, and count the damage
	go run ./hack/chaos $(ARGS)

bench: ## Compare the operator with a bare Job
	go run ./hack/bench speed
	go run ./hack/bench burst
	go run ./hack/bench secrets
	go run ./hack/bench languages
	go run ./hack/bench webhook

bench-page: ## Time the page with 5,000 Stacks, a large plan and a large log
	go run ./hack/bench page

bench-large: ## Run very large programs, and measure the runner's memory
	go run ./hack/bench large

bench-scale: ## Hold 2,000 and 20,000 Stacks on a real API server
	hack/tools.sh kubernetes etcd
	go run ./hack/scale $(ARGS)

release: ## Build the release files into dist/, for IMAGE and VERSION; ARGS=--push publishes the image and the chart
	go run ./hack/release --image $(IMAGE) --version $(VERSION) --out dist $(ARGS)

# The tools are built first, because on a new machine they take longer than a spec may.
packaging: ## Build the Dockerfile, publish to a local registry, install with Helm and krew, and run Stacks on the results
	hack/tools.sh buildah skopeo krew
	@hack/e2e.sh --tags packaging --label-filter packaging $(ARGS)
