#include "althing/system/background_log.hpp"

#include <spdlog/details/log_msg_buffer.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/dist_sink.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

namespace althing::detail {

namespace {

class background_sink : public spdlog::sinks::sink,
                        public std::enable_shared_from_this<background_sink> {
public:
  explicit background_sink(std::vector<spdlog::sink_ptr> targets)
    : targets_(std::move(targets)) {
  }

  void log(const spdlog::details::log_msg& line) override {
    std::lock_guard lock{mutex_};
    if (waiting_bytes_ >= max_waiting_bytes) {
      ++dropped_;
      return;
    }
    waiting_bytes_ += line.payload.size() + sizeof(line_buffer);
    waiting_.emplace_back(line);
    // It is never joined, since a write may block for ever.
    if (!is_writing_)
      std::thread{[self = shared_from_this()] { self->write_all(); }}.detach();
    is_writing_ = true;
  }

  void flush() override {
    std::unique_lock lock{mutex_};
    is_idle_.wait_for(lock, std::chrono::seconds{1},
                      [this] { return !is_writing_; });
  }

  void set_pattern(const std::string& pattern) override {
    targets_.set_pattern(pattern);
  }

  void set_formatter(std::unique_ptr<spdlog::formatter> formatter) override {
    targets_.set_formatter(std::move(formatter));
  }

private:
  using line_buffer = spdlog::details::log_msg_buffer;

  static constexpr size_t max_waiting_bytes = size_t{1} << 20;

  void write_all() {
    std::unique_lock lock{mutex_};
    while (!waiting_.empty()) {
      auto lines = std::exchange(waiting_, {});
      waiting_bytes_ = 0;
      auto dropped = std::exchange(dropped_, 0);
      lock.unlock();
      write(lines, dropped);
      lock.lock();
    }
    is_writing_ = false;
    is_idle_.notify_all();
  }

  void write(const std::deque<line_buffer>& lines, size_t dropped) try {
    for (const auto& line : lines)
      targets_.log(line);
    if (dropped > 0) {
      auto notice = "dropped " + std::to_string(dropped)
                    + " lines, as the log was not being read";
      targets_.log({lines.back().logger_name, spdlog::level::warn, notice});
    }
    targets_.flush();
  } catch (const std::exception&) {
    // A log that fails is nowhere to report that.
  }

  spdlog::sinks::dist_sink_mt targets_;
  std::mutex mutex_;
  std::condition_variable is_idle_;
  std::deque<line_buffer> waiting_;
  size_t waiting_bytes_ = 0;
  size_t dropped_ = 0;
  bool is_writing_ = false;
};

} // namespace

std::shared_ptr<spdlog::logger>
without_blocking(const std::shared_ptr<spdlog::logger>& target) {
  const auto& sinks = target->sinks();
  if (sinks.size() == 1 && std::dynamic_pointer_cast<background_sink>(sinks[0]))
    return target;
  // The logger gets a count of its own. TSan cannot see spdlog's library lower
  // one, and would report a race if the writing thread shared it.
  auto sink = std::make_shared<background_sink>(sinks);
  auto copy = std::make_shared<spdlog::logger>(
    target->name(), spdlog::sink_ptr{sink.get(), [sink](auto*) {}});
  copy->set_level(target->level());
  return copy;
}

} // namespace althing::detail
