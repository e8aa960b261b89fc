#include "kernels/spec/include_guards.h"

#include <algorithm>
#include <cctype>

namespace shortlist::kernels {

std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  for (const char letter : text) {
    const bool was_in_word = in_word;
    in_word = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
    if (in_word && !was_in_word) words.emplace_back();
    if (in_word) words.back() += letter;
  }
  return words;
}

std::string IncludeGuards::unique_condition() { return std::to_string(++unique_conditions_); }

void IncludeGuards::see(std::string_view directive, std::string_view rest) {
  const std::vector<std::string> words = words_in(rest);
  if ((directive == "define" || directive == "undef") && !words.empty()) {
    changed_.insert(words[0]);
    if (directive == "undef" && included_.contains(words[0])) included_.clear();
  } else if (directive.starts_with("if")) {
    const bool may_vary = std::ranges::any_of(words, [&](const std::string& word) {
      return changed_.contains(word) || included_.contains(word);
    });
    std::string text(rest);
    std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
    conditions_.push_back(may_vary ? unique_condition() : std::string(directive) + " " + text);
  } else if (conditions_.empty()) {
    return;
  } else if (directive == "else") {
    conditions_.back().insert(0, "not ");
  } else if (directive.starts_with("elif")) {
    conditions_.back() = unique_condition();
  } else if (directive == "endif") {
    conditions_.pop_back();
  }
}

bool IncludeGuards::include(const std::string& guard, bool is_asked_for) {
  // The header's own guard would do the same, so that branch is as good as always taken.
  if (is_asked_for && !conditions_.empty() && !changed_.contains(guard)) conditions_.back().clear();
  std::set<std::string> holding(conditions_.begin(), conditions_.end());
  holding.erase("");
  std::vector<std::set<std::string>>& earlier = included_[guard];
  const auto is_implied = [&](const std::set<std::string>& conditions) {
    return std::ranges::includes(holding, conditions);
  };
  if (std::ranges::any_of(earlier, is_implied)) return true;
  earlier.push_back(std::move(holding));
  return false;
}

bool IncludeGuards::is_own(const std::string& guard, const std::string& file) {
  return owners_.try_emplace(guard, file).first->second == file && !changed_.contains(guard);
}

}  // namespace shortlist::kernels
