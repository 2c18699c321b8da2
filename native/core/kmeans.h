// The kernels of k-means: assignment, and the distances that k-means++ seeding draws by.
// The update is the first moment of core/moments.h.

#ifndef HYPERFEATURES_CORE_KMEANS_H_
#define HYPERFEATURES_CORE_KMEANS_H_

#include "core/codebook.h"
#include "simd/target.h"

namespace hyperfeatures {

// Writes each row's best word. Ties go to the lowest index, and a row that is not finite gets -1.
void Nearest(Target target, const Codebook& codebook, const Rows& rows, int32_t* out);

// Writes the squared distance from each of a few centres to each row: [centres x rows].
void SquaredDistances(Target target, Matrix<const float> centres, const Rows& rows, float* out);

}  // namespace hyperfeatures

#endif  // HYPERFEATURES_CORE_KMEANS_H_
