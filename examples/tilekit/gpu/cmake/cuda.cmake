# Enables CUDA, from a full toolkit or from NVIDIA's wheels, and defines the target tilekit_gpu_runtime.

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  # The wheels put nvcc inside the active Python's packages, which is not on PATH.
  execute_process(COMMAND python3 -c "import sysconfig; print(sysconfig.get_path('purelib'))"
                  OUTPUT_VARIABLE python_packages OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_program(CMAKE_CUDA_COMPILER nvcc
               PATHS "$ENV{CUDA_PATH}/bin" /usr/local/cuda/bin "${python_packages}/nvidia/cu13/bin" REQUIRED)
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "CUDA architectures: 80 or newer")
endif()
enable_language(CUDA)

if(CMAKE_VERSION VERSION_LESS 3.25.2)  # it does not know nvcc's flag yet
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
endif()
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_EXTENSIONS OFF)

# The shared runtime, which `drywarp run` can stand in for. CMake would ask for libcudart.so, which the wheels lack.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
string(REGEX MATCH "^[0-9]+" cuda_major "${CMAKE_CUDA_COMPILER_VERSION}")
find_library(TILEKIT_GPU_RUNTIME NAMES cudart libcudart.so.${cuda_major} NAMES_PER_DIR
             HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
add_library(tilekit_gpu_runtime INTERFACE IMPORTED)
target_include_directories(tilekit_gpu_runtime INTERFACE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(tilekit_gpu_runtime INTERFACE "${TILEKIT_GPU_RUNTIME}")
