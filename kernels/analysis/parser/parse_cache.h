#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "kernels/analysis/parser/preprocess.h"
#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

// Makes a program of tokens. It adds to `needed_symbols` those whose values, in the macros, it
// used. Throws AnalysisError.
using ParseTokens = std::function<std::unique_ptr<Program>(Preprocessed&, const Macros&)>;

// Parses a source once for each setting of the macros that its preprocessing depends on. The other
// numeric macros stay symbols of the program. It is safe to share among threads.
class ParseCache {
 public:
  ParseCache(Macros predefined, ParseTokens parse_tokens)
      : predefined_(std::move(predefined)), parse_tokens_(std::move(parse_tokens)) {}

  // Throws AnalysisError.
  std::shared_ptr<const Program> parse(const std::string& source, const Macros& macros);
  // The macros that have been seen to need a parse for each of their values.
  std::set<std::string> switches(const std::string& source);

 private:
  struct Outcome {
    std::shared_ptr<const Program> program;
    std::string failure;
  };
  struct Source {
    explicit Source(std::string_view text) : lexed(text) {}

    const LexedSource lexed;
    // The macros whose values have been seen to be needed.
    std::set<std::string> needed;
    std::map<std::string, Outcome> outcomes;
    // How often it took all the work that is allowed, and what was said then.
    int exhaustions = 0;
    std::string exhaustion;
  };

  std::shared_ptr<Source> find_source(const std::string& text);
  Outcome find_or_parse(Source& source, const Macros& macros);
  void make_room();

  const Macros predefined_;
  const ParseTokens parse_tokens_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Source>> sources_;
  size_t cached_nodes_ = 0;
};

}  // namespace shortlist::kernels::analysis
