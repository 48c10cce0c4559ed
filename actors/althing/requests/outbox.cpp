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
  return *drafts_.with_room(to, bytes).mutable_replies();
}

void outbox::flush() {
  drafts_.flush();
}

} // namespace althing::detail
