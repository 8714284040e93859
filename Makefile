DEMO_IMG ?= evalatch-demo-agent:dev
ARCH ?= $(shell go env GOARCH)
# Helm and krew need a semantic version, so a commit that follows no tag is v0.0.0-gHASH.
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-g$$(git describe --always --exclude '*' --dirty 2>/dev/null || echo unknown))
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
DOWNLOAD_URL ?= https://downloads.example/evalatch/$(VERSION)
DIST ?= dist
TESTFLAGS ?=
PROMPTFOO ?=
FUZZTIME ?= 10s
SEED ?= 1
COUNT ?= 120
ONLY ?= 0
FUZZ_PACKAGES ?= ./api/... ./internal/...

BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X github.com/evalatch/evalatch/internal/version.stamped=$(VERSION)'
# These test against SDKs that the product does not link.
TEST_MODULES = test/otelagent test/sdk
GENERATED = schemas api/v1alpha1/zz_generated.deepcopy.go config/crd/bases internal/manifest/schemas config/rbac/role.yaml charts/evalatch/files docs/reference

.PHONY: build demo demo-cluster demo-cluster-down dist binaries test test-dist fuzz e2e chaos bench bench-traces bench-cluster bench-features lint generate docs verify image demo-image linux help

build: ## Build evalatch and the demo agent into bin/
	$(BUILD) -o bin/ ./cmd/evalatch ./cmd/demo-agent

demo: build ## Evaluate the good and the bad demo agent on this machine
	@hack/demo.sh

demo-cluster: build bin/tools/image bin/linux/rollouts-controller ## Start a local cluster and see Argo Rollouts stop a bad release
	@hack/demo-cluster.sh up

demo-cluster-down: ## Remove that cluster
	@hack/demo-cluster.sh down

dist: IMG ?= evalatch:$(VERSION)
dist: bin/tools/image bin/tools/pack ## Write a release for PLATFORMS to dist/: archives, the image IMG, the chart and more
	@VERSION='$(VERSION)' IMG='$(IMG)' PLATFORMS='$(PLATFORMS)' DOWNLOAD_URL='$(DOWNLOAD_URL)' hack/dist.sh '$(DIST)'

test: ## Run the unit, command line and API server tests
	assets=$$(hack/envtest.sh) && KUBEBUILDER_ASSETS=$$assets go test $(TESTFLAGS) ./...
	for module in $(TEST_MODULES); do CGO_ENABLED=0 go test -C $$module -trimpath ./... || exit; done

test-dist: build bin/tools/kubectl-krew bin/tools/validate-krew-manifest ## Install and use what make dist and go install give, away from the checkout
	CGO_ENABLED=0 go test -trimpath -tags dist -count=1 $(TESTFLAGS) ./test/dist

fuzz: ## Run each fuzz target for FUZZTIME
	@listed=$$(go test -list '^Fuzz' $(FUZZ_PACKAGES)) || { echo "$$listed" >&2; exit 1; }; \
	for found in $$(echo "$$listed" | awk '/^Fuzz/ {names[n++] = $$1} /^ok/ {while (n) print $$2 ":" names[--n]}'); do \
		echo "$$found"; \
		go test $${found%:*} -run '^$$' -fuzz "^$${found#*:}\$$" -fuzztime $(FUZZTIME) $(TESTFLAGS) || failed="$$failed $$found"; \
	done; \
	[ -z "$$failed" ] || { echo "failed:$$failed" >&2; exit 1; }

e2e: bin/tools/image bin/linux/rollouts-controller bin/linux/flagger bin/linux/kustomize-controller bin/linux/collector ## Run the chart, real pods and real deployment tools on a throwaway cluster
	hack/e2e.sh $(TESTFLAGS)

chaos: bin/tools/image ## Inject COUNT faults drawn from SEED, or ONLY the one of that number, into runs on a throwaway cluster
	hack/chaos.sh -chaos.seed=$(SEED) -chaos.count=$(COUNT) -chaos.only=$(ONLY) $(TESTFLAGS)

bench: build ## Time evalatch against a bare HTTP loop, and against promptfoo if PROMPTFOO names its program
	go run ./hack/bench -evalatch bin/evalatch -promptfoo '$(PROMPTFOO)'

bench-traces: ## Time the intake against a receiver that only decodes, and searches in a million traces
	go test ./internal/intake -run NONE -bench Intake -benchtime 10x
	go test ./internal/store -run NONE -bench 'Traces$$' -benchtime 1x -timeout 30m

bench-cluster: bin/tools/image ## Time the operator on a throwaway cluster, and with 1,000 gates on an API server
	hack/bench-cluster.sh $(TESTFLAGS)

bench-features: build ## Time each feature at its usual size and at ten times that
	go run ./hack/bench/features -evalatch bin/evalatch

lint: bin/tools/golangci-lint ## Run go vet and golangci-lint on all code
	go vet -tags e2e,dist ./...
	bin/tools/golangci-lint run ./...
	for module in hack/tools hack/collector $(TEST_MODULES); do \
		(cd $$module && export CGO_ENABLED=0 && go vet ./... && ../../bin/tools/golangci-lint run ./...) || exit; \
	done

generate: bin/tools/controller-gen ## Regenerate deepcopy code, CRDs, RBAC, the chart's copies of them, and the references
	rm -rf config/crd/bases charts/evalatch/files
	bin/tools/controller-gen object crd:allowDangerousTypes=true paths=./api/... output:crd:dir=config/crd/bases
	go generate ./internal/manifest
	go run ./hack/schemas
	bin/tools/controller-gen rbac:roleName=evalatch paths='{./controllers/...,./internal/cluster/...,./internal/operator/...}' output:rbac:dir=config/rbac
	mkdir -p charts/evalatch/files
	cp -R config/crd/bases charts/evalatch/files/crds
	cp config/rbac/*.yaml config/access/access.yaml config/argo/analysistemplate.yaml config/admission/decisions.yaml config/admission/authors.yaml charts/evalatch/files
	cp config/prometheus/servicemonitor.yaml config/prometheus/rules.yaml config/prometheus/dashboard.json charts/evalatch/files
	rm charts/evalatch/files/kustomization.yaml
	$(MAKE) docs

docs: ## Regenerate only the references in docs/reference
	go run ./hack/docs

verify: ## Fail if generated files or go.mod are out of date
	@before=$$(mktemp -d) && trap 'rm -rf "$$before"' EXIT && tar -cf - $(GENERATED) | tar -xf - -C "$$before" && \
		$(MAKE) generate && for path in $(GENERATED); do \
			diff -ru "$$before/$$path" "$$path" || { echo "$$path was out of date; commit what make generate wrote" >&2; exit 1; }; \
		done
	for module in . $(TEST_MODULES); do go mod tidy -C $$module -diff || exit; done

image: IMG ?= evalatch:dev
image: linux bin/tools/image ## Write the image IMG to bin/image.tar
	bin/tools/image -tag $(IMG) -arch $(ARCH) -output bin/image.tar bin/linux/evalatch-operator bin/linux/evalatch

demo-image: linux bin/tools/image ## Write the demo agent's image DEMO_IMG to bin/demo-agent.tar
	bin/tools/image -tag $(DEMO_IMG) -arch $(ARCH) -output bin/demo-agent.tar bin/linux/demo-agent

linux:
	GOOS=linux GOARCH=$(ARCH) $(BUILD) -o bin/linux/ ./cmd/...

# For scripts, which give GOOS, GOARCH, OUT and PACKAGES.
binaries:
	$(BUILD) -o '$(OUT)/' $(PACKAGES)

help: ## List the targets
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## / {printf "%-18s %s\n", $$1, $$2}' Makefile

TOOL = CGO_ENABLED=0 go build -C $(<D) -o $(CURDIR)/$@

bin/tools/controller-gen: hack/tools/go.mod
	$(TOOL) sigs.k8s.io/controller-tools/cmd/controller-gen
bin/tools/setup-envtest: hack/tools/go.mod
	$(TOOL) sigs.k8s.io/controller-runtime/tools/setup-envtest
bin/tools/kind: hack/tools/go.mod
	$(TOOL) sigs.k8s.io/kind
bin/tools/image: hack/tools/go.mod hack/tools/image/main.go
	$(TOOL) ./image
bin/tools/pack: hack/tools/go.mod hack/tools/pack/main.go
	$(TOOL) ./pack
bin/tools/kubectl-krew: hack/krew/go.mod
	$(TOOL) sigs.k8s.io/krew/cmd/krew
bin/tools/validate-krew-manifest: hack/krew/go.mod
	$(TOOL) sigs.k8s.io/krew/cmd/validate-krew-manifest
bin/tools/golangci-lint: hack/golangci-lint/go.mod
	$(TOOL) github.com/golangci/golangci-lint/v2/cmd/golangci-lint

# The rename keeps another make e2e from reading half a file.
CONTROLLER = GOOS=linux GOARCH=$(ARCH) CGO_ENABLED=0 go build -C $(<D) -ldflags '-s -w' -o $(CURDIR)/$@.$$$$ $(1) && mv $@.$$$$ $@

bin/linux/rollouts-controller: hack/argo-rollouts/go.mod
	$(call CONTROLLER,github.com/argoproj/argo-rollouts/cmd/rollouts-controller)
bin/linux/flagger: hack/flagger/go.mod
	$(call CONTROLLER,github.com/fluxcd/flagger/cmd/flagger)
bin/linux/kustomize-controller: hack/flux/go.mod
	$(call CONTROLLER,github.com/fluxcd/kustomize-controller)
bin/linux/collector: hack/collector/go.mod hack/collector/main.go
	$(call CONTROLLER,.)
