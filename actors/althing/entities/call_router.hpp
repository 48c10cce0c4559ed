#pragma once

#include "althing/mail/rpc_client.hpp"
#include "althing/requests/call_stamper.hpp"
#include "althing/sharding/type_resolver.hpp"

namespace althing::detail {

/// Null unless the request is a listing.
pb::EntityRequest::Page* page_in(pb::EntityRequest& request);

/// The shard at which a listing with an `after` goes on.
uint32_t shard_after(const pb::EntityRequest& listing, const type_entry& entry);

/// The shard that a request is for. A page names it, and others imply it.
uint32_t shard_for(const pb::EntityRequest& request, const type_entry& entry);

/// Takes requests to their shards' owners, and tries again until the deadline.
/// Its answers are as honest as those to a write: once an attempt may have run,
/// the caller gets the recorded result or `outcome_unknown`, and nothing else.
class call_router {
public:
  /// Gets each reply, with the id of its request.
  using receiver = std::function<void(uint64_t, pb::Reply&&)>;

  call_router(const node_context& node, rpc_client& rpc,
              const shard_directory& directory, type_resolver& resolver,
              receiver answer)
    : node_(node), rpc_(rpc), directory_(directory), resolver_(resolver),
      answer_(std::move(answer)), stamper_(node) {
  }

  /// The ids must rise.
  void submit(uint64_t id, pb::EntityRequest&& request, instant deadline);

  void on_directory();

  /// Says when to call it again, if nothing else happens.
  instant run();

  /// Whether every request up to this one has its answer.
  bool has_answered(uint64_t id) const {
    return calls_.empty() || calls_.begin()->first > id;
  }

private:
  struct pending {
    pb::EntityRequest request;
    instant deadline;
    /// This node has given the call its id.
    bool is_own = false;
    bool is_resolving = false;
    uint32_t attempts = 0;
    /// Attempts that may have run.
    uint32_t in_doubt = 0;
    /// Where the last attempt went. The token is 0 if there was no owner.
    uint32_t shard = 0;
    uint64_t token = 0;
    /// What an owner has last given as its reason to return the call.
    std::string obstacle{};
  };

  using place = std::map<uint64_t, pending>::iterator;

  void attempt(place at);
  void resolve(place at);
  void on_response(uint64_t id, uint32_t attempt, pb::Receipt& response);
  void on_error(place at, pb::Receipt& response);
  void postpone(place at);
  void give_up(place at, pb::Error reason);
  void finish(place at, pb::Reply&& reply);

  const node_context& node_;
  rpc_client& rpc_;
  const shard_directory& directory_;
  type_resolver& resolver_;
  receiver answer_;
  call_stamper stamper_;
  std::map<uint64_t, pending> calls_;
  /// By the time of their next attempt. Each has its number of attempts, and is
  /// void if another has been made since.
  std::multimap<instant, std::pair<uint64_t, uint32_t>> postponed_;
};

} // namespace althing::detail
