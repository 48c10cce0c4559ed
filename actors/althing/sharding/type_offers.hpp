#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/hosting/member_lease.hpp"
#include "althing/node/node_context.hpp"
#include "althing/sharding/shard_directory.hpp"
#include "althing/sharding/standing.hpp"

namespace althing::detail {

pb::EntityType new_type(std::string name, uint64_t shards,
                        std::string_view store);

/// Keeps this member's offer of each declared type in the registry: under each
/// new session, and after the type has been dropped.
class type_offers {
public:
  using observer = std::function<void(const rejection&)>;

  type_offers(const node_context& node, caller& registry,
              const shard_directory& directory, const member_lease& lease)
    : node_(node), registry_(registry), directory_(directory), lease_(lease) {
  }

  /// `on_declared` is called once, unless the node stops first. Returns false
  /// if the type was refused on the spot.
  bool declare(pb::EntityType type, observer on_declared);

  /// Tells the log and the observer.
  void refuse(std::string_view name, const observer& on_declared,
              const pb::Error& reason) const;

  /// The type is declared here, so it will exist soon if it does not yet.
  bool is_pending(std::string_view name) const;

  void on_stores(std::map<std::string, store_access> access);

  /// Asks for all shards to be moved to other members.
  void leave();

  /// This member has a shard that another member could take.
  bool has_shards_to_hand_over() const;

  /// Says when to call it again, if nothing else happens.
  instant run();

private:
  struct offer {
    pb::EntityType type;
    observer on_declared;
    store_access access{};
    /// The directory says nothing of the last attempt until it has seen this.
    althing::revision answered_at{};
    instant retry_at{};
    bool is_under_way = false;
    bool is_refused = false;
    bool has_warned = false;
  };

  bool is_in_place(const offer& wanted) const;
  void on_reply(offer& wanted, const pb::Reply& reply);

  const node_context& node_;
  caller& registry_;
  const shard_directory& directory_;
  const member_lease& lease_;
  std::map<std::string, offer, std::less<>> offers_;
  bool is_leaving_ = false;
};

} // namespace althing::detail
