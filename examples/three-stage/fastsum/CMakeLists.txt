cmake_minimum_required(VERSION 3.20)
project(fastsum C)

option(FASTSUM_COMPENSATED "Carry each rounding error into the next addition" OFF)
option(FASTSUM_TRACE "Say which algorithm runs, if FASTSUM_VERBOSE is set" OFF)

add_library(fastsum SHARED fastsum.c)
target_include_directories(fastsum INTERFACE $<INSTALL_INTERFACE:include>)
target_compile_definitions(fastsum PRIVATE
  COMPENSATED=$<BOOL:${FASTSUM_COMPENSATED}> TRACE=$<BOOL:${FASTSUM_TRACE}>)

install(TARGETS fastsum EXPORT fastsum LIBRARY DESTINATION lib)
install(FILES fastsum.h DESTINATION include)
install(EXPORT fastsum FILE fastsum-config.cmake DESTINATION lib/cmake/fastsum)

enable_testing()
add_executable(fastsum-test test.c)
target_link_libraries(fastsum-test fastsum)
add_test(NAME adds COMMAND fastsum-test)
