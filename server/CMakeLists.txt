shortlist_proto(shortlist_worker_protocol ROOT ${PROJECT_SOURCE_DIR} FILES server/worker/worker.proto)
target_sources(shortlist_worker_protocol PRIVATE worker/channel.cpp)
target_link_libraries(shortlist_worker_protocol PUBLIC shortlist_records PRIVATE shortlist_settings)

# The only server code that calls a driver.
file(GLOB_RECURSE worker_sources CONFIGURE_DEPENDS worker/*.cpp)
list(FILTER worker_sources EXCLUDE REGEX "/worker/(main|channel)\\.cpp$")
add_library(shortlist_worker STATIC ${worker_sources})
shortlist_embed(shortlist_worker shortlist::worker::worker_files ${CMAKE_CURRENT_SOURCE_DIR}/worker
  profiling/buffers.cl opencl/compare.cl opencl/delay.cl opencl/dialect.cl opencl/probe.cl
  cuda/compare.cu cuda/delay.cu cuda/dialect.cu cuda/probe.cu)
target_link_libraries(shortlist_worker
  PUBLIC shortlist_cuda shortlist_device shortlist_kernels shortlist_worker_protocol
  PRIVATE shortlist_settings OpenCL::OpenCL OpenMP::OpenMP_CXX)
add_executable(shortlist-worker worker/main.cpp)
target_link_libraries(shortlist-worker PRIVATE shortlist_settings shortlist_worker OpenMP::OpenMP_CXX)

shortlist_library(shortlist_server base storage devices measure jobs rpc daemon)
target_link_libraries(shortlist_server
  PUBLIC shortlist_datasets shortlist_kernels shortlist_model shortlist_worker_protocol
  PRIVATE gRPC::grpc++_reflection shortlist_service spdlog::spdlog CLI11::CLI11
          nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus
          ${PROMETHEUS_PULL_LIBRARY} ${PROMETHEUS_CORE_LIBRARY})

add_executable(shortlistd daemon/main.cpp)
target_link_libraries(shortlistd PRIVATE shortlist_settings shortlist_server)
add_dependencies(shortlistd shortlist-worker)

# The daemon finds the shipped model and timings at ../share/shortlist from its own folder.
set(share ${PROJECT_BINARY_DIR}/share/shortlist)
file(MAKE_DIRECTORY ${share})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/model/shipped.model ${share}/shipped.model SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/datasets/timings ${share}/timings SYMBOLIC)
