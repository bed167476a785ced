# Every target does its own set-up, in .venv/ and build/.

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
BUILD := build/dev
RUN := PATH="$(BIN):$$PATH" PYTHONPATH="$(CURDIR)/python"
CONFIGURE := -G Ninja -DFOREPANEL_PYTHON=ON -DFOREPANEL_TESTS=ON -DPython_EXECUTABLE="$(BIN)/python"
CXX_SOURCES = $(shell find bindings examples include src tests benchmarks web -name '*.[ch]pp' -o -name '*.cu*')
NVCC_WHEELS = -DCMAKE_CUDA_COMPILER="$(CURDIR)/.venv/wheels/nvidia/cu13/bin/nvcc" \
  -DCMAKE_LIBRARY_PATH="$(CURDIR)/.venv/wheels/nvidia/cu13/lib"
TEST_BACKENDS = $(RUN) cmake --build $(BUILD) --target _core && \
  $(RUN) python -m pytest -q tests/python/test_backends.py
WEB := build/web
PORT ?= 8000
EMSCRIPTEN := $(if $(shell command -v emcc),,.venv/emscripten/ready)
RUN_WEB := PATH="$(BIN):$$PATH:$(CURDIR)/.venv/emscripten/bin"

.PHONY: demo test test-clang test-address test-thread lint format stubs reference saved fuzz benchmark cuda rocm web site test-web build clean

demo: build  ## Run the main job on the bundled example; the results go to run/.
	$(RUN) python -m forepanel forecast examples/routes.csv --horizon 14 --out run

test: .venv/test .venv/adapters/ready build  ## Run the C++ and Python tests.
	$(RUN) cmake --build $(BUILD) --target forepanel_tests forepanel_fuzz
	$(BUILD)/tests/cpp/forepanel_tests --gtest_brief=1
	$(RUN) ctest --test-dir $(BUILD)/tests/fuzz --output-on-failure
	$(RUN) python -m pytest -q
	$(RUN) .venv/adapters/bin/python -m pytest -q tests/python/test_adapters.py
	$(RUN) .venv/adapters/bin/python -m pytest -q tests/python/test_docs.py -k 'further and adapters'

# Each makes a build of its own, and takes pytest's arguments: make test-thread PYTEST="-k update"
test-clang: .venv/test  ## Run the tests with clang and libc++, as on macOS.
	CXX=$(if $(findstring clang,$(CXX)),$(CXX),clang++) $(RUN) scripts/check_build.sh clang \
	  -DCMAKE_CXX_FLAGS=-stdlib=libc++ -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON $(CMAKE_FLAGS) -- \
	  --deselect tests/python/test_concurrency.py::test_python_can_exit_while_a_daemon $(PYTEST)

test-address: .venv/test  ## Run the tests under the address and undefined-behaviour sanitizers.
	$(RUN) scripts/check_build.sh address -DFOREPANEL_SANITIZE=address,undefined $(CMAKE_FLAGS) -- $(PYTEST)

test-thread: .venv/test  ## Run the tests under the thread sanitizer.
	$(RUN) scripts/check_build.sh thread -DFOREPANEL_SANITIZE=thread $(CMAKE_FLAGS) -- $(PYTEST)

lint: .venv/lint .venv/test build  ## Check formatting, lint and types.
	$(RUN) clang-format --dry-run --Werror $(CXX_SOURCES)
	$(RUN) ruff format --check .
	$(RUN) ruff check .
	$(RUN) mypy
	$(RUN) python scripts/stubs.py --check
	$(RUN) python scripts/reference.py --check
	$(RUN) cmake -S . -B build/lint $(CONFIGURE) -DCMAKE_EXPORT_COMPILE_COMMANDS=ON > /dev/null
	find benchmarks bindings examples src tests -name '*.cpp' | $(RUN) xargs -P "$$(getconf _NPROCESSORS_ONLN)" -n 4 \
	  clang-tidy -p build/lint --quiet --extra-arg=-w --extra-arg=-Wno-error

format: .venv/lint  ## Reformat all sources.
	$(RUN) clang-format -i $(CXX_SOURCES)
	$(RUN) ruff format .

stubs: .venv/lint build  ## Rewrite the type stubs from the core's options.
	$(RUN) python scripts/stubs.py

reference: build  ## Rewrite the API reference in docs/api/.
	$(RUN) python scripts/reference.py

saved: .venv/test build  ## Rewrite the stored files of a format version that is not released yet.
	$(RUN) python tests/saved/store.py

FIRST ?= 0
CASES ?= 5000
fuzz: .venv/test build  ## Load altered saved files under sanitizers: make fuzz FIRST=0 CASES=5000
	$(RUN) cmake -S . -B build/address $(CONFIGURE) -DFOREPANEL_SANITIZE=address,undefined $(CMAKE_FLAGS)
	$(RUN) cmake --build build/address --target forepanel_fuzz
	$(RUN) python tests/saved/store.py build/seeds
	build/address/tests/fuzz/forepanel_fuzz $(FIRST) $(CASES) tests/saved/*/*.fpl build/seeds/*.fpl

benchmark: .venv/test build  ## Run benchmarks beside their peers: make benchmark NAME=baselines
	$(RUN) cmake --build $(BUILD) --target forepanel_features
	$(RUN) python -m benchmarks $(NAME)

# Each adds its back end to the build until `make clean`, and tests it if the machine has its GPU.
cuda: .venv/test $(BUILD)/build.ninja $(if $(shell command -v nvcc),,.venv/cuda)
	$(RUN) cmake $(BUILD) -DFOREPANEL_CUDA=ON $(if $(filter .venv/cuda,$^),$(NVCC_WHEELS))
	$(TEST_BACKENDS)

rocm: .venv/test $(BUILD)/build.ninja
	$(RUN) cmake $(BUILD) -DFOREPANEL_ROCM=ON
	$(TEST_BACKENDS)

web: site  ## Build the browser page and serve it on this machine.
	$(RUN) python -m http.server --bind 127.0.0.1 --directory $(WEB)/site $(PORT)

site: $(WEB)/build.ninja  ## Build the page into build/web/site/.
	$(RUN_WEB) cmake --build $(WEB)

test-web: .venv/test .venv/browser build site  ## Drive the page in headless Chromium.
	$(RUN) python -m pytest -q tests/python/test_web.py

build: $(BUILD)/build.ninja
	$(RUN) cmake --build $(BUILD) --target _core

clean:
	rm -rf .venv build python/forepanel/_core.*

$(BUILD)/build.ninja: .venv/base
	$(RUN) cmake -S . -B $(BUILD) $(CONFIGURE) $(CMAKE_FLAGS)
	touch $@

$(WEB)/build.ninja: .venv/base $(EMSCRIPTEN)
	$(RUN_WEB) emcmake cmake -S . -B $(WEB) -G Ninja -DPython_EXECUTABLE="$(BIN)/python" $(CMAKE_FLAGS)
	touch $@

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" scripts/requirements.py > .venv/requirements.txt
	"$(BIN)/pip" install --quiet --no-compile "pip>=25.1" cmake ninja -r .venv/requirements.txt
	touch $@

.venv/test .venv/lint .venv/browser: .venv/base
	"$(BIN)/pip" install --quiet --no-compile --group $(@F)
	touch $@

# NVIDIA's wheels of nvcc. CMake looks for the runtime under a name that they lack.
.venv/cuda: .venv/base
	"$(BIN)/pip" install --quiet --no-compile --upgrade --target .venv/wheels --group cuda
	ln -sf libcudart.so.13 .venv/wheels/nvidia/cu13/lib/libcudart.so
	touch $@

# conda-forge's 4.0.9 fails to link at -O2.
.venv/emscripten/ready: | .venv/base
	@command -v micromamba > /dev/null || { echo "The page needs emcc or micromamba on PATH."; exit 1; }
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D)" --override-channels -c conda-forge \
	  emscripten=3.1.58
	touch $@

# statsforecast and mlforecast need an older pandas than the other tests should see.
.venv/adapters/ready: .venv/base
	$(PYTHON) -m venv --without-pip $(@D)
	"$(BIN)/python" scripts/requirements.py --run > $(@D)/requirements.txt
	"$(BIN)/pip" --python $(@D)/bin/python install --quiet --no-compile --group adapters \
	  -r $(@D)/requirements.txt
	touch $@
