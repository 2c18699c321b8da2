{
  "targets": [
    {
      "target_name": "hyperfeatures",
      "sources": ["<!@(node native/build-inputs.cjs core binding)"],
      "include_dirs": ["<!@(node native/build-inputs.cjs includes)"],
      "defines": ["<!@(node native/build-inputs.cjs defines)"],
      "cflags!": ["-fno-exceptions", "-fno-omit-frame-pointer"],
      "cflags_cc!": ["-fno-exceptions"],
      "cflags_cc": ["-O3", "-fvisibility=hidden", "-fno-math-errno"],
      "xcode_settings": {
        "GCC_ENABLE_CPP_EXCEPTIONS": "YES",
        "GCC_SYMBOLS_PRIVATE_EXTERN": "YES",
        "MACOSX_DEPLOYMENT_TARGET": "11.0"
      },
      "msvs_settings": {
        "VCCLCompilerTool": {"ExceptionHandling": 1, "AdditionalOptions": ["/utf-8"]}
      }
    }
  ]
}
