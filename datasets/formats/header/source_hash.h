#pragma once

#include <cstdint>
#include <string>

namespace shortlist::datasets {

// Of a source whose #includes are written out. The header's shortlist_saved_hash() gets the same
// from the files, so it leaves out what writing them out changes: comments, layout, the guards that
// stand for `#pragma once`, #line, #error and the CUDA toolkit's #includes. It is 64-bit FNV-1a,
// which takes two lines of C.
uint64_t source_hash(std::string source);

}  // namespace shortlist::datasets
