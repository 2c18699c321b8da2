// The instruction sets that the kernels are compiled for. The core holds no global choice: every
// kernel takes its Target as an argument, so one process can run and compare them all.

#ifndef HYPERFEATURES_SIMD_TARGET_H_
#define HYPERFEATURES_SIMD_TARGET_H_

#include <vector>

namespace hyperfeatures {

// kBaseline is what every CPU of the architecture has: SSE2 on x64, NEON on arm64.
enum class Target { kAvx512Vnni, kAvx512, kAvx2, kBaseline };

// The targets that this CPU and operating system can run, fastest first.
std::vector<Target> SupportedTargets();

const char* TargetName(Target target);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_SIMD_TARGET_H_
