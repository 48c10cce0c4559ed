#pragma once

#include "althing/client.hpp"
#include "althing/handles.hpp"
#include "althing/instances.hpp"
#include "althing/node_options.hpp"
#include "althing/registration.hpp"

#include <memory>

namespace althing {

namespace detail {
class assembly;
} // namespace detail

namespace testing {
class simulation;
} // namespace testing

/// Registers Althing's types and loads CAF's I/O module. Call it on the host's
/// configuration before the actor system exists.
void configure(caf::actor_system_config& config);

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

  /// Makes handles for jobs and named actors.
  althing::locator locator() const;

  /// For actors that are no instances. Series without a job are never pulled.
  recorder metrics(job_id job) const;

  /// Has one instance run among all members that make this call, and returns a
  /// handle for it, without blocking. `name` is a job's path, which serves as
  /// its type too. A job that exists is left as it is. `factory` is like a
  /// `job_factory`, but may return a typed actor.
  template <class Handle = caf::actor, class Factory>
  caf::expected<Handle> singleton(const std::string& name,
                                  Factory factory) const {
    auto spawn =
      [factory = std::move(factory)](const instance_context& context) mutable {
        return caf::actor_cast<caf::actor>(factory(context));
      };
    if (auto refused = declare_singleton(name, std::move(spawn)))
      return refused;
    return locator().job<Handle>(name, {.waits = true});
  }

  /// For plain threads, with the node's own rights. It does not keep the node
  /// running.
  althing::client client() const;

  /// The handle to give to `caf::io::publish`, or to code that you trust less.
  /// It has the rights of a client's certificate. Killing it leaves the node
  /// running, and the next call makes another.
  registry_actor client_handle() const;

  /// The name and the advertised addresses.
  node_address address() const;

private:
  friend class testing::simulation;

  explicit node(std::shared_ptr<detail::assembly> parts);

  caf::error declare_singleton(const std::string& name,
                               job_factory factory) const;

  std::shared_ptr<detail::assembly> parts_;
};

} // namespace althing
