# Specs, expressions, spaces and the built-ins: what an app links.
shortlist_library(shortlist_kernels . expression specs)
target_link_libraries(shortlist_kernels
  PUBLIC shortlist_records fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto tomlplusplus::tomlplusplus)

set(library ${CMAKE_CURRENT_SOURCE_DIR}/library)
file(GLOB_RECURSE built_ins CONFIGURE_DEPENDS RELATIVE ${library} library/*.toml library/*.cl)
shortlist_embed(shortlist_kernels shortlist::kernels::library_files ${library} ${built_ins})
