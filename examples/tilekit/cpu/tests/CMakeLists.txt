add_executable(tilekit_cpu_tests
  main.cpp)
target_link_libraries(tilekit_cpu_tests PRIVATE tilekit::cpu GTest::gtest rapidcheck)
target_precompile_headers(tilekit_cpu_tests PRIVATE <gtest/gtest.h> <rapidcheck.h>)
target_compile_options(tilekit_cpu_tests PRIVATE -O0)  # compiling the tests takes longer than running them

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
