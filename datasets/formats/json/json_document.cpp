#include "datasets/formats/json/json_document.h"

#include <fmt/core.h>

#include <istream>
#include <nlohmann/json.hpp>

namespace shortlist::datasets {
namespace {

// Not the ordered kind, which takes quadratic time over a large object's keys.
using Json = nlohmann::json;
using kernels::BadInput;

constexpr int kMaxDepth = 64;
// Of one entry, or of all that is no entry. An export has its specs there.
constexpr size_t kMaxPartBytes = size_t{256} << 20;

// The text, with null in place of Python's non-finite numbers.
class PlainJson : public std::streambuf {
 public:
  explicit PlainJson(TextFile& text) : text_(text) {}

  bool has_ended() const { return has_ended_; }
  void start_part() { part_bytes_ = 0; }

 private:
  int_type underflow() override {
    plain_.clear();
    while (plain_.empty()) {
      const std::string_view piece = text_.next();
      // A word that was cut off is dropped.
      has_ended_ = piece.empty();
      if (has_ended_) return traits_type::eof();
      for (const char letter : piece) add(letter);
      part_bytes_ += piece.size();
      if (part_bytes_ > kMaxPartBytes) {
        throw BadInput(
            fmt::format("it has over {} MiB that is no list of results", kMaxPartBytes >> 20));
      }
    }
    setg(plain_.data(), plain_.data(), plain_.data() + plain_.size());
    return traits_type::to_int_type(plain_[0]);
  }

  void add(char letter) {
    if (in_string_) {
      in_string_ = is_escaped_ || letter != '"';
      is_escaped_ = !is_escaped_ && letter == '\\';
      plain_ += letter;
      return;
    }
    if (!word_.empty() || letter == 'N' || letter == 'I' || letter == '-') {
      word_ += letter;
      for (const std::string_view known : {"NaN", "Infinity", "-Infinity"}) {
        if (!known.starts_with(word_)) continue;
        if (known != word_) return;
        plain_ += "null";
        word_.clear();
        return;
      }
      plain_.append(word_, 0, word_.size() - 1);
      word_.clear();
    }
    in_string_ = letter == '"';
    plain_ += letter;
  }

  TextFile& text_;
  std::string plain_;
  // What may yet turn out to be a non-finite number.
  std::string word_;
  size_t part_bytes_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
  bool has_ended_ = false;
};

[[noreturn]] void refuse(const Json::exception& error) {
  const std::string_view message = error.what();
  const std::string_view cause = message.substr(message.find("] ") + 2);
  throw BadInput(fmt::format("bad JSON: {}", cause.substr(0, cause.find("; last read"))));
}

}  // namespace

// Builds the document from the parser's events, and sets each entry aside as it ends.
class JsonDocument::JsonReader : public nlohmann::json_sax<Json> {
 public:
  JsonReader(JsonDocument& document, PlainJson& input) : document_(document), input_(input) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Json::object()); }
  bool start_array(size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    if (open_.size() == 1) {
      top_key_ = name;
      entries_ = 0;
    }
    if (open_.size() == 2) entry_key_ = name;
    entries_nest_ |= top_key_ == "cache" && open_.size() > 3 && name == "time";
    key_ = std::move(name);
    return true;
  }

  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const bool in_cache = top_key_ == "cache" && document_.root_->contains("cache");
    if (!input_.has_ended() || !in_cache || entries_nest_) refuse(error);
    document_.was_cut_off_ = true;
    return false;
  }

 private:
  bool is_at_entry() const {
    return open_.size() == 2 &&
           (top_key_ == "cache" || top_key_ == "results" || top_key_ == "Results");
  }

  Json& place() {
    if (open_.empty()) return *document_.root_;
    if (is_at_entry()) return entry_;
    Json& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back() : parent[key_];
  }

  bool add(Json value) {
    place() = std::move(value);
    return end_value();
  }

  bool open(Json value) {
    if (open_.size() >= kMaxDepth) {
      throw BadInput(fmt::format("it nests deeper than {} levels", kMaxDepth));
    }
    open_.push_back(&(place() = std::move(value)));
    return true;
  }

  bool close() {
    open_.pop_back();
    return end_value();
  }

  bool end_value() {
    if (!is_at_entry()) return true;
    document_.add_entry(top_key_,
                        open_.back()->is_array() ? fmt::format("{}[{}]", top_key_, entries_++)
                                                 : fmt::format("{}[\"{}\"]", top_key_, entry_key_),
                        entry_);
    input_.start_part();
    return true;
  }

  JsonDocument& document_;
  PlainJson& input_;
  std::vector<Json*> open_;
  std::string key_;
  std::string top_key_;
  std::string entry_key_;
  Json entry_;
  uint64_t entries_ = 0;
  // An entry within an entry means a lost brace, and not an interrupted run.
  bool entries_nest_ = false;
};

JsonDocument::JsonDocument(const std::filesystem::path& scratch_folder)
    : root_(std::make_shared<Json>()), entries_(scratch_folder) {}

void JsonDocument::read_json(TextFile& text) {
  PlainJson plain(text);
  std::istream stream(&plain);
  JsonReader reader(*this, plain);
  Json::sax_parse(stream, &reader);
}

// A record is the path, a zero byte and the entry in CBOR.
void JsonDocument::add_entry(const std::string& key, const std::string& path, const Json& entry) {
  const auto [list, is_new] = lists_.try_emplace(key);
  if (is_new) list->second = entries_.add_list();
  std::string record = path.substr(0, path.find('\0')) + '\0';
  Json::to_cbor(entry, record);
  entries_.add(list->second, record);
}

void JsonDocument::for_each_entry(const std::string& key,
                                  const std::function<void(const JsonNode&)>& take) const {
  const auto list = lists_.find(key);
  if (list == lists_.end()) {
    if (root()[key] && !root_->at(key).is_structured()) root()[key].fail("expected results");
    return;
  }
  entries_.for_each(list->second, [&](std::string_view record) {
    const size_t end = record.find('\0');
    const Json entry = Json::from_cbor(record.substr(end + 1));
    take(JsonNode(entry, std::string(record.substr(0, end))));
  });
}

}  // namespace shortlist::datasets
