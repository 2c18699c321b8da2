// The addon exports one backend for each target that this CPU can run, fastest first.

#include "binding/jpeg.h"
#include "binding/kernels.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace hyperfeatures::binding {
namespace {

Napi::Object MakeBackend(Napi::Env env, Target target) {
  const Backend backend{Napi::Object::New(env), target};
  backend.object.Set("name", "native");
  backend.object.Set("simd", TargetName(target));
  DefineImageKernels(backend);
  DefineKeypointKernels(backend);
  DefineCodingKernels(backend);
  DefineLinearKernels(backend);
  DefineCloudKernels(backend);
  DefineNetworkKernels(backend);
  return backend.object;
}

// glibc keeps freed blocks of up to 32 MB in the arena of each thread that ever allocated one.
void TrimMemory(const Napi::CallbackInfo&) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

Napi::Object Initialise(Napi::Env env, Napi::Object exports) {
  Napi::Array backends = Napi::Array::New(env);
  for (const Target target : SupportedTargets()) {
    backends[backends.Length()] = MakeBackend(env, target);
  }
  exports["backends"] = backends;
  exports["trimMemory"] = Napi::Function::New(env, TrimMemory);
  exports["openJpegDecoder"] = Napi::Function::New(env, OpenJpegDecoder);
  return exports;
}

}  // namespace

NODE_API_MODULE(hyperfeatures, Initialise)

}  // namespace hyperfeatures::binding
