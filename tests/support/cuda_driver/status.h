#pragma once

#include <stdexcept>
#include <string>

namespace stand_in {

// Of CUresult.
enum Status {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kNoBinaryForGpu = 209,
  kInvalidPtx = 218,
  kInvalidHandle = 400,
  kIllegalState = 401,
  kNotFound = 500,
  kIllegalAddress = 700,
  kAssert = 710,
  kMisalignedAddress = 716,
  kLaunchFailed = 719,
  kCooperativeLaunchTooLarge = 720,
  kDriverMismatch = 803,
  kCaptureUnsupported = 900,
  kCaptureInvalidated = 901,
  kCaptureImplicit = 906,
  kCapturedEvent = 907,
  kInvalidClusterSize = 912,
};

// Ends a call with this status. A message, if there is one, goes to stderr.
struct Failure : std::runtime_error {
  explicit Failure(Status why, const std::string& message = "")
      : std::runtime_error(message), status(why) {}
  Status status;
};

inline void require(bool condition, Status otherwise) {
  if (!condition) throw Failure(otherwise);
}

}  // namespace stand_in
