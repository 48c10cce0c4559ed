#include "althing/backup/etcd_writer.hpp"

#include "althing/detail/check.hpp"
#include "althing/journal/etcd/archiver.hpp"

#include <fmt/core.h>

namespace althing::detail::backup {

namespace {

constexpr std::string_view displaced = "another restore has taken its place";

} // namespace

etcd_writer::etcd_writer(const etcd_options& options, environment& env,
                         timespan patience)
  : env_(env), patience_(patience), keys_(options.prefix),
    client_(options, env, connect(options)) {
}

etcd_writer::~etcd_writer() {
  try {
    if (!marker_.empty())
      transact(guarded().erase(keys_.chunks()).erase(keys_.journal()));
  } catch (const std::exception&) {
    // The marker stays, so no node starts on what is left.
  }
}

std::unique_ptr<etcd::rpc> etcd_writer::connect(const etcd_options& options) {
  auto calls = etcd::make_rpc(options);
  calls->listen([this](etcd::rpc_event event) {
    std::lock_guard lock{mutex_};
    events_.push_back(std::move(event));
    has_events_.notify_one();
  });
  return calls;
}

void etcd_writer::await(const etcd::client::ticket& request) {
  for (auto deadline = env_.now() + patience_; request;) {
    if (env_.now() >= deadline) {
      auto trouble = client_.trouble();
      refuse(trouble.empty() ? "no answer came in time" : trouble);
    }
    auto wait = std::min(client_.run(), deadline) - env_.now();
    std::unique_lock lock{mutex_};
    has_events_.wait_for(lock, wait, [this] { return !events_.empty(); });
    auto events = std::exchange(events_, {});
    lock.unlock();
    for (auto& event : events)
      client_.on_event(std::move(event));
  }
}

std::optional<std::string>
etcd_writer::transact(const etcd::transaction& wanted) {
  std::optional<std::string> bootstrap;
  await(client_.transact(wanted.request(), [&](const auto& response) {
    if (response.succeeded())
      return;
    bootstrap.emplace();
    for (const auto& outcome : response.outcomes())
      for (const auto& pair : outcome.range().pairs())
        if (pair.key() == keys_.key_of<pb::etcd::Charter>())
          bootstrap = pair.value();
  }));
  return bootstrap;
}

etcd::transaction etcd_writer::guarded() const {
  etcd::transaction result{keys_};
  result.expect<pb::etcd::Charter>(marker_);
  return result;
}

void etcd_writer::begin(epoch last) {
  pb::etcd::Charter marker;
  marker.set_format(etcd::format_version);
  marker.set_cluster(env_.random_id());
  marker.set_restoring(true);
  auto own = marker.SerializeAsString();
  auto claim = [&](etcd::transaction& wanted) {
    return transact(wanted.erase(keys_.chunks()).set(marker)).value_or(own);
  };
  auto found = claim(etcd::transaction{keys_}.expect_no_bootstrap());
  if (pb::etcd::Charter other;
      !other.ParseFromString(found) || !other.restoring())
    refuse("a cluster is there already; choose another prefix");
  if (found != own
      && claim(etcd::transaction{keys_}.expect<pb::etcd::Charter>(found))
           != own)
    refuse(displaced);
  marker_ = own;
  // It stands for a page that nobody has, so that each node loads it.
  snapshot_.set_epoch(last.value);
  snapshot_.set_page(1);
  snapshot_.set_index(1);
  snapshot_.set_id(env_.random());
}

void etcd_writer::add(std::string part) {
  snapshot_.set_bytes(snapshot_.bytes() + part.size());
  for (const auto& chunk :
       etcd::cut_into_chunks(part, etcd_tuning{}.value_bytes)) {
    if (transact(
          guarded().put(keys_.chunk(snapshot_, snapshot_.chunks()), chunk)))
      refuse(displaced);
    snapshot_.set_chunks(snapshot_.chunks() + 1);
  }
}

void etcd_writer::finish(const pb::Identity::Restoration& restoration) {
  auto found = transact(guarded().found(
    restoration.cluster(), cluster_level{restoration.level()}, snapshot_));
  if (pb::etcd::Charter bootstrap;
      found
      && (!bootstrap.ParseFromString(*found)
          || bootstrap.cluster() != restoration.cluster()))
    refuse(displaced);
  marker_.clear();
}

void etcd_writer::refuse(std::string_view reason) const {
  throw fatal_error{
    fmt::format("cannot restore into {} in etcd: {}", keys_.prefix(), reason)};
}

} // namespace althing::detail::backup
