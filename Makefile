# Short names for the CMake build in build/. Each target first installs what the machine lacks.
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
CLANG = $(shell command -v clang++-22 || command -v clang++)
SANITIZE ?= address,undefined
SANITIZED = build-$(firstword $(subst $(comma), ,$(SANITIZE)))
SANITIZER_OPTIONS = handle_segv=0:external_symbolizer_path=$(shell command -v llvm-symbolizer)
CTEST_FLAGS ?=
comma := ,
CENSUS_ARCHITECTURES ?= 75 80 86 89 90
FUZZ_SECONDS ?= 3600
FUZZ_TARGETS ?=
# A new build/ is compiled in the quickest way for this host, and then keeps its settings. What is passed on to other
# hosts, or measured at a chosen width, needs every vector width.
BUILD_FLAGS = $(if $(wildcard build/CMakeCache.txt),,-DWARPGLASS_UNITY=ON -DWARPGLASS_ONE_WIDTH=host)
ifneq ($(filter wheel test-python test-newest test-older package,$(MAKECMDGOALS))$(WARPGLASS_SIMD),)
BUILD_FLAGS += -DWARPGLASS_ONE_WIDTH=
endif
NVCC = $(shell sed -n 's/^WARPGLASS_NVCC:FILEPATH=//p' build/CMakeCache.txt)

.PHONY: all configure demo test wheel test-python test-newest test-older census tcgen05-vectors package bench benchmark race-check sanitize clang fuzz clean

all: configure
	cmake --build build --parallel $(JOBS) --target warpglass

configure:
	@scripts/setup
	@cmake -S . -B build -G Ninja --log-level=WARNING $(BUILD_FLAGS) $(CMAKE_FLAGS)

demo: all
	$(NVCC) examples/mandelbrot.cu -o build/mandelbrot
	build/bin/warpglass run build/mandelbrot

test: configure
	cmake --build build --parallel $(JOBS)
	ctest --test-dir build --parallel $(JOBS) --output-on-failure

wheel: all
	scripts/wheel

test-python: wheel
	scripts/test-python

test-newest: wheel
	scripts/test-python --newest

test-older: wheel
	scripts/test-python --torch 2.8.0
	scripts/test-python --torch 2.11.0

# Decodes all of PyTorch's own kernels.
census: configure
	cmake --build build --parallel $(JOBS) --target census
	scripts/census $(CENSUS_ARCHITECTURES)

# CHECKOUT is a clone of github.com/sf-tensor/tcgen05.
tcgen05-vectors: all
	TEST_BUILD=$(CURDIR)/build TEST_NVCC=$$(sed -n 's/^WARPGLASS_NVCC:FILEPATH=//p' build/CMakeCache.txt) TEST_NVDISASM= \
	  python3 -B tools/tcgen05_vectors.py $(CHECKOUT)

package: all
	cd build && cpack

bench benchmark: all
	@scripts/setup --bench || true
	python3 benchmarks/run.py --warpglass build/bin/warpglass --nvcc $(NVCC)
	python3 benchmarks/debugger.py --warpglass build/bin/warpglass --nvcc $(NVCC)

# The simulator and a program with eight host threads, both under ThreadSanitizer.
race-check: configure
	cmake -S . -B build-threads -G Ninja --log-level=WARNING -DWARPGLASS_SANITIZE=thread -DWARPGLASS_TESTS=OFF
	cmake --build build-threads --parallel $(JOBS) --target warpglass-core cuda cudart
	$(NVCC) -std=c++17 -w -arch=sm_90 -Itests/programs -Xcompiler=-fsanitize=thread -cudart=shared \
	  -Lbuild-threads/lib/warpglass -lcuda tests/end_to_end/processes.cu -o build-threads/processes
	for scenario in threads random_graphs random_pool graph_across; do WARPGLASS_DEVICES=2 WARPGLASS_THREADS=4 \
	  LD_LIBRARY_PATH=build-threads/lib/warpglass build-threads/processes $$scenario || exit; done

# The suite under a sanitizer; also with SANITIZE=thread. The loader gives the auditor a world of its own, where no
# sanitizer can follow, so that one library comes from the ordinary build. A sanitizer also takes the GPU's usual
# addresses, and those that it gets instead repeat only without randomisation.
sanitize: all clang
	cmake -S . -B $(SANITIZED) -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=$(CLANG) -DWARPGLASS_UNITY=ON \
	  -DWARPGLASS_SANITIZE=$(SANITIZE)
	cmake --build $(SANITIZED) --parallel $(JOBS)
	cp build/lib/warpglass/libwarpglass-audit.so $(SANITIZED)/lib/warpglass/
	TEST_SANITIZE=$(SANITIZE) ASAN_OPTIONS=$(SANITIZER_OPTIONS):detect_leaks=0:verify_asan_link_order=0 \
	  TSAN_OPTIONS=$(SANITIZER_OPTIONS):halt_on_error=1:atexit_sleep_ms=0:report_signal_unsafe=0:suppressions=$(CURDIR)/tests/thread_sanitizer.supp \
	  setarch -R ctest --test-dir $(SANITIZED) --parallel $(JOBS) --output-on-failure $(CTEST_FLAGS)

clang:
	@scripts/setup --clang

# Coverage-guided, under AddressSanitizer and UndefinedBehaviorSanitizer. docs/limits.md describes the targets.
fuzz: clang
	cmake -S . -B build-fuzz -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=$(CLANG) -DWARPGLASS_FUZZ=ON \
	  -DWARPGLASS_UNITY=ON -DWARPGLASS_SANITIZE=address,undefined
	cmake --build build-fuzz --parallel $(JOBS) --target fuzz
	python3 -B tools/fuzz/campaign.py build-fuzz --seconds $(FUZZ_SECONDS) $(FUZZ_TARGETS)

clean:
	rm -rf build build-*
