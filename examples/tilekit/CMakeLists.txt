cmake_minimum_required(VERSION 3.25)
project(tilekit VERSION 0.1.0 LANGUAGES CXX)

set(TILEKIT_GPU none CACHE STRING "The backend of the GPU kernels")
set_property(CACHE TILEKIT_GPU PROPERTY STRINGS none cuda hip)
option(TILEKIT_CPU "Build the CPU operators" ON)
option(TILEKIT_PYTHON "Build the Python module" OFF)
option(TILEKIT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX,HIP>:-Wall;-Wextra;-Wshadow>")

include(GNUInstallDirs)

if(TILEKIT_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
endif()

if(TILEKIT_CPU)
  add_subdirectory(cpu)
endif()
if(NOT TILEKIT_GPU STREQUAL none)
  include(gpu/cmake/${TILEKIT_GPU}.cmake)  # here, so that every folder can link the language that it enables
  add_subdirectory(gpu)
endif()
if(TILEKIT_PYTHON)
  add_subdirectory(python)
endif()
