# Fails if OBJECTS, compiled for ISA, offer the linker a function from outside the namespace of that ISA.
# The linker keeps one copy of an inline function, so such a one could end up on a CPU that cannot run it.

execute_process(COMMAND ${NM} --defined-only --extern-only ${OBJECTS}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [TW] [^\n]+" functions "${symbols}")
if(NOT functions)
  message(FATAL_ERROR "${NM} found no function in ${OBJECTS}")
endif()

string(LENGTH ${ISA} length)
list(FILTER functions EXCLUDE REGEX "${length}${ISA}|__clang_call_terminate")
if(functions)
  list(JOIN functions "\n" lines)
  message(FATAL_ERROR "Compiled for ${ISA}, but shared with the other paths:\n${lines}")
endif()
