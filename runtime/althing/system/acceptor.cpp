#include "althing/system/acceptor.hpp"

#include "althing/detail/check.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>

namespace althing::detail {

namespace {

constexpr int pause_ms = 50;
constexpr long max_held = 1'024;

} // namespace

acceptor::acceptor(listener sockets, handler on_accepted)
  : listener_(std::move(sockets)), on_accepted_(std::move(on_accepted)),
    stop_(::eventfd(0, EFD_CLOEXEC)) {
  if (!stop_)
    throw fatal_error{"cannot accept connections: " + errno_text()};
  thread_ = std::thread{[this] { run(); }};
}

acceptor::~acceptor() {
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
}

void acceptor::run() {
  std::vector<pollfd> watched{{stop_.get(), POLLIN, 0}};
  for (const auto& [socket, family] : listener_.sockets)
    watched.push_back({socket.get(), POLLIN, 0});
  for (auto is_paused = false; watched.front().revents == 0;) {
    auto count = is_paused ? 1 : watched.size();
    is_paused = ::poll(watched.data(), count, is_paused ? pause_ms : -1) < 0;
    for (size_t at = 1; at < count && !is_paused; ++at)
      is_paused = watched[at].revents != 0 && !accept_from(watched[at].fd);
  }
}

bool acceptor::accept_from(int listening) {
  if (held_.use_count() > max_held)
    return false;
  descriptor socket{
    ::accept4(listening, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
  if (!socket)
    return errno == EAGAIN || errno == EINTR || errno == ECONNABORTED;
  if (takes_a_reserved_descriptor(socket.get()))
    return true;
  int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  auto holder = std::make_shared<std::pair<descriptor, std::shared_ptr<int>>>(
    std::move(socket), held_);
  on_accepted_({holder, &holder->first});
  return true;
}

} // namespace althing::detail
