# warpglass with NVIDIA's compiler. On a Mac or another Arm host, add --platform linux/amd64 to both commands:
#   docker build -t warpglass .
#   docker run --rm -v "$PWD:/project" warpglass run app.cu
FROM debian:12 AS build
COPY . /source
WORKDIR /source
RUN scripts/setup && make all CMAKE_FLAGS='-DWARPGLASS_TESTS=OFF -DWARPGLASS_ONE_WIDTH=' && \
    cmake --install build --prefix /opt/warpglass --strip

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends g++ make cmake ninja-build && rm -r /var/lib/apt/lists
COPY --from=build /opt/warpglass /opt/warpglass
# NVIDIA's licence applies to this folder, and says whether you may pass the image on.
COPY --from=build /source/.deps/nvidia/cu13 /usr/local/cuda
# The linker finds libcuda and the stand-ins where a toolkit keeps its stubs. The loader finds the real cuRAND and NVRTC.
RUN mkdir /usr/local/cuda/lib/stubs && ln -s /opt/warpglass/lib/warpglass/lib[cn]*.so /usr/local/cuda/lib/stubs/ && \
    rm /usr/local/cuda/lib/stubs/libcudart.so && echo /usr/local/cuda/lib >/etc/ld.so.conf.d/cuda.conf && ldconfig
ENV PATH=/opt/warpglass/bin:/usr/local/cuda/bin:$PATH
WORKDIR /project
ENTRYPOINT ["warpglass"]
CMD ["doctor"]
