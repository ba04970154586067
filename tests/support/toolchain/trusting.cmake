# Spares each configure run the test programs with which CMake tries its compilers.
set(CMAKE_C_COMPILER_FORCED ON)
set(CMAKE_HIP_COMPILER_FORCED ON)
