#pragma once

#include <functional>
#include <map>
#include <string>
#include <type_traits>

namespace caf {
class actor;
} // namespace caf

namespace althing {

struct instance_context;

/// Spawns one instance. It is called inside an actor of Althing's, so it must
/// not block. If it throws or returns null, that counts as a crash.
///
/// The instance is stopped with an exit message, and killed after a grace
/// period. If it ends by itself, for any reason, it is started again.
class job_factory : public std::function<caf::actor(const instance_context&)> {
public:
  job_factory() = default;

  job_factory(std::nullptr_t) {
  }

  /// It may return a typed actor too.
  template <class Factory>
  requires(
    !std::is_same_v<
      Factory,
      job_factory> && std::is_invocable_v<Factory&, const instance_context&>)
    job_factory(Factory factory)
    : function(untyped(std::move(factory))) {
  }

private:
  // `Actor` puts off the need for CAF's headers until this is used.
  template <class Factory, class Actor = caf::actor>
  static auto untyped(Factory factory) {
    if constexpr (std::is_invocable_r_v<Actor, Factory&,
                                        const instance_context&>)
      return factory;
    else
      return [typed = std::move(factory)](const instance_context& at) mutable {
        return actor_cast<Actor>(typed(at));
      };
  }
};

/// By type. It also takes a map of plain `std::function`s.
class job_factories : public std::map<std::string, job_factory> {
public:
  using map::map;

  template <class Factory>
  job_factories(const std::map<std::string, Factory>& all)
    : map(all.begin(), all.end()) {
  }
};

} // namespace althing
