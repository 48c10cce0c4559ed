#include "althing/cli/commands.hpp"
#include "althing/cli/exit_status.hpp"
#include "althing/cli/runtime_host.hpp"
#include "althing/cli/text_output.hpp"
#include "althing/detail/environment.hpp"
#include "althing/requests/caller.hpp"
#include "althing/system/descriptor.hpp"

#include <fmt/format.h>

#include <condition_variable>
#include <deque>
#include <mutex>

namespace althing::detail::cli {

namespace {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()
      || std::fflush(stdout) != 0)
    throw command_error{exit_status::refused,
                        "cannot write the result: " + errno_text()};
}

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
      registry_([this](pb::Frame x) { channel_->send(std::move(x)); }, [] {}) {
  }

  caller& registry() {
    return registry_;
  }

  /// Sends what is queued, and handles the next frame.
  void step() {
    registry_.flush();
    std::unique_lock lock{inbox_->mutex};
    inbox_->has_news.wait(lock, [this] { return !inbox_->frames.empty(); });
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
  if (!message.has_error())
    return;
  const auto& error = message.error();
  auto line = fmt::format("{}: {}", name_of(code_of(error)), error.message());
  if (is_unreachable(error))
    line += fmt::format(" (tried {})", fmt::join(command.endpoints, ", "));
  throw command_error{is_unreachable(error) ? exit_status::unreachable
                                            : exit_status::refused,
                      command.as_json ? http::to_json(error).dump(
                        -1, ' ', false, http::json::error_handler_t::replace)
                                      : line,
                      command.as_json};
}

[[noreturn]] void watch(const client_command& command,
                        blocking_caller& cluster) {
  cluster.registry().watch(
    command.request,
    [&command](const pb::Reply& reply) {
      check(command, reply);
      if (command.as_json)
        print(http::progress_line(reply.revision()));
    },
    [&command, &cluster](const pb::WatchBatch& batch) {
      check(command, batch);
      if (command.as_json)
        print(http::to_lines(batch));
      else
        for (const auto& event : batch.events())
          print(event_text(http::to_json(event)));
      cluster.registry().acknowledge(batch.id());
    });
  for (;;)
    cluster.step();
}

/// Joins the pages of a listing.
pb::Reply fetch_all(client_command& command, blocking_caller& cluster) {
  pb::Reply all;
  for (auto has_more = true; has_more;) {
    auto page = cluster.call(command.request);
    check(command, page);
    has_more = page.more();
    if (has_more && command.request.has_list())
      command.request.mutable_list()->set_after(page.entries().rbegin()->key());
    else if (has_more)
      command.request.mutable_children()->set_after(*page.children().rbegin());
    all.MergeFrom(page);
  }
  all.set_more(false);
  return all;
}

} // namespace

void run(client_command command) {
  blocking_caller cluster{command.endpoints};
  if (command.request.has_watch())
    watch(command, cluster);
  auto operation = command.request.operation_case();
  auto reply = fetch_all(command, cluster);
  if (command.as_json) {
    print(http::to_line(http::to_json(operation, reply)));
  } else if (operation == pb::Request::kGet) {
    // A file or a pipe gets exactly the bytes that were stored.
    const auto& value = reply.entries(0).value();
    print(value);
    if (::isatty(STDOUT_FILENO) != 0 && !value.ends_with('\n'))
      print("\n");
  } else {
    print(to_text(operation, http::to_json(operation, reply)));
  }
}

} // namespace althing::detail::cli
