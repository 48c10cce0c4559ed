#include "althing/backup/download.hpp"

#include "althing/system/wall_clock.hpp"

namespace althing::detail::backup {

void download::begin() {
  registry_.call(request_, bind(&download::on_part));
}

void download::acknowledge() {
  begin();
}

void download::on_part(pb::Reply& reply) {
  if (reply.has_error()) {
    on_.failed(reply.error());
    return;
  }
  const auto& part = reply.backup();
  piece next{{},
             static_cast<double>(part.done_bytes())
               / static_cast<double>(std::max<uint64_t>(part.total_bytes(), 1)),
             part.last()};
  if (part.part() == 0) {
    header_
      = make_header(cluster_id{part.view().cluster()},
                    epoch{part.view().epoch()}, part.data(), wall_clock_us());
    next.bytes = encoder_.begin(header_);
  }
  next.bytes += encoder_.add(part.data());
  if (part.last())
    next.bytes += encoder_.finish();
  // Only the first part is a read. The others are as of then, and need no
  // leader.
  request_.set_stale(true);
  request_.mutable_backup()->set_id(part.id());
  request_.mutable_backup()->set_part(part.part() + 1);
  on_.received(std::move(next));
}

} // namespace althing::detail::backup
