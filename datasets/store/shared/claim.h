#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace shortlist::datasets::shared {

// As Store::try_claim. It is a lease, which lapses soon after its process is killed or suspended.
// Two may then hold it at once, so it only saves work, and no data depends on it.
std::shared_ptr<void> try_claim(const std::filesystem::path& store, const std::string& job);

}  // namespace shortlist::datasets::shared
