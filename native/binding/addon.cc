// The addon exports one backend for each target that this CPU can run, fastest first.

#include "binding/kernels.h"

namespace hyperfeatures::binding {
namespace {

Napi::Object MakeBackend(Napi::Env env, Target target) {
  const Backend backend{Napi::Object::New(env), target};
  backend.object.Set("name", "native");
  backend.object.Set("simd", TargetName(target));
  DefineImageKernels(backend);
  DefineCodingKernels(backend);
  DefineLinearKernels(backend);
  DefineCloudKernels(backend);
  return backend.object;
}

Napi::Object Initialise(Napi::Env env, Napi::Object exports) {
  Napi::Array backends = Napi::Array::New(env);
  for (const Target target : SupportedTargets()) {
    backends[backends.Length()] = MakeBackend(env, target);
  }
  exports["backends"] = backends;
  return exports;
}

}  // namespace

NODE_API_MODULE(hyperfeatures, Initialise)

}  // namespace hyperfeatures::binding
