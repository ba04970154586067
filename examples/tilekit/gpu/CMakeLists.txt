# The top-level project has included cmake/cuda.cmake or cmake/hip.cmake.

set(kernels
    src/gemm/1_naive.cu
    src/gemm/2_tiled.cu
    src/gemm/3_double_buffered.cu
    src/gemm/4_register_tiled.cu
    src/gemm/7_pipelined.cu
    src/elementwise/activate.cu
    src/elementwise/add.cu
    src/elementwise/transpose.cu
    src/reduce/layer_norm.cu
    src/reduce/reduce.cu
    src/reduce/rms_norm.cu
    src/reduce/softmax.cu)

add_library(tilekit_gpu STATIC
            src/gemm/gemm.cpp
            src/elementwise/elementwise.cpp
            src/reduce/reduce.cpp
            src/host/arguments.cpp
            src/host/runtime.cpp)
add_library(tilekit::gpu ALIAS tilekit_gpu)

if(TILEKIT_GPU STREQUAL cuda)
  list(APPEND kernels src/gemm/cuda/5_wmma.cu src/gemm/cuda/6_mma.cu)
else()
  list(APPEND kernels src/gemm/hip/5_mfma.cu)
  set_source_files_properties(${kernels} PROPERTIES LANGUAGE HIP)

  set(assembly "${CMAKE_CURRENT_SOURCE_DIR}/src/gemm/hip/6_assembly.s")
  set(bundle "${CMAKE_CURRENT_BINARY_DIR}/6_assembly")
  tilekit_assemble("${bundle}.fp16.hipfb" "${assembly}")
  tilekit_assemble("${bundle}.int8.hipfb" "${assembly}" -Wa,-defsym,INT8=1)
  target_sources(tilekit_gpu PRIVATE src/gemm/hip/6_assembly.cpp)
  set_source_files_properties(src/gemm/hip/6_assembly.cpp PROPERTIES
                              COMPILE_OPTIONS "-Wa,-I${CMAKE_CURRENT_BINARY_DIR}"
                              OBJECT_DEPENDS "${bundle}.fp16.hipfb;${bundle}.int8.hipfb")
endif()

target_sources(tilekit_gpu PRIVATE ${kernels})
target_include_directories(tilekit_gpu PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" PRIVATE src)
target_compile_features(tilekit_gpu INTERFACE cxx_std_20)
target_link_libraries(tilekit_gpu PRIVATE
                      $<BUILD_INTERFACE:tilekit_gpu_runtime> "$<INSTALL_INTERFACE:${TILEKIT_GPU_RUNTIME}>")

# Line tables cost no speed, and let drywarp and profilers name source lines.
target_compile_options(tilekit_gpu PRIVATE
                       "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-Xcompiler=-Wall,-Wextra,-Wshadow>"
                       "$<$<COMPILE_LANGUAGE:HIP>:-gline-tables-only;-fno-discard-value-names>")

if(NOT SKBUILD)  # a wheel holds the Python module alone
  set_target_properties(tilekit_gpu PROPERTIES EXPORT_NAME gpu)
  install(TARGETS tilekit_gpu EXPORT tilekit_gpu INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY include/ TYPE INCLUDE)
  install(EXPORT tilekit_gpu NAMESPACE tilekit:: FILE tilekit_gpuConfig.cmake
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/tilekit_gpu)
endif()

if(TILEKIT_TESTS)
  add_subdirectory(tests)
endif()

option(TILEKIT_GPU_BENCHMARK "Build the benchmark of the GEMM ladder" OFF)
if(TILEKIT_GPU_BENCHMARK)
  add_subdirectory(benchmark)
endif()
