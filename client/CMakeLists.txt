# The daemon's calls, for the library and the CLI. It needs no OpenCL.
add_library(shortlist_connection STATIC connection.cpp)
target_include_directories(shortlist_connection PUBLIC include)
target_link_libraries(shortlist_connection
  PUBLIC shortlist_kernels
  PRIVATE shortlist_settings shortlist_service)

add_subdirectory(cli)
