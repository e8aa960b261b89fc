cmake_minimum_required(VERSION 3.25)
project(Shortlist VERSION 0.2.0 LANGUAGES C CXX
  DESCRIPTION "Tunes OpenCL and CUDA kernels by timing only the configs that a model shortlists")

include(CMakeDependentOption)
include(GNUInstallDirs)
option(SHORTLIST_PROGRAMS "Build the daemon and the command line, not the client library alone"
  ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(SHORTLIST_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL}
  SHORTLIST_PROGRAMS OFF)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Generate.cmake)

add_subdirectory(proto)
add_subdirectory(kernels)
add_subdirectory(client)

if(SHORTLIST_PROGRAMS)
  add_subdirectory(kernels/analysis)
  add_subdirectory(model)
  add_subdirectory(datasets)
  add_subdirectory(server)
  add_subdirectory(client/cli)
  add_subdirectory(client/examples)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()

if(SHORTLIST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
