#pragma once

#include "althing/client.hpp"
#include "althing/handles.hpp"
#include "althing/instances.hpp"
#include "althing/node_options.hpp"
#include "althing/registration.hpp"
#include "althing/sharded.hpp"

#include <memory>

namespace althing {

namespace detail {
class assembly;
struct node_access;
} // namespace detail

namespace testing {
class simulation;
} // namespace testing

/// Registers Althing's types and loads CAF's I/O module. Call it on the host's
/// configuration before the actor system exists.
void configure(caf::actor_system_config& config);

struct singleton_options {
  /// As in `job_spec`.
  bool early_takeover = false;
};

/// A member of a cluster, running inside the host's actor system. Destroy it
/// before that system.
class node {
public:
  /// Returns once the port is bound and the data directory is recovered. The
  /// node then finds its cluster by itself, and requests wait for that.
  static caf::expected<node> start(caf::actor_system& system,
                                   node_options options);

  node(node&&) noexcept = default;
  node& operator=(node&& other) noexcept;
  node(const node&) = delete;
  node& operator=(const node&) = delete;

  ~node();

  /// Stops the instances, leaves the cluster, hands over leadership, answers
  /// open requests and waits for the node's actors. It blocks, so call it from
  /// a thread of the host's own and not from an actor. A second call does
  /// nothing.
  void stop();

  membership_actor membership() const;

  leader_actor leader() const;

  /// It has an admin's rights, and killing it stops the node.
  registry_actor registry() const;

  /// Registers this process's actors under names.
  names_actor names() const;

  /// Makes handles for entities, sharded actors, jobs and named actors.
  althing::locator locator() const;

  /// For actors that are no instances. Series without a job are never pulled.
  recorder metrics(job_id job) const;

  /// Has one instance run among all members that make this call, and returns a
  /// handle for it, without blocking. `name` is a job's path, which serves as
  /// its type too. A job that exists is left as it is. `factory` is a
  /// `job_factory`.
  template <class Handle = caf::actor, class Factory>
  caf::expected<Handle> singleton(const std::string& name, Factory factory,
                                  const singleton_options& options = {}) const {
    auto spawn =
      [factory = std::move(factory)](const instance_context& context) mutable {
        return caf::actor_cast<caf::actor>(factory(context));
      };
    if (auto refused = declare_singleton(name, std::move(spawn), options))
      return refused;
    return locator().job<Handle>(name, {.waits = true});
  }

  /// Offers to host the entities of a type, and creates the type unless it
  /// exists. It does not block: calls wait until the type is there.
  ///
  /// A handler is a function `(entity<State>& self, const Message&)`. It
  /// returns nothing, a Protobuf message, a `caf::expected` of either, or a
  /// `caf::error` from `refuse`. It may run more than once for one message, and
  /// on two members at once, though only one run counts. So it must not block,
  /// and must reach the outside only through `self`.
  template <class State, class... Handlers>
  handles_by_id entities(std::string type, entity_options options,
                         Handlers... handlers) const {
    return declare(detail::define_entity<State>(
      std::move(type), std::move(options), std::move(handlers)...));
  }

  template <class State, class First, class... Handlers>
  requires(!std::is_same_v<First, entity_options>) handles_by_id
    entities(std::string type, First first, Handlers... others)
  const {
    return entities<State>(std::move(type), entity_options{}, std::move(first),
                           std::move(others)...);
  }

  /// Offers to run one plain actor for each id of a type, without blocking.
  /// `factory` is like a `sharded_factory`, but may return a typed actor.
  template <class Factory>
  handles_by_id sharded(std::string type, Factory factory,
                        sharded_options options = {}) const {
    return declare(
      std::move(type), std::move(options),
      [factory = std::move(factory)](const sharded_context& context) mutable {
        return caf::actor_cast<caf::actor>(factory(context));
      });
  }

  /// For plain threads, with the node's own rights. It does not keep the node
  /// running.
  althing::client client() const;

  /// The handle to give to `caf::io::publish`, or to code that you trust less.
  /// It has the rights of a client's certificate. Killing it leaves the node
  /// running, and the next call makes another.
  registry_actor client_handle() const;

  caf::actor_system& system() const;

  /// The name and the advertised addresses.
  node_address address() const;

private:
  friend struct detail::node_access;
  friend class testing::simulation;

  explicit node(std::shared_ptr<detail::assembly> parts);

  caf::error declare_singleton(const std::string& name, job_factory factory,
                               const singleton_options& options) const;

  handles_by_id declare(detail::entity_definition definition) const;

  handles_by_id declare(std::string type, sharded_options options,
                        sharded_factory factory) const;

  std::shared_ptr<detail::assembly> parts_;
};

} // namespace althing
