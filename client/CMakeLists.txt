# The daemon's calls, for the library and the CLI. It needs no OpenCL.
shortlist_library(shortlist_connection transport)
target_include_directories(shortlist_connection PUBLIC include)
target_link_libraries(shortlist_connection
  PUBLIC shortlist_kernels
  PRIVATE shortlist_service)

if(SHORTLIST_PROGRAMS)
  add_subdirectory(python)
endif()

# The library with its insides, for the project's own tests.
file(GLOB parts CONFIGURE_DEPENDS core/*.cpp opencl/*.cpp cuda/*.cpp c/*.cpp)
add_library(shortlist_client_parts OBJECT ${parts})
target_link_libraries(shortlist_client_parts
  PUBLIC shortlist_connection shortlist_cuda shortlist_device Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE shortlist_settings)

# What an app links. It shows the public API and nothing else.
add_library(shortlist_client SHARED)
add_library(Shortlist::client ALIAS shortlist_client)
set_target_properties(shortlist_client PROPERTIES
  OUTPUT_NAME shortlist
  EXPORT_NAME client
  SOVERSION 0
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(shortlist_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(shortlist_client INTERFACE cxx_std_17)
target_link_options(shortlist_client PRIVATE
  # It needs no OpenCL library: see opencl/entry_points.cpp. Drivers keep callbacks into it.
  LINKER:--as-needed LINKER:-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# An installed one hands on OpenCL where the app's machine has it: see ShortlistConfig.cmake.
target_link_libraries(shortlist_client
  INTERFACE $<BUILD_INTERFACE:OpenCL::OpenCL>
  PRIVATE shortlist_client_parts)
