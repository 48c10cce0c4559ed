#pragma once

#include "althing/entities/database_store.hpp"
#include "althing/entities/journal_store.hpp"
#include "althing/entities/store_batcher.hpp"
#include "althing/sharding/standing.hpp"

namespace althing::detail {

/// The journal and a member's databases, and which of them has which shard.
/// Each has queues of its own, so that one which hangs holds up no other.
class store_set {
public:
  struct lane {
    lane(environment& env, entity_store& store) : batcher(env, store) {
    }

    /// Of the envelopes that have no answer yet.
    size_t backlog = 0;
    /// Requests for a page, which are no part of the backlog.
    size_t listings = 0;
    store_batcher batcher;
  };

  /// Either is set.
  struct place {
    lane* usable = nullptr;
    std::string obstacle{};
  };

  store_set(const node_context& node, caller& registry,
            const shard_directory& directory, database_list databases,
            const std::function<void()>& on_change);

  void use_for(cluster_id cluster);

  void on_answer(size_t index, database::answer& given);

  /// The types in the directory may have changed.
  void on_directory();

  place find(const pb::EntityType& type, uint32_t shard);

  /// `type` is null if it does not exist yet.
  store_access access_to(const std::string& name,
                         const pb::EntityType* type) const;

  void add_problems(const pb::EntityType& type,
                    std::set<std::string>& to) const;

  void add_problems(std::set<std::string>& to) const;

  /// Both take the duty to answer an `EntityRequest`.
  void adopt(responder to);
  void count(const pb::EntityType& type, responder to);

  void flush(bool may_activate);

  /// Ends all that could still answer an envelope, and closes the databases.
  void stop();

private:
  struct database_lane {
    database_lane(const node_context& node, caller& registry,
                  const shard_directory& directory,
                  std::unique_ptr<database> link,
                  const std::function<void()>& on_change)
      : session(node, registry, directory, std::move(link), on_change),
        store(session), queues(*node.env, store) {
    }

    database_session session;
    database_store store;
    lane queues;
  };

  /// Null if none is known to be that one.
  database_lane* with_id(uint64_t id) const;

  /// Why a database that a type has, or is to get, is none of this member's.
  std::string explain_missing(const pb::EntityType& type) const;

  /// This member has opened all its databases, and the type has another.
  bool lacks_database_of(const pb::EntityType& type) const;

  const node_context& node_;
  const shard_directory& directory_;
  journal_store journal_;
  lane journal_queues_;
  std::vector<std::unique_ptr<database_lane>> databases_;
};

} // namespace althing::detail
