// Watches and lock observers for plain threads.

#include "althing/blocking/client_core.hpp"
#include "althing/blocking/guarded.hpp"
#include "althing/client.hpp"
#include "althing/coordination/lock_observer.hpp"

#include <deque>

namespace althing {

using namespace detail;

template <class Update>
struct scoped_stream<Update>::state {
  using source = std::conditional_t<std::is_same_v<Update, lock_info>,
                                    lock_observer, resuming_watch>;

  /// Holds one batch at most.
  struct inbox {
    std::deque<Update> updates;
    caf::error ending;
  };

  task_handle<source> task;
  std::shared_ptr<guarded<inbox>> cell = std::make_shared<guarded<inbox>>();

  /// Fills in the handlers that all sources have, and waits for the start.
  caf::error start(pb::Request request, typename source::handlers on) {
    auto slot = reply_slot<empty_result>::make();
    on.started = std::move(slot.first);
    on.ended = [box = cell](const pb::Error& reason) {
      // The stream outlasts any outage, so that error means the node's end.
      auto ending
        = is_unreachable(reason) ? stopped_error() : to_caf_error(reason);
      box->update([&ending](inbox& now) { now.ending = ending; });
    };
    task.start(std::move(request), std::move(on));
    auto result = slot.second.get();
    return result ? caf::error{} : result.error();
  }
};

template <class Update>
scoped_stream<Update>::scoped_stream(std::unique_ptr<state> started)
  : state_(std::move(started)) {
}

template <class Update>
scoped_stream<Update>::scoped_stream(scoped_stream&&) noexcept = default;

template <class Update>
scoped_stream<Update>&
scoped_stream<Update>::operator=(scoped_stream&&) noexcept = default;

template <class Update>
scoped_stream<Update>::~scoped_stream() = default;

template <class Update>
caf::expected<Update> scoped_stream<Update>::next(timespan timeout) {
  return state_->cell->wait(
    timeout, [](const auto& now) { return !now.updates.empty() || now.ending; },
    [this](auto& now) -> caf::expected<Update> {
      if (now.updates.empty())
        return now.ending ? now.ending
                          : to_caf_error(
                            reject::with(errc::timeout, "nothing has changed"));
      auto update = std::move(now.updates.front());
      now.updates.pop_front();
      if (now.updates.empty())
        state_->task.with_task(
          [](typename state::source& x) { x.acknowledge(); });
      return update;
    });
}

template class scoped_stream<watch_update>;
template class scoped_stream<lock_info>;

caf::expected<scoped_watch> client::watch(watch_request request) const {
  using state = scoped_watch::state;
  std::unique_ptr<state> started{new state{task_handle<resuming_watch>{core_}}};
  auto changed = [cell = started->cell](pb::WatchBatch& batch) {
    cell->update([&batch](state::inbox& now) {
      now.updates.push_back(from_pb(std::move(batch)));
    });
  };
  if (auto failure = started->start(to_pb(std::move(request)),
                                    {.changed = changed, .is_paced = true}))
    return failure;
  return scoped_watch{std::move(started)};
}

caf::expected<scoped_observer>
client::observe(observe_lock_request request) const {
  using state = scoped_observer::state;
  std::unique_ptr<state> started{new state{task_handle<lock_observer>{core_}}};
  auto changed = [cell = started->cell](const std::vector<pb::Lock>& states) {
    cell->update([&states](state::inbox& now) {
      for (const auto& each : states)
        now.updates.push_back(from_pb(each));
    });
  };
  if (auto failure
      = started->start(to_pb(get_lock_request{std::move(request.lock), false,
                                              request.options}),
                       {.changed = changed}))
    return failure;
  return scoped_observer{std::move(started)};
}

} // namespace althing
