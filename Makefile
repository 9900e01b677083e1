# A front for the presets of CMakePresets.json. Each target installs what it needs.

CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
PYTHON ?= python3
INSTALL_PACKAGES = $(if $(filter no,$(FOOTHILL_PACKAGES)),true,scripts/install-packages)

TORCH_ENV = build/torch-env
LINT_ENV = build/lint-env
TORCH_FLAG = -DFOOTHILL_TORCH_DIR="$$(echo "$$PWD"/$(TORCH_ENV)/lib/python*/site-packages/torch)"
BUILD = cmake --build build/release --parallel $(JOBS)
CTEST = ctest --output-on-failure --no-tests=error --progress --parallel $(JOBS) --test-dir

.PHONY: toolkit demo test test-git test-asan test-tsan parity bench archive docs lint format clean
.PHONY: packages environments
.NOTPARALLEL:

toolkit: configure-release
	$(BUILD) --target foothill_toolkit
	rm -rf build/toolkit
	cmake --install build/release >/dev/null
	@echo "The toolkit is ready. To use it: source build/toolkit/set_env.sh"

demo: toolkit
	$(BUILD) --target core_operators
	build/release/examples/core_operators

test: toolkit
	$(BUILD)
	$(CTEST) build/release --label-exclude git

# Builds the committed HEAD a second time, as an outside project that fetches it.
test-git: configure-release
	$(CTEST) build/release --label-regex git

test-asan: configure-asan
	cmake --build build/asan --parallel $(JOBS) --target foothill_test_programs
	$(CTEST) build/asan

# One thread, because TSan cannot see how libgomp synchronises its own.
test-tsan: configure-tsan
	cmake --build build/tsan --parallel $(JOBS) --target runtime_test
	FOOTHILL_THREADS=1 $(CTEST) build/tsan --label-regex runtime

parity: toolkit $(TORCH_ENV)/ready
	. build/toolkit/set_env.sh && $(TORCH_ENV)/bin/python -m pytest -q tests/parity

bench: toolkit configure-torch
	$(BUILD) --target bench_foothill bench_torch
	$(TORCH_ENV)/bin/python bench/compare.py $(BENCH_FLAGS)

archive: toolkit
	cpack --config build/release/CPackConfig.cmake -B build

docs: toolkit
	build/release/tools/foothill_generate reference docs/operators.md

lint: toolkit $(TORCH_ENV)/ready $(LINT_ENV)/ready
	$(INSTALL_PACKAGES) lint
	cmake --preset lint --log-level=WARNING $(CMAKE_FLAGS) $(TORCH_FLAG) >/dev/null
	ln -sfn ../../release/generated/include build/lint/generated/include
	PATH="$(CURDIR)/$(LINT_ENV)/bin:$$PATH" scripts/lint

format: $(LINT_ENV)/ready
	$(INSTALL_PACKAGES) lint
	PATH="$(CURDIR)/$(LINT_ENV)/bin:$$PATH" scripts/lint --format

# All that the other targets would install as they go.
packages:
	$(INSTALL_PACKAGES) build python lint

environments: $(TORCH_ENV)/ready $(LINT_ENV)/ready

clean:
	rm -rf build

configure-torch: $(TORCH_ENV)/ready
	cmake --preset release --log-level=WARNING $(TORCH_FLAG) >/dev/null

configure-%:
	@$(INSTALL_PACKAGES) build
	cmake --preset $* --log-level=WARNING $(CMAKE_FLAGS) >/dev/null

build/%-env/ready: requirements-%.txt
	@$(INSTALL_PACKAGES) python
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile --requirement $<
	touch $@
