set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# What every target of ours is compiled with.
add_library(shortlist_settings INTERFACE)
target_include_directories(shortlist_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(shortlist_settings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers
  # GCC 12 reports overlaps that are not there in std::string's operators.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
target_compile_definitions(shortlist_settings INTERFACE
  SHORTLIST_VERSION="${PROJECT_VERSION}"
  CL_TARGET_OPENCL_VERSION=120
  CL_HPP_TARGET_OPENCL_VERSION=120
  CL_HPP_MINIMUM_OPENCL_VERSION=120
  CL_HPP_ENABLE_EXCEPTIONS)
# Conversions of _Float16 are linked in, since libgcc_s has them only from GCC 12 on.
target_link_libraries(shortlist_settings INTERFACE $<$<CXX_COMPILER_ID:GNU>:gcc>)

# shortlist_library(NAME FOLDER...): a static library of the sources under the folders, less main.cpp.
function(shortlist_library name)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PRIVATE shortlist_settings)
endfunction()
