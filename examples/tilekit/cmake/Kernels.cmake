# Compiles a kernel's source once for each instruction set. See cpu/src/core/dispatch.h.

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" TILEKIT_TARGET_IS_X86)
if(TILEKIT_TARGET_IS_X86 OR TILEKIT_SIMDE)
  set(TILEKIT_X86_PATHS ON)
endif()
if(TILEKIT_SIMDE)
  find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h REQUIRED)
endif()

# What the library's own sources are compiled with.
add_library(tilekit_cpu_internal INTERFACE)
target_include_directories(tilekit_cpu_internal INTERFACE include src)
target_compile_definitions(tilekit_cpu_internal INTERFACE
  TILEKIT_X86_PATHS=$<BOOL:${TILEKIT_X86_PATHS}>
  TILEKIT_SIMDE=$<BOOL:${TILEKIT_SIMDE}>)

function(tilekit_add_isa isa vector_bytes)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FLAGS;DEFINITIONS")
  set(target tilekit_cpu_${isa})
  add_library(${target} OBJECT)
  target_link_libraries(${target} PRIVATE tilekit_cpu_internal)
  target_compile_definitions(${target} PRIVATE
    TILEKIT_ISA=${isa} TILEKIT_VECTOR_BYTES=${vector_bytes} ${arg_DEFINITIONS})
  if(TILEKIT_SIMDE)
    target_include_directories(${target} SYSTEM PRIVATE ${SIMDE_INCLUDE_DIR})
    target_compile_options(${target} PRIVATE -Og -Wno-psabi)  # more takes minutes to compile
  else()
    # Optimised in every build type. Otherwise helpers such as std::min are not inlined, and the linker may
    # keep their AVX copies for everyone. The test `kernels_share_no_code` watches for that.
    target_compile_options(${target} PRIVATE -O2 ${arg_FLAGS})
  endif()
  target_sources(tilekit_cpu PRIVATE $<TARGET_OBJECTS:${target}>)
  set_property(TARGET tilekit_cpu APPEND PROPERTY TILEKIT_ISAS ${isa})
endfunction()

tilekit_add_isa(portable 16)
if(TILEKIT_X86_PATHS)
  set(avx512 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  tilekit_add_isa(avx2 32 FLAGS -mavx2 -mfma)
  tilekit_add_isa(avx512 64 FLAGS ${avx512})
  tilekit_add_isa(avx512_vnni 64 FLAGS ${avx512} -mavx512vnni DEFINITIONS TILEKIT_HAS_VNNI)
  tilekit_add_isa(avx512_bf16 64 FLAGS ${avx512} -mavx512bf16 DEFINITIONS TILEKIT_HAS_BF16)
endif()

# tilekit_add_kernels(<source>... [ISAS <isa>...]), by default for portable, avx2 and avx512.
function(tilekit_add_kernels)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" ISAS)
  if(NOT arg_ISAS)
    set(arg_ISAS portable avx2 avx512)
  endif()
  foreach(isa IN LISTS arg_ISAS)
    if(TARGET tilekit_cpu_${isa})
      target_sources(tilekit_cpu_${isa} PRIVATE ${arg_UNPARSED_ARGUMENTS})
    endif()
  endforeach()
endfunction()
