#include "althing/node.hpp"

#include "althing/blocking/client_core.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/host/assembly.hpp"
#include "althing/host/system_platform.hpp"
#include "althing/node/types.hpp"
#include "althing/sharding/declaration.hpp"

#include <caf/io/middleman.hpp>

namespace althing {

void configure(caf::actor_system_config& config) {
  detail::register_types(config);
  config.load<caf::io::middleman>();
}

caf::expected<node> node::start(caf::actor_system& system,
                                node_options options) {
  if (auto refused = detail::check_types(system))
    return refused;
  // A voter's longest steps would hold up the host's own brokers.
  detail::system_platform platform{system, detail::placement::own_thread};
  auto parts = detail::assembly::start_node(platform, std::move(options));
  if (!parts)
    return std::move(parts.error());
  return node{std::move(*parts)};
}

node::node(std::shared_ptr<detail::assembly> parts) : parts_(std::move(parts)) {
}

node& node::operator=(node&& other) noexcept {
  if (this != &other) {
    stop();
    parts_ = std::move(other.parts_);
  }
  return *this;
}

node::~node() {
  stop();
}

void node::stop() {
  if (parts_)
    parts_->stop();
}

membership_actor node::membership() const {
  return parts_->actors().membership;
}

leader_actor node::leader() const {
  return parts_->actors().leader;
}

registry_actor node::registry() const {
  return parts_->actors().facade;
}

names_actor node::names() const {
  return parts_->actors().host;
}

locator node::locator() const {
  return parts_->locator();
}

recorder node::metrics(job_id job) const {
  return parts_->metrics(job);
}

caf::error node::declare_singleton(const std::string& name, job_factory factory,
                                   const singleton_options& options) const {
  auto refused = parts_->declare_singleton(name, std::move(factory),
                                           options.early_takeover);
  return refused ? detail::to_caf_error(*refused) : caf::error{};
}

handles_by_id node::declare(detail::entity_definition definition) const {
  handles_by_id handles{
    [all = locator(), type = definition.name](const std::string& id) {
      return all.entity(type, id);
    }};
  parts_->declare({std::move(definition)});
  return handles;
}

handles_by_id node::declare(std::string type, sharded_options options,
                            sharded_factory factory) const {
  handles_by_id handles{[all = locator(), type](const std::string& id) {
    return all.sharded(type, id);
  }};
  parts_->declare({detail::sharded_definition{
    std::move(type), std::move(options), std::move(factory)}});
  return handles;
}

althing::client node::client() const {
  return althing::client{std::make_shared<detail::client_core>(parts_, false)};
}

registry_actor node::client_handle() const {
  return parts_->client_handle();
}

caf::actor_system& node::system() const {
  return parts_->actors().facade.home_system();
}

node_address node::address() const {
  return detail::from_pb(parts_->context().self);
}

} // namespace althing
