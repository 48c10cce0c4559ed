#pragma once

#include "althing/entities/call_router.hpp"

#include <deque>
#include <set>

namespace althing::detail {

/// Gathers a page of entities or parked messages from a type's shards, in their
/// order. It asks shards ahead, as a round trip for each would take too long
/// when most have little to list.
class listing_router {
public:
  listing_router(const node_context& node, rpc_client& rpc,
                 const shard_directory& directory, type_resolver& resolver,
                 call_router::receiver answer);

  /// The ids must rise.
  void submit(uint64_t id, pb::EntityRequest&& request, instant deadline);

  void on_directory() {
    router_.on_directory();
  }

  /// Says when to call it again, if nothing else happens.
  instant run();

  /// Whether every request up to this one has its answer.
  bool has_answered(uint64_t id) const {
    return listings_.empty() || listings_.begin()->first > id;
  }

private:
  struct listing {
    /// Its shard and `after` say how far the listing has come.
    pb::EntityRequest request;
    instant deadline;
    pb::EntityReply gathered{};
    size_t gathered_bytes = 0;
    /// Ids in `parts_`, one for each shard from the present one on.
    std::deque<uint64_t> parts{};
    uint32_t finished_shards = 0;
  };

  /// One shard's share of a listing.
  struct part {
    uint64_t listing = 0;
    std::optional<pb::Reply> reply{};
  };

  using place = std::map<uint64_t, listing>::iterator;

  uint64_t ask(place at, uint32_t shard, const std::string& after);
  void on_reply(uint64_t part_id, pb::Reply&& reply);

  /// Takes the replies whose turn it is. Returns false once it has answered.
  bool gather(place at);

  void ask_ahead(place at);
  void finish(place at, pb::Reply&& reply);

  const node_context& node_;
  const shard_directory& directory_;
  call_router::receiver answer_;
  call_router router_;
  std::map<uint64_t, listing> listings_;
  /// A part that is no longer needed stays until its reply, and so is counted.
  std::map<uint64_t, part> parts_;
  uint64_t last_part_ = 0;
  /// The listings that have got a reply since the last run.
  std::set<uint64_t> changed_;
};

} // namespace althing::detail
