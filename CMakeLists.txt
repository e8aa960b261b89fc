cmake_minimum_required(VERSION 3.25)
project(Shortlist VERSION 0.1.0 LANGUAGES C CXX)

option(SHORTLIST_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Generate.cmake)

add_subdirectory(proto)
add_subdirectory(kernels)
add_subdirectory(model)
add_subdirectory(datasets)
add_subdirectory(server)
add_subdirectory(client)

if(SHORTLIST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
