# What a kernel's source shows. Apps do not link this.
shortlist_library(shortlist_analysis .)
target_link_libraries(shortlist_analysis PUBLIC shortlist_kernels)
