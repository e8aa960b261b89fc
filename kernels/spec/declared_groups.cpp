#include "kernels/spec/declared_groups.h"

#include "kernels/spec/includes.h"
#include "kernels/spec/source_cursor.h"

namespace shortlist::kernels {
namespace {

using preprocessing::is_letter;
using preprocessing::kNone;

// The end of the text, from the last declaration or directive on.
std::string_view last_specifiers(std::string_view text) {
  const size_t end = text.find_last_of(";{}#");
  if (end == kNone) return text;
  text.remove_prefix(end);
  if (!text.starts_with('#')) return text;
  preprocessing::Cursor cursor(text);
  for (char letter = cursor.peek(); letter != '\n'; letter = cursor.peek()) {
    cursor.accept({&letter, 1});
  }
  return cursor.rest();
}

}  // namespace

bool declares_work_group(const std::string& source, std::string_view kernel) {
  const std::string code = without_comments(source);
  bool declares = false;
  for (size_t at = code.find(kernel); at != kNone; at = code.find(kernel, at + 1)) {
    const size_t next = code.find_first_not_of(" \t\r\n", at + kernel.size());
    if ((at > 0 && is_letter(code[at - 1])) || next == kNone || code[next] != '(') continue;
    declares = last_specifiers({code.data(), at}).find("reqd_work_group_size") != kNone;
    if (!declares) break;
  }
  return declares;
}

}  // namespace shortlist::kernels
