#include "kernels/analysis/parser/parse_cache.h"

#include <algorithm>

#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

// About 60 MB.
constexpr size_t kMaxCachedNodes = 300'000;
constexpr size_t kMaxSources = 16;
constexpr size_t kNodesPerEntry = 10;
// After this many, a source is refused at once whatever its macros.
constexpr int kMaxExhaustions = 3;

bool is_portable(const Preprocessed& preprocessed) {
  const auto may_be_drivers = [&](const std::string& name) {
    // An include guard is defined once it has been tested.
    return !preprocessed.fallbacks.contains(name) &&
           (name.starts_with('_') || name.starts_with("cl_") || name.starts_with("CL_") ||
            name.starts_with("FP_"));
  };
  return !preprocessed.dropped_pragma && std::ranges::none_of(preprocessed.tested, may_be_drivers);
}

}  // namespace

std::shared_ptr<const Program> ParseCache::parse(const std::string& source, const Macros& macros) {
  const Outcome outcome = find_or_parse(*find_source(source), macros);
  if (!outcome.program) throw AnalysisError(outcome.failure);
  return outcome.program;
}

std::shared_ptr<ParseCache::Source> ParseCache::find_source(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = sources_.find(text); found != sources_.end()) return found->second;
  if (sources_.size() >= kMaxSources) {
    sources_.clear();
    cached_nodes_ = 0;
  }
  return sources_.emplace(text, std::make_shared<Source>(text)).first->second;
}

std::set<std::string> ParseCache::switches(const std::string& source) {
  const std::scoped_lock lock(mutex_);
  const auto found = sources_.find(source);
  return found == sources_.end() ? std::set<std::string>() : found->second->needed;
}

void ParseCache::make_room() {
  if (cached_nodes_ <= kMaxCachedNodes) return;
  for (auto& entry : sources_) entry.second->outcomes.clear();
  cached_nodes_ = 0;
}

ParseCache::Outcome ParseCache::find_or_parse(Source& source, const Macros& macros) {
  while (true) {
    std::unique_lock lock(mutex_);
    std::vector<std::string> symbols;
    std::string key;
    for (const auto& [name, value] : macros) {
      key += name;
      if (!source.needed.contains(name) && parse_number(value)) {
        symbols.push_back(name);
      } else {
        key.append("=").append(value);
      }
      key += '\n';
    }
    if (const auto found = source.outcomes.find(key); found != source.outcomes.end())
      return found->second;
    if (source.exhaustions >= kMaxExhaustions) return {nullptr, source.exhaustion};
    lock.unlock();

    Macros all = macros;
    all.insert(predefined_.begin(), predefined_.end());
    for (const std::string& name : symbols) all[name] = std::string(kSymbolPrefix) + name;
    Preprocessed preprocessed = preprocess(source.lexed, all);
    const auto lacks_values = [&] {
      return std::ranges::any_of(symbols, [&](const std::string& name) {
        return preprocessed.needed_symbols.contains(name);
      });
    };
    Outcome outcome{nullptr, preprocessed.failure};
    try {
      if (outcome.failure.empty() && !lacks_values()) {
        std::unique_ptr<Program> program = parse_tokens_(preprocessed, macros);
        program->is_portable &= is_portable(preprocessed);
        outcome.program = std::move(program);
      }
    } catch (const AnalysisError& error) {
      outcome.failure = error.what();
    }

    lock.lock();
    source.needed.insert(preprocessed.needed_symbols.begin(), preprocessed.needed_symbols.end());
    if (preprocessed.exhausted) {
      ++source.exhaustions;
      source.exhaustion = preprocessed.failure;
    }
    if (lacks_values()) continue;
    make_room();
    cached_nodes_ += kNodesPerEntry + (outcome.program ? outcome.program->nodes.size() : 0);
    return source.outcomes[key] = outcome;
  }
}

}  // namespace shortlist::kernels::analysis
