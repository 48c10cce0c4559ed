#include "althing/requests/outbox.hpp"

namespace althing::detail {

void outbox::add(const link_ptr& to, uint64_t id, pb::Reply&& reply) {
  reply.set_id(id);
  if (reply.has_error())
    stats_.count_rejection(static_cast<errc>(reply.error().code()));
  auto& replies = make_room(to, reply.ByteSizeLong());
  *replies.add_replies() = std::move(reply);
}

void outbox::add(const link_ptr& to, pb::WatchBatch&& batch) {
  auto& replies = make_room(to, batch.ByteSizeLong());
  *replies.add_watches() = std::move(batch);
}

void outbox::end_watch(const link_ptr& to, uint64_t id,
                       const pb::Error& reason) {
  pb::WatchBatch batch;
  batch.set_id(id);
  *batch.mutable_error() = reason;
  add(to, std::move(batch));
}

pb::Replies& outbox::make_room(const link_ptr& to, size_t bytes) {
  auto& open = drafts_[to->id];
  if (!open.to)
    open.to = to;
  if (open.bytes >= frame_target_bytes) {
    to->send(std::exchange(open.frame, {}));
    open.bytes = 0;
  }
  open.bytes += bytes;
  return *open.frame.mutable_replies();
}

void outbox::flush() {
  for (auto& [id, open] : std::exchange(drafts_, {}))
    open.to->send(std::move(open.frame));
}

} // namespace althing::detail
