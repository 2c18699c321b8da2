# The core's tests. `npm run test:core` builds and runs them in every configuration.
file(GLOB tests CONFIGURE_DEPENDS *.cc)
add_executable(core_test ${tests})
target_link_libraries(core_test PRIVATE core)
