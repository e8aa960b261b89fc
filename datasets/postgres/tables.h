#pragma once

// The shared database's tables. Each function does what its namesake in Store does.

#include "datasets/postgres/connection.h"
#include "datasets/store/store.h"

namespace shortlist::datasets::postgres {

// Creates or migrates them. Those of a newer version are left untouched, and the exception says so.
void prepare_tables(Connection& connection);

uint64_t add_parts(Connection& connection, const TimingsSource& source);
std::vector<GroupSummary> groups(Connection& connection, const std::optional<std::string>& family);
v1::Timings timings(Connection& connection, const std::string& group_id);
uint64_t trial_count(Connection& connection);
uint64_t prune_trials(Connection& connection, const GroupSummary& group, int64_t before_unix_ms);

// A choice that was made later stays, since this one may have waited out a fault.
void put_choice(Connection& connection, const std::string& key, const v1::Choice& choice);
std::optional<v1::Choice> choice(Connection& connection, const std::string& key);
std::vector<v1::Choice> choices(Connection& connection);
uint64_t choice_count(Connection& connection);
uint64_t forget_choices(Connection& connection, std::span<const std::string> keys);

uint32_t add_model(Connection& connection, const v1::ModelInfo& info, const std::string& bytes);
std::vector<v1::ModelInfo> models(Connection& connection);
std::optional<std::string> model_bytes(Connection& connection, uint32_t version);
std::vector<uint32_t> activations(Connection& connection);
void set_activations(Connection& connection, std::span<const uint32_t> versions);
uint32_t active_model(Connection& connection);

// The lock lasts as long as the connection.
bool try_claim(Connection& connection, const std::string& job);

}  // namespace shortlist::datasets::postgres
