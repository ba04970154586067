option(TILEKIT_ONEDNN "Add oneDNN as a backend of the matmul" OFF)
option(TILEKIT_SIMDE "Emulate the x86 paths with SIMDe, so that any CPU can test them" OFF)

find_package(Threads REQUIRED)

add_library(tilekit_cpu STATIC)
add_library(tilekit::cpu ALIAS tilekit_cpu)
set_target_properties(tilekit_cpu PROPERTIES EXPORT_NAME cpu)
include(../cmake/Kernels.cmake)
target_compile_features(tilekit_cpu PUBLIC cxx_std_20)
target_include_directories(tilekit_cpu PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tilekit_cpu PRIVATE Threads::Threads $<BUILD_INTERFACE:tilekit_cpu_internal>)

set(core
  src/core/checks.cpp
  src/core/isa.cpp
  src/core/memory.cpp
  src/core/scratch.cpp
  src/core/sizes.cpp
  src/core/thread_count.cpp
  src/core/thread_pool.cpp)
set(matmul
  src/matmul/arguments.cpp
  src/matmul/job.cpp
  src/matmul/matmul.cpp
  src/matmul/matrix.cpp
  src/matmul/partition.cpp
  src/matmul/reorder.cpp)
set(matmul_kernels
  src/matmul/convert_kernels.cpp
  src/matmul/kernels/formats.cpp)
target_sources(tilekit_cpu PRIVATE ${core} ${matmul})
tilekit_add_kernels(${matmul_kernels})
tilekit_add_kernels(src/matmul/kernels/format_vnni.cpp ISAS avx512_vnni)
tilekit_add_kernels(src/matmul/kernels/format_bf16.cpp ISAS avx512_bf16)

target_compile_definitions(tilekit_cpu PRIVATE TILEKIT_ONEDNN=$<BOOL:${TILEKIT_ONEDNN}>)
if(TILEKIT_ONEDNN)
  find_package(dnnl 3 CONFIG REQUIRED)
  target_sources(tilekit_cpu PRIVATE src/matmul/onednn.cpp)
  target_link_libraries(tilekit_cpu PRIVATE DNNL::dnnl)
endif()

set(operators
  src/attention/attention.cpp
  src/core/strides.cpp
  src/pooling/pooling.cpp
  src/rows/normalization.cpp
  src/rows/softmax.cpp)
set(operator_kernels
  src/attention/decode.cpp
  src/attention/prefill.cpp
  src/pooling/kernels.cpp
  src/rows/kernels.cpp)
set(tensors
  src/tensor/attention_operator.cpp
  src/tensor/layout.cpp
  src/tensor/matmul_operators.cpp
  src/tensor/pooling_operators.cpp
  src/tensor/row_operators.cpp
  src/tensor/tensor.cpp)
target_sources(tilekit_cpu PRIVATE ${operators} ${tensors})
tilekit_add_kernels(${operator_kernels})

# Most of a small file's time goes to its headers, so each of these groups is compiled as one.
foreach(group IN ITEMS core matmul matmul_kernels operators operator_kernels tensors)
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()
get_property(targets DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
set_target_properties(${targets} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

if(NOT SKBUILD)  # a wheel holds the Python module alone
  set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/tilekit)
  configure_file(../cmake/tilekitConfig.cmake.in tilekitConfig.cmake @ONLY)
  install(TARGETS tilekit_cpu EXPORT tilekit_cpu)
  install(DIRECTORY include/ TYPE INCLUDE)
  install(EXPORT tilekit_cpu NAMESPACE tilekit:: FILE tilekitTargets.cmake DESTINATION ${package_directory})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tilekitConfig.cmake DESTINATION ${package_directory})
endif()

if(TILEKIT_TESTS)
  add_subdirectory(tests)
endif()
