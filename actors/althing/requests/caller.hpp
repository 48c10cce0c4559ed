#pragma once

#include "althing/pb/wire.pb.h"

#include <functional>
#include <map>

namespace althing::detail {

/// The asking end of a link to a registry actor in the same process. That actor
/// answers every request by its deadline, so nothing here needs a timer.
class caller {
public:
  using reply_handler = std::function<void(pb::Reply&)>;

  /// Must lead to `acknowledge` or `cancel`, unless the batch has an error.
  using batch_handler = std::function<void(pb::WatchBatch&)>;

  /// `wake` asks for a call of `flush`, once what is at hand has been queued.
  caller(std::function<void(pb::Frame)> send, std::function<void()> wake);

  void call(pb::Request request, reply_handler on_reply);

  /// Returns the watch's id.
  uint64_t watch(pb::Request request, reply_handler on_start,
                 batch_handler on_batch);

  void acknowledge(uint64_t watch);

  /// No batch is handled after this.
  void cancel(uint64_t watch);

  void flush();

  void receive(pb::Replies& replies);

  /// The registry actor is gone, without answering.
  void fail_all(const pb::Error& reason);

private:
  pb::Requests& draft();

  std::function<void(pb::Frame)> send_;
  std::function<void()> wake_;
  pb::Frame draft_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, reply_handler> calls_;
  std::map<uint64_t, batch_handler> watches_;
};

/// Joins partial batches, for those who need whole revisions and listings.
class batch_assembler {
public:
  /// Returns true, with all the events in `batch`, once it is whole.
  bool complete(pb::WatchBatch& batch);

private:
  google::protobuf::RepeatedPtrField<pb::Event> events_;
};

} // namespace althing::detail
