#pragma once

#include "althing/detail/environment.hpp"
#include "althing/errc.hpp"
#include "althing/pb/wire.pb.h"

#include <functional>
#include <map>
#include <memory>
#include <variant>

namespace althing::detail {

/// The asking end of a link to a registry actor in the same process, which
/// answers every request by its deadline. It also has the timers of its tasks.
class caller {
public:
  using reply_handler = std::function<void(pb::Reply&)>;

  /// Must lead to `acknowledge` or `cancel`, unless the batch has an error.
  using batch_handler = std::function<void(pb::WatchBatch&)>;
  /// The same, for a watcher that only reads. All such watchers that get the
  /// same events get one object, whose `id` means nothing.
  using shared_batch_handler
    = std::function<void(const std::shared_ptr<const pb::WatchBatch>&)>;

  using timer = std::pair<instant, uint64_t>;

  /// `wake` asks for a call of `run`, once what is at hand has been queued.
  caller(environment& env, std::function<void(pb::Frame)> send,
         std::function<void()> wake);

  environment& env() const {
    return env_;
  }

  /// Differs from the id of every watch.
  uint64_t new_id() {
    return ++last_id_;
  }

  void call(pb::Request request, reply_handler on_reply);

  /// Returns the watch's id.
  uint64_t watch(pb::Request request, reply_handler on_start,
                 batch_handler on_batch);

  uint64_t watch_shared(pb::Request request, reply_handler on_start,
                        shared_batch_handler on_batch);

  void acknowledge(uint64_t watch);

  /// No batch is handled after this.
  void cancel(uint64_t watch);

  timer after(timespan delay, std::function<void()> action);

  /// Returns whether it was still to come.
  bool cancel_timer(timer which);

  /// Fires timers and sends what is queued. Says when to call it again.
  instant run();

  /// The same, without firing timers.
  instant flush();

  /// The registry actor is stopping. Timers fire now or never, and from here on
  /// every request is refused on the spot.
  void close();

  bool is_closed() const {
    return is_closed_;
  }

  void receive(pb::Replies& replies);

  void receive(pb::Reply& reply);

  void receive(pb::WatchBatch& batch);

  /// The registry actor is gone, without answering. Only a request that may
  /// have changed something ends as `outcome_unknown`.
  void fail_all();

private:
  using watcher = std::variant<batch_handler, shared_batch_handler>;

  struct open_call {
    reply_handler on_reply;
    errc if_unanswered;
  };

  pb::Requests& draft();
  uint64_t start_watch(pb::Request request, reply_handler on_start,
                       watcher on_batch);

  environment& env_;
  std::function<void(pb::Frame)> send_;
  std::function<void()> wake_;
  pb::Frame draft_;
  uint64_t last_id_ = 0;
  bool is_closed_ = false;
  std::map<timer, std::function<void()>> timers_;
  std::map<uint64_t, open_call> calls_;
  std::map<uint64_t, watcher> watches_;
};

} // namespace althing::detail
