#ifndef HYPERFEATURES_BINDING_JPEG_H_
#define HYPERFEATURES_BINDING_JPEG_H_

#include "binding/arguments.h"

namespace hyperfeatures::binding {

// From the path of a library to a function that decodes with it. See lib/backend/load.ts.
Napi::Value OpenJpegDecoder(const Napi::CallbackInfo& call);

}  // namespace hyperfeatures::binding

#endif  // HYPERFEATURES_BINDING_JPEG_H_
