# Short names for the CMake build in build/. Each target first installs what the machine lacks.
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
NVCC = $(shell sed -n 's/^WARPGLASS_NVCC:FILEPATH=//p' build/CMakeCache.txt)

.PHONY: all configure demo test wheel test-python package bench benchmark race-check clean

all: configure
	cmake --build build --parallel $(JOBS) --target warpglass

configure:
	@scripts/setup
	@cmake -S . -B build -G Ninja --log-level=WARNING $(CMAKE_FLAGS)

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

package: all
	cd build && cpack

bench benchmark: all
	python3 benchmarks/run.py --warpglass build/bin/warpglass --nvcc $(NVCC)

# The simulator and a program with eight host threads, both under ThreadSanitizer.
race-check: configure
	cmake -S . -B build-threads -G Ninja --log-level=WARNING -DWARPGLASS_SANITIZE=thread -DWARPGLASS_TESTS=OFF
	cmake --build build-threads --parallel $(JOBS) --target warpglass-core cuda cudart
	$(NVCC) -std=c++17 -w -arch=sm_90 -Itests/programs -Xcompiler=-fsanitize=thread -cudart=shared \
	  -Lbuild-threads/lib/warpglass -lcuda tests/end_to_end/processes.cu -o build-threads/processes
	for scenario in threads random_graphs random_pool graph_across; do WARPGLASS_DEVICES=2 WARPGLASS_THREADS=4 \
	  LD_LIBRARY_PATH=build-threads/lib/warpglass build-threads/processes $$scenario || exit; done

clean:
	rm -rf build build-*
