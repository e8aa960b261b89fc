#include "kernels/analysis/parser/parse_cache.h"

#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/analysis/parser/parser.h"

namespace shortlist::kernels::analysis {
namespace {

// About 60 MB.
constexpr size_t kMaxCachedNodes = 300'000;
constexpr size_t kMaxSources = 16;
constexpr size_t kNodesPerEntry = 10;
// After this many, a source is refused at once whatever its macros.
constexpr int kMaxExhaustions = 3;

}  // namespace

std::shared_ptr<const Program> ParseCache::parse(const std::string& source, const Macros& macros) {
  const Outcome outcome = find_or_parse(source, macros);
  if (!outcome.program) throw AnalysisError(outcome.failure);
  return outcome.program;
}

ParseCache::Outcome ParseCache::find_or_parse(const std::string& text, const Macros& macros) {
  // It is held while parsing too, since only one thread can preprocess at a time anyway.
  const std::scoped_lock lock(mutex_);
  if (sources_.size() >= kMaxSources && !sources_.contains(text)) {
    sources_.clear();
    cached_nodes_ = 0;
  }
  Source& source = sources_[text];
  while (true) {
    const auto stays_symbol = [&](const std::string& name, const std::string& value) {
      return !source.needed.contains(name) && parse_number(value).has_value();
    };
    std::string key;
    for (const auto& [name, value] : macros) {
      key += name;
      if (!stays_symbol(name, value)) key.append("=").append(value);
      key += '\n';
    }
    if (const auto found = source.outcomes.find(key); found != source.outcomes.end()) {
      return found->second;
    }
    if (source.exhaustions >= kMaxExhaustions) return {nullptr, source.exhaustion};

    Macros all = predefined_;
    for (const auto& [name, value] : macros) {
      all[name] = stays_symbol(name, value) ? std::string(kSymbolPrefix) + name : value;
    }
    Preprocessed preprocessed = preprocess(text, all);
    const size_t needed_before = source.needed.size();
    source.needed.merge(preprocessed.needed_symbols);
    if (preprocessed.exhausted) {
      ++source.exhaustions;
      source.exhaustion = preprocessed.failure;
    }
    if (source.needed.size() > needed_before) continue;

    Outcome outcome{nullptr, preprocessed.failure};
    try {
      if (outcome.failure.empty()) outcome.program = Parser::parse(preprocessed.tokens);
    } catch (const AnalysisError& refusal) {
      outcome.failure = refusal.what();
    }
    if (cached_nodes_ > kMaxCachedNodes) {
      for (auto& entry : sources_) entry.second.outcomes.clear();
      cached_nodes_ = 0;
    }
    cached_nodes_ += kNodesPerEntry + (outcome.program ? outcome.program->nodes.size() : 0);
    return source.outcomes[key] = outcome;
  }
}

}  // namespace shortlist::kernels::analysis
