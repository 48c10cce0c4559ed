#include "althing/journal/etcd/layout.hpp"

#include "althing/detail/levels.hpp"

#include <fmt/format.h>

namespace althing::detail::etcd {

namespace {

key_span folder(const std::string& path) {
  return {path + '/', path + char{'/' + 1}};
}

} // namespace

// No prefix has an @, so one cluster's keys never lie among another's.
layout::layout(const std::string& prefix)
  : prefix_(prefix.substr(0, prefix.find_last_not_of('/') + 1)) {
}

std::string layout::page(uint64_t number) const {
  return fmt::format("{}pages/{:020}", journal().first, number);
}

std::string layout::chunk(const api::Manifest& of, uint64_t number) const {
  return fmt::format("{}{:020}", chunks_of(of).first, number);
}

std::string layout::chunks_from(uint64_t epoch) const {
  return fmt::format("{}{:020}", chunks().first, epoch);
}

key_span layout::chunks_of(const api::Manifest& snapshot) const {
  return folder(fmt::format("{}-{:020}-{:016x}", chunks_from(snapshot.epoch()),
                            snapshot.page(), snapshot.id()));
}

key_span layout::chunks() const {
  return folder(prefix_ + "/@chunks");
}

key_span layout::state() const {
  return folder(journal().first + "state");
}

key_span layout::journal() const {
  return folder(prefix_ + "/@journal");
}

const char* layout::name_of(const api::Charter*) {
  return "charter";
}

const char* layout::name_of(const api::Head*) {
  return "head";
}

const char* layout::name_of(const api::Leader*) {
  return "leader";
}

const char* layout::name_of(const api::Lineage*) {
  return "lineage";
}

const char* layout::name_of(const api::Manifest*) {
  return "manifest";
}

const char* layout::name_of(const api::Roster*) {
  return "roster";
}

api::RangeRequest range_of(key_span keys) {
  api::RangeRequest request;
  request.set_key(std::move(keys.first));
  request.set_end(std::move(keys.end));
  return request;
}

transaction::transaction(const layout& keys) : keys_(keys) {
  *request_.add_otherwise()->mutable_range() = range_of(keys_.state());
}

transaction& transaction::expect(std::string key, const std::string& bytes) {
  auto& condition = *request_.add_conditions();
  condition.set_target(api::Comparison::VALUE);
  condition.set_key(std::move(key));
  condition.set_value(bytes);
  return *this;
}

transaction& transaction::expect_no_bootstrap() {
  auto& condition = *request_.add_conditions();
  condition.set_key(keys_.key_of<api::Charter>());
  condition.set_version(0);
  return *this;
}

transaction& transaction::found(uint64_t cluster, cluster_level level,
                                const api::Manifest& snapshot) {
  api::Charter bootstrap;
  bootstrap.set_format(stored_version(format_version, level));
  bootstrap.set_cluster(cluster);
  api::Leader nobody;
  nobody.set_epoch(snapshot.epoch());
  api::Head head;
  head.set_page(snapshot.page());
  head.set_index(snapshot.index());
  return set(bootstrap)
    .set(nobody)
    .set(head)
    .set(snapshot)
    .set(api::Lineage{})
    .set(api::Roster{});
}

transaction& transaction::put(std::string key,
                              const google::protobuf::MessageLite& value) {
  auto& added = *request_.add_then()->mutable_put();
  added.set_key(std::move(key));
  value.SerializeToString(added.mutable_value());
  return *this;
}

transaction& transaction::erase(key_span keys) {
  if (keys.first < keys.end) {
    auto& added = *request_.add_then()->mutable_erase();
    added.set_key(std::move(keys.first));
    added.set_end(std::move(keys.end));
  }
  return *this;
}

transaction& transaction::read_state() {
  *request_.add_then()->mutable_range() = range_of(keys_.state());
  return *this;
}

} // namespace althing::detail::etcd
