#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "kernels/analysis/parser/preprocess.h"
#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

// Parses a source once for each setting of the macros that its preprocessing depends on. The other
// numeric macros stay symbols of the program. It is safe to share among threads.
class ParseCache {
 public:
  explicit ParseCache(Macros predefined) : predefined_(std::move(predefined)) {}

  // Throws AnalysisError.
  std::shared_ptr<const Program> parse(const std::string& source, const Macros& macros);

 private:
  struct Outcome {
    std::shared_ptr<const Program> program;
    std::string failure;
  };
  struct Source {
    // The macros whose values the preprocessor has been seen to need.
    std::set<std::string> needed;
    std::map<std::string, Outcome> outcomes;
    // How often it took all the work that is allowed, and what was said then.
    int exhaustions = 0;
    std::string exhaustion;
  };

  Outcome find_or_parse(const std::string& text, const Macros& macros);

  const Macros predefined_;
  std::mutex mutex_;
  std::map<std::string, Source> sources_;
  size_t cached_nodes_ = 0;
};

}  // namespace shortlist::kernels::analysis
