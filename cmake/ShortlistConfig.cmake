include(${CMAKE_CURRENT_LIST_DIR}/ShortlistTargets.cmake)
# An OpenCL app gets OpenCL through the target. A CUDA app can do without it.
find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  set_property(TARGET Shortlist::client PROPERTY INTERFACE_LINK_LIBRARIES OpenCL::OpenCL)
endif()
