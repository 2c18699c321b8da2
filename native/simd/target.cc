#include "simd/target.h"

#include <cstdint>

#include "simd/dispatch.h"

#include "hwy/x86_cpuid.h"

namespace hyperfeatures {
namespace {

#if HWY_ARCH_X86_64

constexpr const char* kBaselineName = "sse2";

bool HasAll(uint64_t word, std::initializer_list<int> bits) {
  for (const int bit : bits) {
    if (((word >> bit) & 1) == 0) return false;
  }
  return true;
}

// XCR0: the register files that the operating system saves on a context switch.
uint64_t SavedRegisters() {
#if HWY_COMPILER_MSVC
  return _xgetbv(0);
#else
  uint32_t low = 0;
  uint32_t high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

std::vector<Target> WideTargets() {
  if (hwy::x86::MaxLevel() < 7) return {};
  uint32_t basic[4];
  uint32_t extended[4];
  hwy::x86::Cpuid(1, 0, basic);
  hwy::x86::Cpuid(7, 0, extended);

  const bool avx2 = HasAll(basic[2], {12, 27, 28, 29}) &&  // FMA, XGETBV, AVX, F16C
                    HasAll(extended[1], {3, 5, 8}) &&      // BMI1, AVX2, BMI2
                    HasAll(SavedRegisters(), {1, 2});      // XMM, YMM
  if (!avx2) return {};

  const bool avx512 = HasAll(extended[1], {16, 17, 28, 30, 31}) &&  // F, DQ, CD, BW, VL
                      HasAll(SavedRegisters(), {5, 6, 7});          // masks, ZMM
  if (!avx512) return {Target::kAvx2};

  // VNNI, and what came with it in Ice Lake and Zen 4: VBMI, VBMI2, GFNI, VAES, VPCLMULQDQ, BITALG
  // and VPOPCNTDQ.
  const bool vnni = HasAll(extended[2], {11, 1, 6, 8, 9, 10, 12, 14});
  if (!vnni) return {Target::kAvx512, Target::kAvx2};
  return {Target::kAvx512Vnni, Target::kAvx512, Target::kAvx2};
}

#else

constexpr const char* kBaselineName = HWY_ARCH_ARM_A64 ? "neon" : "portable";

std::vector<Target> WideTargets() { return {}; }

#endif

}  // namespace

std::vector<Target> SupportedTargets() {
  std::vector<Target> targets = WideTargets();
  targets.push_back(Target::kBaseline);
  return targets;
}

const char* TargetName(Target target) {
  if (target == Target::kAvx512Vnni) return "avx512vnni";
  if (target == Target::kAvx512) return "avx512";
  return target == Target::kAvx2 ? "avx2" : kBaselineName;
}

}  // namespace hyperfeatures
