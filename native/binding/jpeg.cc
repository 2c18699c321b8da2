// Calls libjpeg-turbo's TurboJPEG interface, in a library that is opened at run time. So the addon
// builds without it.

#include "binding/jpeg.h"

#ifndef _WIN32
#include <dlfcn.h>
#endif

namespace hyperfeatures::binding {
namespace {

// From turbojpeg.h: two pixel formats, and a flag.
constexpr int kRgb = 0;
constexpr int kGrey = 6;
constexpr int kFastDct = 2048;

struct TurboJpeg {
  void* (*start)();
  int (*decompress)(void* handle, const uint8_t* file, unsigned long bytes, uint8_t* pixels,
                    int width, int pitch, int height, int format, int flags);
  int (*destroy)(void* handle);
};

// The library stays open for the life of the process.
template <typename Function>
bool Find([[maybe_unused]] const std::string& path, [[maybe_unused]] const char* name,
          Function& function) {
#ifdef _WIN32
  function = nullptr;  // The package's Windows build exports none of the interface.
#else
  void* library = dlopen(path.c_str(), RTLD_NOW);
  function = library ? reinterpret_cast<Function>(dlsym(library, name)) : nullptr;
#endif
  return function != nullptr;
}

// (file, { data, width, height, channels }). TurboJPEG writes no more than that size.
bool Decode(const TurboJpeg& turbo, const Napi::CallbackInfo& call) {
  const size_t bytes = Count(Field(call[0], "length"));
  const size_t width = Count(Field(call[1], "width"), 1);
  const size_t height = Count(Field(call[1], "height"), 1);
  const size_t channels = Count(Field(call[1], "channels"));
  Expect(call.Env(), channels == 1 || channels == 3, "one channel or three");
  Expect(call.Env(), width <= UINT16_MAX, "a JPEG's width");
  uint8_t* pixels = Elements<uint8_t>(Field(call[1], "data"), width * height * channels);
  const uint8_t* file = Elements<const uint8_t>(call[0], bytes);

  void* handle = turbo.start();
  if (!handle) return false;
  const int status =
      turbo.decompress(handle, file, static_cast<unsigned long>(bytes), pixels,
                       static_cast<int>(width), static_cast<int>(width * channels),
                       static_cast<int>(height), channels == 1 ? kGrey : kRgb, kFastDct);
  turbo.destroy(handle);
  return status == 0;
}

}  // namespace

Napi::Value OpenJpegDecoder(const Napi::CallbackInfo& call) {
  const std::string path = call[0].As<Napi::String>();
  TurboJpeg turbo{};
  if (!Find(path, "tjInitDecompress", turbo.start) ||
      !Find(path, "tjDecompress2", turbo.decompress) || !Find(path, "tjDestroy", turbo.destroy)) {
    return call.Env().Undefined();
  }
  return Napi::Function::New(call.Env(), [turbo](const Napi::CallbackInfo& decoding) {
    return Napi::Boolean::New(decoding.Env(), Decode(turbo, decoding));
  });
}

}  // namespace hyperfeatures::binding
