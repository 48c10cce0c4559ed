#pragma once

#include "althing/journal/etcd/client.hpp"
#include "althing/journal/etcd/layout.hpp"

namespace althing::detail::etcd {

template <class Value>
struct stored {
  Value value;
  /// For conditions.
  std::string bytes;

  const Value* operator->() const {
    return &value;
  }
};

/// The newest that this node has seen of the cluster's state in etcd. A watch
/// only makes it prompt: all that a watch can miss, a refresh finds. It founds
/// the cluster if there is none. A state that is gone or has gone back is a
/// `fatal_error`.
class mirror {
public:
  using page_handler = std::function<void(api::Page&&)>;

  /// A cluster that it founds is at `max_level`.
  mirror(client& etcd, const layout& keys, environment& env,
         cluster_level max_level, page_handler on_page);

  /// Reads the state linearizably. By `then`, this mirror is at least as new.
  [[nodiscard]] client::ticket refresh(std::function<void()> then);

  /// If a condition has failed, an earlier attempt may have succeeded: the
  /// mirror is then up to date, and shows it.
  [[nodiscard]] client::ticket
  transact(const transaction& wanted,
           client::handler<const api::TxnResponse> then = nullptr);

  /// Raises the format version in etcd, so that older releases stop.
  void record_level(cluster_level level);

  /// As the format version in etcd gives it.
  cluster_level level() const {
    return level_;
  }

  /// Takes what this node has just written.
  void note_appended(const api::Lineage& lineage, const api::Head& head);

  /// A `fatal_error` if, by the lineage, another process wrote that page.
  void check_writer(uint64_t page, uint64_t writer) const;

  template <class Value>
  Value parse(const api::KeyValue& pair) const {
    Value value;
    if (!value.ParseFromString(pair.value()))
      report_damage(pair.key(), "is not as Althing wrote it");
    return value;
  }

  [[noreturn]] void report_damage(const std::string& key,
                                  std::string_view what) const;

  /// Says when to call it again.
  instant run();

  /// Until then, the rest is empty.
  bool is_known() const {
    return bootstrap_->cluster() != 0;
  }

  const stored<api::Charter>& bootstrap() const {
    return bootstrap_;
  }

  const stored<api::Head>& head() const {
    return head_;
  }

  const stored<api::Leader>& leader() const {
    return leader_;
  }

  const stored<api::Lineage>& lineage() const {
    return lineage_;
  }

  const stored<api::Manifest>& manifest() const {
    return manifest_;
  }

  const stored<api::Roster>& voter_list() const {
    return voter_list_;
  }

private:
  /// The counters that only ever rise.
  struct marks {
    bool is_known = false;
    uint64_t page = 0;
    uint64_t epoch = 0;
    uint64_t snapshot = 0;
    uint64_t voter_list = 0;
  };

  marks current_marks() const;
  void on_state(const api::RangeResponse& found, const marks& when_asked);
  /// Returns its level.
  cluster_level check_bootstrap(const api::Charter& found) const;
  void on_watch(api::WatchResponse& response);
  void on_routine_refresh();
  void take(const api::KeyValue& pair);

  template <class Value>
  stored<Value> find(const api::RangeResponse& found) const;

  template <class Value>
  void take_if_newer(stored<Value>& own, const api::KeyValue& pair);

  [[noreturn]] void report_rollback() const;

  client& etcd_;
  const layout& keys_;
  environment& env_;
  cluster_level max_level_;
  page_handler on_page_;
  cluster_level level_;

  stored<api::Charter> bootstrap_;
  stored<api::Head> head_;
  stored<api::Leader> leader_;
  stored<api::Lineage> lineage_;
  stored<api::Manifest> manifest_;
  stored<api::Roster> voter_list_;

  instant refresh_at_{};
  /// The last page that the watch has given, or that came before it.
  uint64_t watched_page_ = 0;
  /// At the last refresh it was behind, and it has given nothing since.
  bool is_watch_behind_ = false;
  client::ticket watch_;
  client::ticket refresh_;
  client::ticket founding_;
  client::ticket level_change_;
};

} // namespace althing::detail::etcd
