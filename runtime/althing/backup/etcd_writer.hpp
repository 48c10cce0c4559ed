#pragma once

#include "althing/backup/destination.hpp"
#include "althing/journal/etcd/client.hpp"
#include "althing/journal/etcd/layout.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace althing::detail::backup {

/// Writes a new cluster under a prefix of etcd, and blocks while it does.
class etcd_writer : public destination {
public:
  /// `patience` is for each request.
  etcd_writer(const etcd_options& options, environment& env, timespan patience);

  etcd_writer(const etcd_writer&) = delete;
  etcd_writer& operator=(const etcd_writer&) = delete;

  ~etcd_writer() override;

  /// Refuses a prefix that has a cluster. It replaces an unfinished restore.
  void begin(epoch last) override;

  void add(std::string part) override;

  void finish(const pb::Identity::Restoration& restoration) override;

private:
  std::unique_ptr<etcd::rpc> connect(const etcd_options& options);
  void await(const etcd::client::ticket& request);
  etcd::transaction guarded() const;

  /// Returns the stored bootstrap record if a condition failed.
  std::optional<std::string> transact(const etcd::transaction& wanted);

  [[noreturn]] void refuse(std::string_view reason) const;

  environment& env_;
  timespan patience_;
  etcd::layout keys_;
  pb::etcd::Manifest snapshot_;
  /// The bootstrap record that marks the prefix as this restore's. Empty while
  /// it is not.
  std::string marker_;
  std::mutex mutex_;
  std::condition_variable has_events_;
  std::deque<etcd::rpc_event> events_;
  etcd::client client_;
};

} // namespace althing::detail::backup
