// KTT's XML has the names of its JSON, with attributes for members. The only code that calls Expat.

#include <expat.h>
#include <fmt/core.h>

#include <exception>
#include <nlohmann/json.hpp>

#include "datasets/formats/cell_values.h"
#include "datasets/formats/json/json_document.h"

namespace shortlist::datasets {
namespace {

using Json = nlohmann::json;
using kernels::BadInput;
using kernels::Value;

// KTT's are 7 deep.
constexpr size_t kMaxDepth = 16;
// Of one result, which Expat and we hold in memory.
constexpr size_t kMaxResultBytes = size_t{64} << 20;

Json typed(const std::string& text) {
  const Value value = parse_value(text);
  if (const int64_t* integer = value.if_integer()) {
    return *integer < 0 ? Json(*integer) : Json(static_cast<uint64_t>(*integer));
  }
  if (value.type() == Value::Type::kBoolean) return value.truth();
  return value.is_number() ? Json(value.real()) : Json(text);
}

Json object_of(const char** attributes) {
  std::map<std::string, std::string> texts;
  for (; *attributes != nullptr; attributes += 2) texts[attributes[0]] = attributes[1];
  // Older versions give a parameter `IsDouble` in place of a `ValueType`.
  const auto says = [&](const char* key, const char* text) {
    return texts.contains(key) && texts.at(key) == text;
  };
  Json object = Json::object();
  for (const auto& [name, text] : texts) {
    const bool is_text = name.ends_with("Name") || name == "Device" ||
                         (name == "Value" && says("ValueType", "String"));
    Json& member = object[name] = is_text ? Json(text) : typed(text);
    if (name == "Value" && member.is_number() &&
        (says("ValueType", "Double") || says("IsDouble", "true"))) {
      member = member.get<double>();
    }
  }
  return object;
}

}  // namespace

class JsonDocument::XmlReader {
 public:
  explicit XmlReader(JsonDocument& document) : document_(document) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char** attributes) {
          guard(self, [&](XmlReader& reader) { reader.open(name, attributes); });
        },
        [](void* self, const char*) { guard(self, [](XmlReader& reader) { reader.close(); }); });
    XML_SetStartDoctypeDeclHandler(parser_.get(),
                                   [](void* self, const char*, const char*, const char*, int) {
                                     guard(self, [](XmlReader&) { refuse_kind(); });
                                   });
  }

  // An empty piece ends the text.
  void read(std::string_view piece) {
    result_bytes_ += piece.size();
    if (result_bytes_ > kMaxResultBytes) {
      throw BadInput(fmt::format("{}: a result is over {} MiB", line(), kMaxResultBytes >> 20));
    }
    const XML_Status status = XML_Parse(parser_.get(), piece.data(), static_cast<int>(piece.size()),
                                        piece.empty() ? XML_TRUE : XML_FALSE);
    if (fault_) std::rethrow_exception(fault_);
    if (status == XML_STATUS_OK) return;
    throw BadInput(
        fmt::format("{}: bad XML: {}", line(), XML_ErrorString(XML_GetErrorCode(parser_.get()))));
  }

 private:
  // No exception may pass through Expat.
  template <typename Job>
  static void guard(void* self, const Job& job) {
    auto& reader = *static_cast<XmlReader*>(self);
    try {
      if (!reader.fault_) job(reader);
    } catch (...) {
      reader.fault_ = std::current_exception();
      XML_StopParser(reader.parser_.get(), XML_FALSE);
    }
  }

  [[noreturn]] static void refuse_kind() {
    throw BadInput(
        "it is XML or HTML, but not KTT's <TuningData>; save the results as JSON or CSV");
  }

  std::string line() const {
    return fmt::format("line {}", XML_GetCurrentLineNumber(parser_.get()));
  }

  void open(const std::string& name, const char** attributes) {
    if (open_.empty()) {
      if (name != "TuningData") refuse_kind();
      open_.push_back(&(*document_.root_ = Json::object()));
      return;
    }
    if (open_.size() >= kMaxDepth) throw BadInput(line() + ": it nests too deeply");
    const bool is_list =
        name == "Results" || name == "Configuration" || name == "ComputationResults";
    Json& parent = *open_.back();
    Json* place = &result_;
    if (is_at_result()) {
      result_line_ = line();
    } else {
      place = parent.is_array() ? &parent.emplace_back() : &parent[name];
    }
    open_.push_back(&(*place = is_list ? Json::array() : object_of(attributes)));
  }

  void close() {
    open_.pop_back();
    if (!is_at_result()) return;
    document_.add_entry("Results", result_line_ + ", KernelResult", result_);
    result_bytes_ = 0;
  }

  bool is_at_result() const { return open_.size() == 2 && open_.back()->is_array(); }

  JsonDocument& document_;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate("UTF-8"),
                                                                       XML_ParserFree};
  std::exception_ptr fault_;
  std::vector<Json*> open_;
  Json result_;
  std::string result_line_;
  size_t result_bytes_ = 0;
};

void JsonDocument::read_ktt_xml(TextFile& text) {
  XmlReader reader(*this);
  for (bool has_more = true; has_more;) {
    const std::string_view piece = text.next();
    reader.read(piece);
    has_more = !piece.empty();
  }
}

}  // namespace shortlist::datasets
