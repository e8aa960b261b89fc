# What the client library needs.
find_package(Threads REQUIRED)
find_package(Protobuf MODULE REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(OpenCL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
# Its headers alone.
find_package(Boost REQUIRED)
if(NOT SHORTLIST_PROGRAMS)
  return()
endif()

find_package(CLI11 CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(OpenMP REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(EXPAT REQUIRED)
find_package(ZLIB REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

# Debian's CMake packages for these are fatal errors unless more is installed: XGBoost's program,
# and what prometheus-cpp's push library needs.
find_library(XGBOOST_LIBRARY xgboost REQUIRED)
find_library(PROMETHEUS_CORE_LIBRARY prometheus-cpp-core REQUIRED)
find_library(PROMETHEUS_PULL_LIBRARY prometheus-cpp-pull REQUIRED)
