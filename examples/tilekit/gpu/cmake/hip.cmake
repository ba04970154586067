# Enables HIP, and defines the target tilekit_gpu_runtime. It uses ROCm if there is one. Otherwise a plain clang
# and a distribution's libamdhip64 will do, with gpu/toolchain in place of ROCm's device headers and libraries.

find_program(TILEKIT_ROCM_CLANG clang++ PATHS "$ENV{ROCM_PATH}" /opt/rocm PATH_SUFFIXES llvm/bin NO_DEFAULT_PATH)
if(TILEKIT_ROCM_CLANG OR CMAKE_HIP_COMPILER OR DEFINED ENV{HIPCXX})
  set(has_rocm ON)
else()
  set(has_rocm OFF)
endif()
option(TILEKIT_ROCM "Compile kernels with ROCm's own headers and device libraries" ${has_rocm})

if(NOT TILEKIT_ROCM)
  cmake_path(SET toolchain NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../toolchain")
  if(NOT DEFINED ENV{HIPCXX})
    find_program(CMAKE_HIP_COMPILER NAMES clang++-22 clang++-21 clang++-20 clang++ REQUIRED)
  endif()
  set(CMAKE_HIP_COMPILER_ROCM_ROOT "${toolchain}/rocm")
  # CMake's own probes need these too.
  string(APPEND CMAKE_HIP_FLAGS_INIT " -I\"${toolchain}/include\""
         " --start-no-unused-arguments -nogpuinc -nogpulib --end-no-unused-arguments")
elseif(TILEKIT_ROCM_CLANG AND NOT CMAKE_HIP_COMPILER AND NOT DEFINED ENV{HIPCXX})
  set(CMAKE_HIP_COMPILER "${TILEKIT_ROCM_CLANG}" CACHE FILEPATH "The HIP compiler")
endif()
set(CMAKE_HIP_ARCHITECTURES gfx942 CACHE STRING "HIP architectures: gfx942, gfx950 or both")
enable_language(HIP)
set(CMAKE_HIP_STANDARD 20)
set(CMAKE_HIP_EXTENSIONS OFF)

find_path(TILEKIT_HIP_INCLUDE hip/hip_runtime_api.h HINTS "${CMAKE_HIP_COMPILER_ROCM_ROOT}/include" REQUIRED)
find_library(TILEKIT_GPU_RUNTIME amdhip64 HINTS "${CMAKE_HIP_COMPILER_ROCM_ROOT}/lib" REQUIRED)
add_library(tilekit_gpu_runtime INTERFACE IMPORTED)
target_include_directories(tilekit_gpu_runtime INTERFACE "${TILEKIT_HIP_INCLUDE}")
target_compile_definitions(tilekit_gpu_runtime INTERFACE __HIP_PLATFORM_AMD__)
target_link_libraries(tilekit_gpu_runtime INTERFACE "${TILEKIT_GPU_RUNTIME}")

# Assembles `source` for each architecture, with the flags that follow, and bundles the code objects.
function(tilekit_assemble bundle source)
  execute_process(COMMAND "${CMAKE_HIP_COMPILER}" -print-prog-name=clang-offload-bundler
                  OUTPUT_VARIABLE bundler OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(targets host-x86_64-unknown-linux-gnu-)
  set(inputs --input=/dev/null)
  foreach(arch IN LISTS CMAKE_HIP_ARCHITECTURES)
    string(APPEND targets ",hipv4-amdgcn-amd-amdhsa--${arch}")
    list(APPEND inputs "--input=${bundle}.${arch}")
    list(APPEND commands COMMAND "${CMAKE_HIP_COMPILER}" --target=amdgcn-amd-amdhsa -mcpu=${arch}
         -mcode-object-version=5 -g ${ARGN} "${source}" -o "${bundle}.${arch}")
  endforeach()
  add_custom_command(OUTPUT "${bundle}" DEPENDS "${source}" ${commands}
                     COMMAND "${bundler}" --type=o --bundle-align=4096 --targets=${targets} ${inputs}
                             "--output=${bundle}" VERBATIM)
endfunction()
