#include "kernels/analysis/cuda/parse_cuda.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "kernels/analysis/cuda/cuda_parser.h"
#include "kernels/analysis/cuda/toolkit_headers.h"

namespace shortlist::kernels::analysis {
namespace {

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

// The lexer is C's. This joins `::` and `1'000`, spells out `0b11`, and follows each `>>` with a
// `>`, so that it can end two lists of template arguments.
void append_as_cpp(std::span<const std::string> tokens, std::vector<std::string>& all) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string& token = tokens[i];
    const bool follows_number = i > 0 && is_digit(all.back()[0]);
    if (token == ":" && i > 0 && all.back() == ":") {
      all.back() = "::";
    } else if (follows_number && (is_digit(token[0]) || token[0] == '\'')) {
      std::ranges::remove_copy(token, std::back_inserter(all.back()), '\'');
    } else if (token.starts_with("0b")) {
      all.push_back(std::to_string(std::strtoull(token.c_str() + 2, nullptr, 2)));
    } else if (token == "_Pragma" && i + 3 < tokens.size() && tokens[i + 2] == "\"unroll\"") {
      all.insert(all.end(), {std::string(kUnrollMarker), "(", ")"});
      i += 3;
    } else {
      all.push_back(token);
      if (token == ">>") all.emplace_back(">");
    }
  }
}

}  // namespace

bool is_toolkit_macro(std::string_view name) {
  const auto starts = [&](auto... prefixes) { return (name.starts_with(prefixes) || ...); };
  return starts("_", "NDEBUG", "CUDA", "CCCL_", "CUB_", "THRUST_", "LIBCU");
}

std::unique_ptr<Program> parse_cuda(Preprocessed& text, const Macros& macros) {
  std::unique_ptr<Program> program = CudaParser::empty_program(text.tokens);
  program->is_portable = std::ranges::none_of(text.tested, [&](const std::string& name) {
    return is_toolkit_macro(name) && !text.fallbacks.contains(name);
  });
  std::vector<std::string> tokens;
  append_as_cpp(toolkit_declarations(text.tokens), tokens);
  const size_t source_start = tokens.size();
  append_as_cpp(text.tokens, tokens);
  Constants constants(*program, macros, text.needed_symbols);
  CudaParser(tokens, source_start, *program, constants).read();
  return program;
}

}  // namespace shortlist::kernels::analysis
