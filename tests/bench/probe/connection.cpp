#include "connection.hpp"

#include <fmt/core.h>

#include <array>
#include <random>
#include <stdexcept>

#include <netinet/tcp.h>
#include <sys/socket.h>

namespace althing::probe {

void require(bool holds, const char* what) {
  if (!holds)
    throw std::runtime_error{what};
}

std::string name_of_key(int number) {
  return fmt::format("/key{:08}", number);
}

const std::string& the_value() {
  static const auto value = [] {
    std::mt19937 random{1};
    std::string bytes(value_bytes, '\0');
    for (auto& each : bytes)
      each = static_cast<char>(random());
    return bytes;
  }();
  return value;
}

sockaddr_in loopback(uint16_t port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(port);
  return address;
}

void send_without_delay(const detail::descriptor& socket) {
  int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
}

void append_big_endian(std::string& to, size_t number) {
  for (auto shift : {24, 16, 8, 0})
    to += static_cast<char>(number >> shift);
}

uint32_t big_endian_at(std::string_view bytes, size_t offset) {
  uint32_t number = 0;
  for (size_t at = offset; at < offset + 4; ++at)
    number = number << 8 | static_cast<uint8_t>(bytes.at(at));
  return number;
}

connection::connection(uint16_t port)
  : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)) {
  require(static_cast<bool>(socket_), "cannot make a socket");
  send_without_delay(socket_);
  auto to = loopback(port);
  is_broken_
    = ::connect(fd(), reinterpret_cast<const sockaddr*>(&to), sizeof(to)) != 0
      && errno != EINPROGRESS;
}

void connection::flush() {
  if (!is_broken_)
    encode();
  if (is_broken_ || output_.empty())
    return;
  auto sent = ::send(fd(), output_.data(), output_.size(), MSG_NOSIGNAL);
  if (sent >= 0)
    output_.erase(0, static_cast<size_t>(sent));
  else if (errno != EAGAIN)
    is_broken_ = true;
}

void connection::receive() {
  std::array<char, 65'536> buffer;
  auto count = ::recv(fd(), buffer.data(), buffer.size(), 0);
  if (count > 0)
    decode({buffer.data(), static_cast<size_t>(count)});
  else if (count == 0 || errno != EAGAIN)
    is_broken_ = true;
}

clock::time_point connection::begin_request() {
  ++in_flight_;
  return clock::now();
}

void connection::end_request(operation kind, clock::time_point began,
                             bool is_ok, std::string_view body) {
  --in_flight_;
  auto lacks_value
    = is_read(kind) && body.find(the_value()) == std::string_view::npos;
  answers.push_back({clock::now() - began, is_ok && !lacks_value});
}

} // namespace althing::probe
