# A test double for NVIDIA's driver. Programs with no sanitizer load it too.
file(GLOB sources CONFIGURE_DEPENDS cuda_driver/*.cpp)
add_library(cuda_stand_in SHARED ${sources})
target_compile_options(cuda_stand_in PRIVATE -O2 -fno-sanitize=all)
target_link_options(cuda_stand_in PRIVATE -fno-sanitize=all)
target_link_libraries(cuda_stand_in PRIVATE shortlist_settings)
set_target_properties(cuda_stand_in PROPERTIES
  OUTPUT_NAME cuda
  SOVERSION 1
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/cuda_driver)
# It stands in for NVML too.
add_custom_command(TARGET cuda_stand_in POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 $<TARGET_FILE_DIR:cuda_stand_in>/libnvidia-ml.so.1)

# An OpenCL driver that imitates others, and their faults.
add_library(opencl_icd MODULE opencl_icd.cpp)
target_compile_options(opencl_icd PRIVATE -fno-sanitize=all)
target_link_options(opencl_icd PRIVATE -fno-sanitize=all)
target_link_libraries(opencl_icd PRIVATE shortlist_settings)
set_target_properties(opencl_icd PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
