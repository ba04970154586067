# The tests are plain C++, and the same for every backend. Without a GPU, run them under `drywarp run`.
add_executable(tilekit_gpu_tests arguments_test.cpp elementwise_test.cpp gemm_test.cpp reduce_test.cpp)
target_link_libraries(tilekit_gpu_tests PRIVATE tilekit::gpu GTest::gtest_main rapidcheck)
target_compile_options(tilekit_gpu_tests PRIVATE -O0)  # compiling them takes longer than running them
set_target_properties(tilekit_gpu_tests PROPERTIES UNITY_BUILD ON)

add_test(NAME gpu COMMAND tilekit_gpu_tests)
set_tests_properties(gpu PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=8")
