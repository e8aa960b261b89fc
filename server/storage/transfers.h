#pragma once

// The store's contents on their way in or out, in parts that each fit a message.

#include <filesystem>
#include <functional>
#include <string>

#include "datasets/store/store.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

// Adds all that `read` gives until it returns false, or nothing. Returns how many trials were new.
// They wait in a temporary file in `folder`. `check` is called often, and throws to give up.
uint64_t import_timings(datasets::Store& store, const std::filesystem::path& folder,
                        const std::function<bool(v1::ImportRequest&)>& read,
                        const std::function<void()>& check);

void export_timings(datasets::Store& store, const std::string& kernel,
                    const std::function<void(const v1::ExportResponse&)>& write);

void list_choices(datasets::Store& store, const v1::ListChoicesRequest& request,
                  const std::function<void(const v1::ListChoicesResponse&)>& write);

// The copy is made in `folder`, and removed again.
void back_up(datasets::Store& store, const std::filesystem::path& folder,
             const std::function<void(const v1::BackUpResponse&)>& write);

}  // namespace shortlist::server
