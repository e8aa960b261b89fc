#pragma once

#include <memory>
#include <string_view>

#include "kernels/analysis/draft/directives.h"
#include "kernels/analysis/parser/preprocess.h"
#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

// A macro that the source leaves to the host, and that stands for a number.
struct OpenMacro {
  // The source's own value, from under an #ifndef.
  std::optional<int> fallback;
  // Whether it is pasted into names, as in float##WIDTH.
  bool is_width = false;
  // Values at which the source cannot be read, though it can at others.
  std::set<int> refused;
  // Where the first reading is made, and the other values to read it at.
  int value = 1;
  std::vector<int> alternatives;
};

// The source as it is for one value of each macro. In the program they are all symbols.
struct Reading {
  // The macro or flag that is not as in the first reading. It is empty in the first, and in the one
  // that changes them all.
  std::string changed;
  std::shared_ptr<const Program> program;
};

// A source, with the macros that it leaves undefined found and guessed at.
class OpenSource {
 public:
  // This and `read_around` throw AnalysisError if no guess makes the source readable.
  OpenSource(std::string_view source, bool is_cuda);

  // Reads it again. Each macro that is named takes the first of its values, then the others.
  void read_around(const std::map<std::string, std::vector<int>>& values);

  bool is_cuda() const { return is_cuda_; }
  const std::vector<Reading>& readings() const { return readings_; }
  const std::map<std::string, OpenMacro>& macros() const { return macros_; }
  // Macros that stand for types, with a guess at each.
  const Macros& types() const { return types_; }
  // Macros of which the source only asks whether they are defined.
  const std::set<std::string>& flags() const { return flags_; }
  const Directives& directives() const { return directives_; }

 private:
  struct Attempt {
    Preprocessed text;
    // Null if `failure` says why nothing could be parsed.
    std::shared_ptr<const Program> program;
    std::string failure;
    // How much is wrong, to compare with other attempts.
    int faults = 0;
  };
  using Change = std::pair<std::string, int>;

  bool is_the_drivers(const std::string& name) const;
  bool round();
  std::vector<Change> changes() const;
  Attempt attempt(const MacroValues& changed);
  bool restore_symbols(Attempt& attempt, const MacroValues& values, std::set<std::string>& spelt);
  bool is_misplaced(const std::string& symbol) const;
  bool learn(const Attempt& attempt);
  bool learn_widths(const Attempt& attempt);
  bool learn_type(const Attempt& attempt, bool is_last_resort);
  bool add(const std::string& name, OpenMacro macro = {});
  bool mend(const Attempt& first);

  LexedSource source_;
  bool is_cuda_;
  std::set<std::string> declared_;
  std::map<std::string, OpenMacro> macros_;
  Macros types_;
  std::set<std::string> flags_;
  Directives directives_;
  std::vector<Reading> readings_;
  // The variables of any reading, and the failures of first readings that have been left behind.
  std::set<std::string> variables_;
  std::set<std::string> failures_;
  size_t tokens_read_ = 0;
};

}  // namespace shortlist::kernels::analysis
