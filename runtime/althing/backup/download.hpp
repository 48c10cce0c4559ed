#pragma once

#include "althing/backup/format.hpp"
#include "althing/coordination/task.hpp"

namespace althing::detail::backup {

/// Fetches a backup from a live cluster, at the pace of whoever takes it.
class download : public task<download> {
public:
  struct piece {
    std::string bytes;
    /// From 0 to 1.
    double progress = 0;
    bool is_last = false;
  };

  struct handlers {
    /// The next call waits for `acknowledge`.
    std::function<void(piece)> received{};
    std::function<void(const pb::Error&)> failed{};
  };

  /// `request` asks for a new backup.
  download(caller& registry, pb::Request request, handlers on)
    : task(registry), request_(std::move(request)), on_(std::move(on)) {
  }

  void begin();

  void acknowledge();

  /// Set from the first piece on.
  const pb::BackupHeader& header() const {
    return header_;
  }

private:
  void on_part(pb::Reply& reply);

  pb::Request request_;
  handlers on_;
  encoder encoder_;
  pb::BackupHeader header_;
};

} // namespace althing::detail::backup
