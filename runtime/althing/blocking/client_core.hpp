#pragma once

// What the blocking API is made of. All the logic runs as tasks inside the
// registry actor; a thread only hands them over and waits.

#include "althing/blocking/reply_slot.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/host/assembly.hpp"
#include "althing/registry/facade/thread_calls.hpp"
#include "althing/requests/caller.hpp"

#include <future>

namespace althing::detail {

class client_core {
public:
  client_core(assembly::pointer parts, bool owns_parts)
    : parts_(std::move(parts)), owns_parts_(owns_parts),
      calls_(parts_->actors().registry) {
  }

  client_core(const client_core&) = delete;
  client_core& operator=(const client_core&) = delete;

  ~client_core() {
    if (owns_parts_)
      parts_->stop();
  }

  const assembly& parts() const {
    return *parts_;
  }

  /// If the registry actor has stopped, the work is dropped.
  void post(thread_calls::work run) {
    calls_.post(std::move(run));
  }

private:
  assembly::pointer parts_;
  bool owns_parts_;
  thread_calls calls_;
};

inline caf::expected<void>
without_result(const caf::expected<empty_result>& x) {
  if (!x)
    return x.error();
  return {};
}

/// Owns a task that lives in the registry actor.
template <class Task>
class task_handle {
public:
  explicit task_handle(std::shared_ptr<client_core> core)
    : core_(std::move(core)),
      id_(core_->parts().context().new_link_id().value) {
  }

  task_handle(const task_handle&) = delete;
  task_handle& operator=(const task_handle&) = delete;

  ~task_handle() {
    core_->post([id = id_](caller&, task_store& tasks) { tasks.erase(id); });
  }

  const std::shared_ptr<client_core>& core() const {
    return core_;
  }

  /// The arguments go to the task's constructor, after the caller.
  template <class... Arguments>
  void start(Arguments... arguments) const {
    core_->post([id = id_, arguments...](caller& registry, task_store& tasks) {
      tasks[id] = Task::start(registry, arguments...);
    });
  }

  void with_task(std::function<void(Task&)> use) const {
    core_->post([id = id_, use = std::move(use)](caller&, task_store& tasks) {
      if (auto found = tasks.find(id); found != tasks.end())
        use(*std::static_pointer_cast<Task>(found->second));
    });
  }

  /// Calls the member that ends the task, which goes on through an outage. The
  /// thread does not wait for that.
  caf::expected<void> finish(void (Task::*end)(caller::reply_handler)) const {
    auto slot = reply_slot<empty_result>::make();
    with_task(
      [end, fill = std::move(slot.first)](Task& task) { (task.*end)(fill); });
    if (slot.second.wait_for(limits::default_timeout)
        != std::future_status::ready)
      return to_caf_error(reject::with(errc::outcome_unknown));
    return without_result(slot.second.get());
  }

private:
  std::shared_ptr<client_core> core_;
  uint64_t id_;
};

} // namespace althing::detail
