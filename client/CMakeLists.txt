# The daemon's calls, for the library and the CLI. It needs no OpenCL.
add_library(shortlist_connection STATIC connection.cpp)
target_include_directories(shortlist_connection PUBLIC include)
target_link_libraries(shortlist_connection
  PUBLIC shortlist_kernels
  PRIVATE shortlist_settings shortlist_service)

# What an app links.
add_library(shortlist_client STATIC client.cpp kernel.cpp launcher.cpp opencl.cpp plan.cpp spec.cpp)
add_library(Shortlist::client ALIAS shortlist_client)
target_include_directories(shortlist_client PUBLIC include)
target_compile_features(shortlist_client INTERFACE cxx_std_17)
target_link_libraries(shortlist_client
  PUBLIC OpenCL::OpenCL
  PRIVATE shortlist_settings shortlist_connection)
