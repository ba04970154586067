if(NOT TILEKIT_CPU)
  message(FATAL_ERROR "TILEKIT_PYTHON needs TILEKIT_CPU")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

function(tilekit_add_module name library)
  nanobind_add_module(${name} NB_SUPPRESS_WARNINGS NB_DOMAIN tilekit ${ARGN})
  target_link_libraries(${name} PRIVATE ${library})
  target_link_options(${name} PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>")
  install(TARGETS ${name} DESTINATION tilekit COMPONENT python)
endfunction()

tilekit_add_module(_cpu "tilekit::cpu;Python::NumPy" NOMINSIZE src/arrays.cpp src/cpu_module.cpp)

# A module of its own, so that the CPU operators still load where the GPU's runtime is missing.
if(TARGET tilekit::gpu)
  tilekit_add_module(_gpu tilekit::gpu src/gpu_module.cpp)
endif()

# As one file, nanobind's own library builds several times as fast. Its warnings are not ours to mend.
set_target_properties(nanobind-static _cpu PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(nanobind-static PRIVATE -w -O1)
target_compile_options(_cpu PRIVATE -O2)
