foreach(file gemm.cpp reduce.c smooth.cpp)
  cmake_path(GET file STEM example)
  add_executable(example_${example} ${file})
  target_link_libraries(example_${example} PRIVATE shortlist_settings Shortlist::client)
endforeach()

# Only where there is an nvcc.
find_program(NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
if(NVCC)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/example_smooth_cuda)
  add_custom_command(OUTPUT ${program}
    COMMAND ${NVCC} -std=c++17 -DSHORTLIST_NO_OPENCL -I${PROJECT_SOURCE_DIR}/client/include
      ${CMAKE_CURRENT_SOURCE_DIR}/smooth_cuda.cu -o ${program}
      -L$<TARGET_FILE_DIR:shortlist_client> -lshortlist
      -Xlinker -rpath=$<TARGET_FILE_DIR:shortlist_client>
    DEPENDS smooth_cuda.cu shortlist_client
    VERBATIM)
  add_custom_target(cuda_example ALL DEPENDS ${program})
endif()
