add_executable(tilekit_cpu_tests
  main.cpp
  matmul_arguments_test.cpp
  matmul_case.cpp
  matmul_test.cpp
  reorder_test.cpp
  runtime_test.cpp)
target_link_libraries(tilekit_cpu_tests PRIVATE tilekit::cpu GTest::gtest rapidcheck)
target_precompile_headers(tilekit_cpu_tests PRIVATE <gtest/gtest.h> <rapidcheck.h>)
target_compile_options(tilekit_cpu_tests PRIVATE -O0)  # compiling the tests takes longer than running them
target_compile_definitions(tilekit_cpu_tests PRIVATE TILEKIT_SIMDE=$<BOOL:${TILEKIT_SIMDE}>)
set_source_files_properties(matmul_case.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

set(operator_tests attention_test.cpp docs_test.cpp pooling_test.cpp rows_test.cpp tensor_test.cpp)
target_sources(tilekit_cpu_tests PRIVATE ${operator_tests})
set_source_files_properties(${operator_tests} PROPERTIES UNITY_GROUP operators)
set_target_properties(tilekit_cpu_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

# The manual as C++: its text becomes comments, and each example a block.
set(manual ${PROJECT_SOURCE_DIR}/docs/cpu.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} examples)
string(REPLACE "```cpp" "*/ { ++examples;" examples "${examples}")
string(REPLACE "```" "} /*" examples "${examples}")
file(CONFIGURE OUTPUT cpu_examples.inc CONTENT "/* @examples@ */\n" @ONLY)
target_include_directories(tilekit_cpu_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Every test runs on every path. One that cannot run here is reported as skipped.
get_target_property(isas tilekit_cpu TILEKIT_ISAS)
foreach(isa IN LISTS isas)
  add_test(NAME cpu.${isa} COMMAND tilekit_cpu_tests ${isa})
  set_tests_properties(cpu.${isa} PROPERTIES SKIP_RETURN_CODE 77)
  if(NOT isa STREQUAL portable AND NOT TILEKIT_SIMDE)
    add_test(NAME cpu.${isa}.kernels_share_no_code COMMAND ${CMAKE_COMMAND}
      -DNM=${CMAKE_NM} -DISA=${isa} "-DOBJECTS=$<TARGET_OBJECTS:tilekit_cpu_${isa}>"
      -P ${PROJECT_SOURCE_DIR}/cmake/CheckKernelSymbols.cmake)
  endif()
endforeach()

add_executable(tilekit_settings settings.cpp)
target_link_libraries(tilekit_settings PRIVATE tilekit::cpu)

function(expect_settings name output)
  add_test(NAME cpu.settings.${name} COMMAND ${CMAKE_COMMAND} -E env
    --unset=TILEKIT_ISA --unset=TILEKIT_NUM_THREADS ${ARGN} $<TARGET_FILE:tilekit_settings>)
  set_tests_properties(cpu.settings.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${output}")
endfunction()

expect_settings(variables "portable, threads: 5[.]" TILEKIT_ISA=portable TILEKIT_NUM_THREADS=5)
expect_settings(unknown_isa "no instruction set is named .neon." TILEKIT_ISA=neon)
expect_settings(bad_thread_count "TILEKIT_NUM_THREADS is .2x., not a number" TILEKIT_NUM_THREADS=2x)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  expect_settings(affinity "threads: 1[.]"
    sh -c [[taskset -c $(awk '/Cpus_allowed_list/ {print $2 + 0}' /proc/self/status) "$0"]])
endif()

find_package(Python3 QUIET)
if(Python3_FOUND)
  add_test(NAME cpu.speed_page_is_fresh COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/benchmarks/page.py --check)
endif()
