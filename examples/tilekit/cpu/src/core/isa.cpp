#include "tilekit/isa.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <string>

#include "core/checks.h"

namespace tilekit {
namespace {

constexpr std::array<std::string_view, 5> kNames = {"portable", "avx2", "avx512", "avx512_vnni",
                                                    "avx512_bf16"};

Isa widest_isa() {
#if TILEKIT_SIMDE
  return Isa::avx512_bf16;
#elif TILEKIT_X86_PATHS
  // These ask XGETBV as well as CPUID, so they say no where the system does not save the registers.
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::portable;
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl")) {
    return Isa::avx2;
  }
  if (!__builtin_cpu_supports("avx512vnni")) return Isa::avx512;
  return __builtin_cpu_supports("avx512bf16") ? Isa::avx512_bf16 : Isa::avx512_vnni;
#else
  return Isa::portable;
#endif
}

Isa fastest_isa() {
#if TILEKIT_X86_PATHS && !TILEKIT_SIMDE
  // Intel's bf16 dot product does no more in a cycle than the two FMAs that it stands for.
  if (widest_isa() == Isa::avx512_bf16 && __builtin_cpu_is("intel")) return Isa::avx512_vnni;
#endif
  return widest_isa();
}

std::string names_up_to(Isa last) {
  std::string names(kNames[0]);
  for (int isa = 1; isa <= static_cast<int>(last); ++isa) names.append(", ").append(kNames[isa]);
  return names;
}

Isa checked(Isa isa) {
  if (isa > widest_isa() || isa < Isa::portable) {
    fail("tilekit", name_of(isa), " cannot run here; what can is ", names_up_to(widest_isa()));
  }
  return isa;
}

Isa initial_isa() {
  const char* name = std::getenv("TILEKIT_ISA");
  return name && *name ? checked(isa_named(name)) : fastest_isa();
}

std::atomic<Isa>& chosen_isa() {
  static std::atomic<Isa> isa = initial_isa();
  return isa;
}

}  // namespace

std::string_view name_of(Isa isa) {
  const auto index = static_cast<std::size_t>(isa);
  return index < kNames.size() ? kNames[index] : "unknown";
}

Isa isa_named(std::string_view name) {
  for (std::size_t isa = 0; isa < kNames.size(); ++isa) {
    if (kNames[isa] == name) return static_cast<Isa>(isa);
  }
  fail("tilekit", "no instruction set is named \"", name, "\"; TILEKIT_ISA and set_isa take ",
       names_up_to(Isa::avx512_bf16));
}

std::vector<Isa> supported_isas() {
  std::vector<Isa> isas;
  for (int isa = 0; isa <= static_cast<int>(widest_isa()); ++isa) isas.push_back(static_cast<Isa>(isa));
  return isas;
}

Isa active_isa() { return chosen_isa().load(std::memory_order_relaxed); }

void set_isa(Isa isa) { chosen_isa().store(checked(isa), std::memory_order_relaxed); }

}  // namespace tilekit
