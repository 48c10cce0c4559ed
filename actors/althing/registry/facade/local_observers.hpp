#pragma once

#include "althing/registry/facade/delivery.hpp"
#include "althing/requests/caller.hpp"

namespace althing::detail {

/// The observers of locks, or of names, that actors of this process have asked
/// for. Each is tied to the life of the actor that asked.
template <class Observer, class State, class Info>
class local_observers {
public:
  local_observers(caller& registry, shim::monitors& monitors,
                  update_sender<Info> deliver)
    : registry_(registry), monitors_(monitors), deliver_(std::move(deliver)) {
  }

  void start(pb::Request read, const caf::actor& owner,
             const promise_of<watch_started>& promise) {
    auto id = watch_id{registry_.new_id()};
    monitors_.add(owner, id.value, [this, id](const caf::error&) { stop(id); });
    observers_[id].owner = owner;
    typename Observer::handlers on;
    on.started = [this, id, answer = promise](pb::Reply& reply) mutable {
      if (!reply.has_error()) {
        answer.deliver(watch_started{id});
        return;
      }
      answer.deliver(to_caf_error(reply.error()));
      stop(id);
    };
    on.changed = [this, id](std::vector<State> states) {
      show(id, std::move(states), 0);
    };
    on.ended = [this, id, owner](const pb::Error& reason) {
      shim::anon_send(owner, watch_ended{id, to_caf_error(reason)});
      stop(id);
    };
    auto started = Observer::start(registry_, std::move(read), std::move(on));
    // It may have been refused on the spot.
    if (auto found = observers_.find(id); found != observers_.end())
      found->second.task = std::move(started);
  }

  void stop(watch_id id) {
    if (auto removed = observers_.extract(id))
      monitors_.remove(removed.mapped().owner, id.value);
  }

  void clear() {
    observers_.clear();
  }

private:
  struct running {
    caf::actor owner;
    std::shared_ptr<Observer> task;
  };

  void show(watch_id id, std::vector<State> states, size_t next) {
    auto found = observers_.find(id);
    if (found == observers_.end())
      return;
    if (next == states.size()) {
      found->second.task->acknowledge();
      return;
    }
    auto info = from_pb(states[next]);
    deliver_(
      found->second.owner, std::move(info),
      [this, id, states = std::move(states), next](bool was_handled) mutable {
        if (was_handled)
          show(id, std::move(states), next + 1);
        else
          stop(id);
      });
  }

  caller& registry_;
  shim::monitors& monitors_;
  update_sender<Info> deliver_;
  std::map<watch_id, running> observers_;
};

} // namespace althing::detail
