#pragma once

#include "althing/coordination/task.hpp"
#include "althing/requests/batch_assembler.hpp"

namespace althing::detail {

/// A watch that delivers whole revisions, and resumes by itself.
class resuming_watch : public task<resuming_watch> {
public:
  struct handlers {
    /// Gets the answer to the first attempt, and an error there ends the watch.
    /// Without it, that attempt is repeated like any other.
    caller::reply_handler started{};
    /// Unless `is_paced`, it also gets batches that only report progress.
    caller::batch_handler changed{};
    std::function<void(const pb::Error&)> ended{};
    /// Starts over with a listing after `compacted`, and does not end.
    bool relists = false;
    /// The next batch waits for `acknowledge`.
    bool is_paced = false;
    /// If false, it ends when its node loses the leader, so that a remote
    /// watcher learns of that and can try another node.
    bool outlasts_outages = true;
  };

  /// A watch that starts with a listing.
  static pb::Request listing_of(std::string key, pb::Watch::Scope scope);

  resuming_watch(caller& registry, pb::Request request, handlers on)
    : task(registry), request_(std::move(request)), on_(std::move(on)) {
  }

  ~resuming_watch();

  void begin();

  void acknowledge();

private:
  void on_start(pb::Reply& reply);
  void on_batch(pb::WatchBatch& batch);
  void on_error(const pb::Error& error);

  /// Kept such that it resumes after the last whole batch.
  pb::Request request_;
  handlers on_;
  uint64_t watch_ = 0;
  batch_assembler assembler_;
  bool owes_acknowledgement_ = false;
  bool must_resume_ = false;
};

} // namespace althing::detail
