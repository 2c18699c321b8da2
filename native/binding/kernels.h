// Each file of the binding defines one family of a backend's functions. The calls are documented in
// lib/backend/backend.ts.

#ifndef HYPERFEATURES_BINDING_KERNELS_H_
#define HYPERFEATURES_BINDING_KERNELS_H_

#include "binding/arguments.h"
#include "simd/target.h"

namespace hyperfeatures::binding {

using Call = const Napi::CallbackInfo&;

// The JavaScript object that holds the kernels of one target.
struct Backend {
  Napi::Object object;
  Target target;

  template <typename Result>
  void Define(const char* name, Result (*kernel)(Target, Call)) const {
    const auto bound = [kernel, chosen = target](Call call) { return kernel(chosen, call); };
    object.Set(name, Napi::Function::New(object.Env(), bound, name));
  }
};

void DefineImageKernels(const Backend& backend);
void DefineKeypointKernels(const Backend& backend);
void DefineCodingKernels(const Backend& backend);
void DefineLinearKernels(const Backend& backend);
void DefineCloudKernels(const Backend& backend);
void DefineNetworkKernels(const Backend& backend);

}  // namespace hyperfeatures::binding

#endif  // HYPERFEATURES_BINDING_KERNELS_H_
