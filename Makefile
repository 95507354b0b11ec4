# ARGS goes to vitest (test, test-long, docker-test) or to the benchmark (bench). For test-harnesses, it names some.
ARGS ?=
# The container engine, and the image that docker-test starts from and docker-base makes.
ENGINE ?= $(if $(shell command -v podman),podman,docker)
BASE_IMAGE ?= node:20-bookworm-slim

.PHONY: build pack docs demo lint test test-long test-nodes test-harnesses bench docker-test docker-base clean
.PHONY: tools-build tools-pack tools-demo tools-test tools-long tools-nodes tools-harnesses tools-bench
# Each step needs the one before it: system packages, npm packages, then the build.
.NOTPARALLEL:

build: tools-build node_modules/.package-lock.json
	npm run build

# The tarball, with the addon for x64 and for arm64.
pack: tools-pack node_modules/.package-lock.json
	npm pack

# Writes docs/reference from the source.
docs: node_modules/.package-lock.json
	npx vitest run test/reference/reference.test.ts --update

demo: tools-demo build
	bash bench/demo.sh

lint: build
	npm run lint

# The linter runs beside the tests, and its report comes last.
test: tools-test build
	@report=$$(mktemp); npm run lint >"$$report" 2>&1 & \
	npx vitest run $(ARGS); tests=$$?; \
	wait $$!; lint=$$?; cat "$$report"; rm "$$report"; \
	exit $$((tests || lint))

# Without ARGS, it then runs the page's tests again, in Firefox.
test-long: tools-long build
	EPOCHFS_TEST_LONG=1 EPOCHFS_TEST_GIT=$$(sh test/new-git.sh) npx vitest run $(ARGS)
	$(if $(ARGS),,EPOCHFS_TEST_BROWSER=firefox npx vitest run test/web/page-)

# The tarball under other versions of Node.js, which micromamba installs.
test-nodes: tools-nodes build
	EPOCHFS_TEST_NODES=1 npx vitest run test/install/install.test.ts $(ARGS)

test-harnesses: tools-harnesses build
	sh test/harnesses/install.sh $(ARGS)
	sh test/harnesses/run.sh $(ARGS)

bench: tools-bench build
	npx tsc -p bench
	node bench/dist/main.js $(ARGS)

docker-test: export VITEST_ARGS = $(ARGS)
docker-test:
	sh docker/test.sh $(ENGINE) $(BASE_IMAGE) "$$VITEST_ARGS"

docker-base: BASE_IMAGE = epochfs-base
docker-base:
	bash docker/base.sh $(ENGINE) $(BASE_IMAGE)

clean:
	rm -rf dist bench/dist native/prebuilt

tools-build tools-pack tools-demo tools-test tools-long tools-nodes tools-harnesses tools-bench:
	@sh test/install-tools.sh $(@:tools-%=%)

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --include=dev --no-audit --no-fund
