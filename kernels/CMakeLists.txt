# Specs, expressions, spaces and the built-ins: what an app links.
shortlist_library(shortlist_kernels base expression spec space program)
target_link_libraries(shortlist_kernels
  PUBLIC shortlist_records fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto tomlplusplus::tomlplusplus)

set(library ${CMAKE_CURRENT_SOURCE_DIR}/library)
file(GLOB_RECURSE built_ins CONFIGURE_DEPENDS RELATIVE ${library} library/*.toml library/*.cl)
shortlist_embed(shortlist_kernels shortlist::kernels::library_files ${library} ${built_ins})

# Apart, so that the daemon and the command line load no OpenCL driver.
shortlist_library(shortlist_device device)
target_link_libraries(shortlist_device PUBLIC shortlist_records OpenCL::OpenCL PRIVATE fmt::fmt)

# CUDA's driver and compiler, which it loads at run time. It needs nothing of CUDA's to build.
shortlist_library(shortlist_cuda cuda)
target_link_libraries(shortlist_cuda PUBLIC shortlist_kernels PRIVATE ${CMAKE_DL_LIBS})
