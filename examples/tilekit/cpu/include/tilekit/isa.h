// Which instruction set the operators use.
#pragma once

#include <string_view>
#include <vector>

namespace tilekit {

// Each one includes those before it. The last two change only the int8 and the bf16 matmul.
enum class Isa { portable, avx2, avx512, avx512_vnni, avx512_bf16 };

std::string_view name_of(Isa isa);

// Throws std::invalid_argument for an unknown name.
Isa isa_named(std::string_view name);

// Those that this build, this CPU and its operating system can all run, in the order above.
std::vector<Isa> supported_isas();

// The fastest supported one, unless set_isa or the variable TILEKIT_ISA names another.
Isa active_isa();

// Holds for the whole process. Throws std::invalid_argument if `isa` is not supported.
void set_isa(Isa isa);

}  // namespace tilekit
