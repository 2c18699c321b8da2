# Under cmake-js (`npm run build:cmake`) this builds the addon. Under plain CMake it builds the
# core and its tests, which need no Node header.
cmake_minimum_required(VERSION 3.20)
project(hyperfeatures CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

foreach(list core binding includes defines)
  execute_process(
    COMMAND node native/build-inputs.cjs ${list}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    OUTPUT_VARIABLE lines
    OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" ${list} "${lines}")
endforeach()

if(MSVC)
  add_compile_options(/utf-8)
else()
  add_compile_options(-fno-math-errno -Wall -Wextra -Wshadow -Wconversion)
endif()

# Other people's headers are system headers, so that their warnings are not ours.
list(POP_FRONT includes own_headers)
include_directories(${own_headers})
include_directories(SYSTEM ${includes} ${CMAKE_JS_INC})

add_library(core STATIC ${core})

if(CMAKE_JS_VERSION)
  add_library(hyperfeatures SHARED ${binding} ${CMAKE_JS_SRC})
  set_target_properties(hyperfeatures PROPERTIES PREFIX "" SUFFIX ".node")
  target_compile_definitions(hyperfeatures PRIVATE ${defines})
  target_link_libraries(hyperfeatures PRIVATE core ${CMAKE_JS_LIB})
  if(MSVC AND CMAKE_JS_NODELIB_DEF AND CMAKE_JS_NODELIB_TARGET)
    execute_process(COMMAND ${CMAKE_AR} /def:${CMAKE_JS_NODELIB_DEF}
                            /out:${CMAKE_JS_NODELIB_TARGET} ${CMAKE_STATIC_LINKER_FLAGS})
  endif()
else()
  add_subdirectory(native/test)
endif()
