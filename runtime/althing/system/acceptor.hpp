#pragma once

#include "althing/system/sockets.hpp"

#include <functional>
#include <memory>
#include <thread>

namespace althing::detail {

/// Accepts connections on a thread of its own. CAF's acceptor would spin when
/// the process has no descriptors left.
class acceptor {
public:
  /// Called on that thread. It pauses while many sockets are still held here.
  using handler = std::function<void(std::shared_ptr<descriptor>)>;

  /// Throws a `fatal_error`.
  acceptor(listener sockets, handler on_accepted);

  acceptor(const acceptor&) = delete;
  acceptor& operator=(const acceptor&) = delete;

  ~acceptor();

private:
  void run();

  /// Returns false if it is of no use to try again at once.
  bool accept_from(int listening);

  listener listener_;
  handler on_accepted_;
  descriptor stop_;
  std::shared_ptr<int> held_ = std::make_shared<int>();
  std::thread thread_;
};

} // namespace althing::detail
