#pragma once

#include <cstdint>
#include <vector>

#include "kernels/analysis/parser/preprocess.h"
#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

// For each parameter of a kernel, the largest alignment, in bytes, of the types that it is used to
// point at. A pointer that cannot be followed counts against every parameter, or in CUDA makes
// those 0 that it would count against. It is 0 too for one whose
// address becomes a number, since the kernel may then see to the alignment itself. Every branch
// counts, unless constants rule it out. Throws AnalysisError.
std::vector<uint32_t> pointer_alignments(const Program& program, const Function& kernel,
                                         const Macros& macros);

}  // namespace shortlist::kernels::analysis
