// What the disk and the network stack alone take: the floor for one write.

#include "measures.hpp"

#include <array>
#include <future>

#include <fcntl.h>
#include <sys/socket.h>

namespace althing::probe {

namespace {

using detail::descriptor;

/// Repeats the step until the time is up or it returns false.
template <class Step>
timings time_each(timespan duration, Step step) {
  timings result;
  auto began = clock::now();
  for (auto last = began; result.elapsed < duration && step();) {
    auto now = clock::now();
    result.took.add(now - std::exchange(last, now));
    result.elapsed = now - began;
  }
  return result;
}

timings sync_one_file(const descriptor& file, size_t size, timespan duration) {
  size_t offset = 0;
  return time_each(duration, [&] {
    auto written = ::pwrite(file.get(), the_value().data(), value_bytes,
                            static_cast<off_t>(offset));
    require(written == value_bytes && ::fdatasync(file.get()) == 0,
            "cannot write to the disk");
    offset += value_bytes;
    return offset < size;
  });
}

descriptor file_of_zeros(const std::string& directory, size_t size) {
  descriptor file{::open(directory.c_str(), O_TMPFILE | O_WRONLY, 0600)};
  require(static_cast<bool>(file), "cannot make a file");
  // A page at a time, as one large write could be cached in larger units.
  constexpr std::array<char, 4'096> page{};
  for (size_t at = 0; at < size; at += page.size())
    require(::write(file.get(), page.data(), page.size()) == std::ssize(page),
            "cannot write to the disk");
  require(::fsync(file.get()) == 0, "cannot sync a file");
  return file;
}

bool send_value(const descriptor& to) {
  return ::send(to.get(), the_value().data(), value_bytes, MSG_NOSIGNAL)
         == value_bytes;
}

bool receive_value(const descriptor& from) {
  std::array<char, value_bytes> buffer;
  return ::recv(from.get(), buffer.data(), value_bytes, MSG_WAITALL)
         == value_bytes;
}

} // namespace

timings sync_to_disk(const std::string& directory, timespan duration) {
  constexpr size_t size = 65'536 * value_bytes;
  std::array files{file_of_zeros(directory, size),
                   file_of_zeros(directory, size),
                   file_of_zeros(directory, size)};
  std::vector<std::future<timings>> writers;
  writers.reserve(files.size());
  for (const auto& file : files)
    writers.push_back(std::async(std::launch::async, sync_one_file,
                                 std::cref(file), size, duration));
  timings all;
  for (auto& each : writers) {
    auto own = each.get();
    all.took.add(own.took);
    all.elapsed = std::max(all.elapsed, own.elapsed);
  }
  return all;
}

timings echo_on_loopback(timespan duration) {
  auto address = loopback(0);
  auto* raw = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  descriptor listener{::socket(AF_INET, SOCK_STREAM, 0)};
  descriptor near{::socket(AF_INET, SOCK_STREAM, 0)};
  require(::bind(listener.get(), raw, size) == 0
            && ::listen(listener.get(), 1) == 0
            && ::getsockname(listener.get(), raw, &size) == 0
            && ::connect(near.get(), raw, size) == 0,
          "cannot connect on loopback");
  descriptor far{::accept(listener.get(), nullptr, nullptr)};
  send_without_delay(near);
  send_without_delay(far);
  auto echo = std::async(std::launch::async, [&far] {
    while (receive_value(far) && send_value(far)) {
    }
  });
  auto result = time_each(
    duration, [&near] { return send_value(near) && receive_value(near); });
  ::shutdown(near.get(), SHUT_RDWR);
  return result;
}

} // namespace althing::probe
