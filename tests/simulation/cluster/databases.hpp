#pragma once

#include "simulation/database/database_model.hpp"

#include <array>

namespace althing::simulator {

class stage;

/// The databases of a run, with the faults that members see. Transactions run
/// in any order, and one that was sent may run at any later time, even if its
/// sender has been told of a failure, has given it up or has died.
class databases {
public:
  explicit databases(stage& run) : run_(run) {
  }

  /// As many as the plan has.
  std::vector<std::string> uris() const;

  std::unique_ptr<detail::database> connect(const std::string& uri,
                                            const std::string& node);

  /// They go on until the run is calm.
  void begin_faults();

  std::array<database_model, 3> tables;

private:
  enum class health : uint8_t {
    well,
    /// Transactions fail before or after they apply, or fail and apply later.
    flaky,
    slow,
    hung,
    down,
  };

  struct transaction {
    size_t index;
    std::string node;
    cluster_id cluster;
    detail::database::operation wanted;
    database_model::reply reply;
    /// Rises in the order of sending.
    uint64_t number;
  };

  using transaction_ptr = std::shared_ptr<transaction>;

  health health_for(const transaction& sent) const;
  void travel(const transaction_ptr& sent, const std::function<void()>& arrive);
  void serve(const transaction_ptr& sent);
  void check_claims(const transaction& applied,
                    const detail::database::answer& given);
  void answer(const transaction_ptr& sent,
              const detail::database::answer& with);

  stage& run_;
  /// By the database and the node. An empty name stands for all nodes.
  std::map<std::pair<size_t, std::string>, health> faults_;
  uint64_t last_sent_ = 0;
  /// The number of the latest claim that has applied, by node, database and
  /// shard.
  std::map<std::tuple<std::string, size_t, detail::database::shard_key>,
           uint64_t>
    claims_;
};

} // namespace althing::simulator
