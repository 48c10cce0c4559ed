#pragma once

#include "althing/calls.hpp"
#include "althing/entities.hpp"
#include "althing/limits.hpp"

#include <caf/actor.hpp>
#include <caf/actor_cast.hpp>
#include <caf/message.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace althing {

namespace detail {
class router_inbox;
} // namespace detail

/// Which actor a handle sends each message to. With none of the first three
/// set, the actors take turns.
struct route {
  /// An instance's index, or the id of a registration in a group.
  std::optional<uint64_t> instance{};
  /// Messages with one key go to one actor, from every node, for as long as the
  /// number of actors stays the same. That is no ownership: use entities for
  /// state. It is called on the sender's thread, with every message of any
  /// type.
  std::function<std::string(const caf::message&)> key{};
  /// To every actor. A request gets the first error, or else an empty answer.
  bool to_all = false;
  /// Holds messages until the timeout even if there is no such job or name yet.
  bool waits = false;
  /// For holding a message during a hand-over and for the answer, together.
  timespan timeout = std::chrono::seconds{10};
};

/// Makes local handles for actors that may be anywhere in the cluster. They are
/// cheap, and stay valid when the actors move. `Handle` may be a typed actor,
/// which is not checked. A malformed path or name shows in each answer.
class locator {
public:
  locator() = default;

  template <class Handle = caf::actor>
  Handle job(const std::string& path, route how = {}) const {
    return caf::actor_cast<Handle>(make(true, path, std::move(how)));
  }

  template <class Handle = caf::actor>
  Handle named(const std::string& name, route how = {}) const {
    return caf::actor_cast<Handle>(make(false, name, std::move(how)));
  }

  /// Each message is one Protobuf message, and a call that takes effect once.
  template <class Handle = caf::actor>
  Handle entity(const std::string& type, const std::string& id,
                const ask_options& options = {}) const {
    return caf::actor_cast<Handle>(make_entity(type, id, options));
  }

  /// `timeout` is as in a `route`.
  template <class Handle = caf::actor>
  Handle sharded(const std::string& type, const std::string& id,
                 timespan timeout = route{}.timeout) const {
    return caf::actor_cast<Handle>(make_sharded(type, id, timeout));
  }

private:
  friend class detail::router_inbox;

  caf::actor make(bool is_job, std::string name, route how) const;

  caf::actor make_entity(const std::string& type, const std::string& id,
                         const ask_options& options) const;

  caf::actor make_sharded(const std::string& type, const std::string& id,
                          timespan timeout) const;

  std::shared_ptr<detail::router_inbox> inbox_;
};

/// The entities or the sharded actors of one type, by their ids.
class handles_by_id {
public:
  handles_by_id() = default;

  explicit handles_by_id(std::function<caf::actor(const std::string&)> make)
    : make_(std::move(make)) {
  }

  caf::actor operator[](const std::string& id) const {
    return make_ ? make_(id) : caf::actor{};
  }

private:
  std::function<caf::actor(const std::string&)> make_;
};

} // namespace althing
