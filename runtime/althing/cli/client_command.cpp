#include "althing/cli/commands.hpp"
#include "althing/cli/exit_status.hpp"
#include "althing/cli/runtime_host.hpp"
#include "althing/cli/text_output.hpp"
#include "althing/coordination/lock_observer.hpp"
#include "althing/detail/environment.hpp"
#include "althing/requests/caller.hpp"

#include <fmt/format.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include <unistd.h>

namespace althing::detail::cli {

namespace {

/// Runs a `caller` on the calling thread.
class blocking_caller {
public:
  explicit blocking_caller(const std::vector<std::string>& endpoints)
    : host_(endpoints),
      channel_(host_.open_channel([box = inbox_](pb::Frame frame) {
        std::lock_guard lock{box->mutex};
        box->frames.push_back(std::move(frame));
        box->has_news.notify_one();
      })),
      registry_(
        *host_.context().env,
        [this](pb::Frame x) { channel_->send(std::move(x)); }, [] {}) {
  }

  caller& registry() {
    return registry_;
  }

  /// Sends what is queued, and handles the next frame.
  void step() {
    auto due = std::min(registry_.run(), registry_.env().now() + 1s);
    std::unique_lock lock{inbox_->mutex};
    if (!inbox_->has_news.wait_until(
          lock, due, [this] { return !inbox_->frames.empty(); }))
      return;
    auto frame = std::move(inbox_->frames.front());
    inbox_->frames.pop_front();
    lock.unlock();
    registry_.receive(*frame.mutable_replies());
  }

  pb::Reply call(pb::Request request) {
    std::optional<pb::Reply> result;
    registry_.call(std::move(request),
                   [&result](pb::Reply& reply) { result = std::move(reply); });
    while (!result)
      step();
    return std::move(*result);
  }

private:
  struct inbox {
    std::mutex mutex;
    std::condition_variable has_news;
    std::deque<pb::Frame> frames;
  };

  std::shared_ptr<inbox> inbox_ = std::make_shared<inbox>();
  runtime_host host_;
  std::unique_ptr<channel> channel_;
  caller registry_;
};

template <class Message>
void check(const client_command& command, const Message& message) {
  if (message.has_error())
    throw refusal_error(command.flags, message.error());
}

[[noreturn]] void watch(const client_command& command,
                        blocking_caller& cluster) {
  auto as_json = command.flags.as_json;
  cluster.registry().watch(
    command.request,
    [&](const pb::Reply& reply) {
      check(command, reply);
      if (as_json)
        print(http::progress_line(reply.revision()));
    },
    [&](const pb::WatchBatch& batch) {
      check(command, batch);
      if (as_json)
        print(http::to_lines(batch));
      else
        for (const auto& event : batch.events())
          print(event_text(http::to_json(event)));
      cluster.registry().acknowledge(batch.id());
    });
  for (;;)
    cluster.step();
}

[[noreturn]] void observe(const client_command& command,
                          blocking_caller& cluster) {
  std::shared_ptr<lock_observer> observer;
  std::string shown;
  lock_observer::handlers on;
  on.started = [&command](const pb::Reply& reply) { check(command, reply); };
  on.ended
    = [&command](const pb::Error& x) { throw refusal_error(command.flags, x); };
  on.changed = [&](const std::vector<pb::Lock>& states) {
    for (const auto& state : states) {
      auto lock = http::to_json(state);
      auto line
        = command.flags.as_json ? http::to_line(lock) : elected_text(lock);
      if (std::exchange(shown, line) != line)
        print(line);
    }
    observer->acknowledge();
  };
  observer = lock_observer::start(cluster.registry(), command.request, on);
  for (;;)
    cluster.step();
}

void turn_page(pb::Request& request, const pb::Reply& page) {
  if (request.has_list())
    request.mutable_list()->set_after(page.entries().rbegin()->key());
  else if (request.has_children())
    request.mutable_children()->set_after(*page.children().rbegin());
  else if (request.has_locks())
    request.mutable_locks()->set_after(page.locks().rbegin()->name());
  else
    request.mutable_sessions()->set_after(
      std::to_string(page.sessions().rbegin()->id()));
}

/// Joins the pages of a listing.
pb::Reply fetch_all(client_command& command, blocking_caller& cluster) {
  pb::Reply all;
  for (auto has_more = true; has_more;) {
    auto page = cluster.call(command.request);
    check(command, page);
    has_more = page.more();
    if (has_more)
      turn_page(command.request, page);
    all.MergeFrom(page);
  }
  all.set_more(false);
  return all;
}

} // namespace

command_error refusal_error(const connection_flags& flags,
                            const pb::Error& error) {
  auto line = fmt::format("{}: {}", name_of(code_of(error)), error.message());
  if (is_unreachable(error))
    line += fmt::format(" (tried {})", fmt::join(flags.endpoints, ", "));
  if (flags.as_json) {
    line = http::to_line(http::to_json(error));
    line.pop_back();
  }
  return {is_unreachable(error) ? exit_status::unreachable
                                : exit_status::refused,
          line, flags.as_json};
}

void run(client_command command) {
  blocking_caller cluster{command.flags.endpoints};
  if (command.request.has_watch())
    watch(command, cluster);
  if (command.is_stream)
    observe(command, cluster);
  auto operation = command.request.operation_case();
  auto reply = fetch_all(command, cluster);
  if (command.flags.as_json) {
    print(http::to_line(http::to_json(operation, reply)));
  } else if (operation == pb::Request::kGet) {
    // A file or a pipe gets exactly the bytes that were stored.
    const auto& value = reply.entries(0).value();
    print(value);
    if (::isatty(STDOUT_FILENO) != 0 && !value.ends_with('\n'))
      print("\n");
  } else if (command.request.put().sequence()) {
    print(reply.key() + '\n');
  } else {
    print(to_text(operation, http::to_json(operation, reply)));
  }
}

} // namespace althing::detail::cli
