#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/message_differencer.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace shortlist::testing {

// A record from protobuf's text format.
template <typename Record>
Record record(const std::string& text) {
  Record parsed;
  if (!google::protobuf::TextFormat::ParseFromString(text, &parsed)) {
    throw std::logic_error("bad record in a test: " + text);
  }
  return parsed;
}

// Empty if they are equal.
inline std::string differences(const google::protobuf::Message& expected,
                               const google::protobuf::Message& actual) {
  std::string report;
  google::protobuf::util::MessageDifferencer differencer;
  differencer.ReportDifferencesToString(&report);
  differencer.Compare(expected, actual);
  return report;
}

// The message of the Error that the job throws.
template <typename Error = std::runtime_error, typename Job>
std::string failure_of(const Job& job) {
  try {
    job();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline std::string contents(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace shortlist::testing
