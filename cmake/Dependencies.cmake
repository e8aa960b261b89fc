# What the client library needs.
find_package(Threads REQUIRED)
# Since version 22 only its own package knows all that it links. Debian's has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)
find_package(OpenCL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(fmt CONFIG REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12.2)
  # Without it, fmt/core.h no longer has fmt::format.
  target_compile_definitions(shortlist_settings INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(nlohmann_json CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
# Its headers alone, which come without a CMake package.
find_path(BOOST_INCLUDE_DIR boost/version.hpp REQUIRED)
target_include_directories(shortlist_settings SYSTEM INTERFACE ${BOOST_INCLUDE_DIR})
if(NOT SHORTLIST_PROGRAMS)
  return()
endif()

find_package(CLI11 CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(OpenMP REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)
if(NOT TARGET SQLite3::SQLite3)
  # Its name in current CMake.
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()
find_package(EXPAT REQUIRED)
find_package(ZLIB REQUIRED)
find_package(spdlog CONFIG REQUIRED)

# Debian's CMake packages for these are fatal errors unless more is installed: XGBoost's program,
# and what prometheus-cpp's push library needs.
find_library(XGBOOST_LIBRARY xgboost REQUIRED)
find_library(PROMETHEUS_CORE_LIBRARY prometheus-cpp-core REQUIRED)
find_library(PROMETHEUS_PULL_LIBRARY prometheus-cpp-pull REQUIRED)
