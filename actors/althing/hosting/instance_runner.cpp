#include "althing/hosting/instance_runner.hpp"

#include "althing/hosting/activation_table.hpp"
#include "althing/hosting/call_factory.hpp"
#include "althing/hosting/factory_table.hpp"
#include "althing/mail/router_inbox.hpp"
#include "althing/metrics/ledger.hpp"
#include "althing/shim/system.hpp"

namespace althing::detail {

std::variant<uint64_t, std::string>
instance_runner::start(const pb::Job& job, uint64_t index, revision token) {
  instance_context context{
    parts_.inbox->system(),
    job.path(),
    job_id{job.id()},
    index,
    job.spec().config(),
    {instance_lock(job.path(), index), token},
    parts_.counts->for_instance(job_id{job.id()}, job.path(), index, token),
    node_.self.name(),
    actors_.facade,
    parts_.inbox->locator()};
  auto factory = parts_.factories->find(job.spec().type());
  auto made = factory ? call_factory(factory, context)
                      : "this member has no factory for " + job.spec().type();
  if (auto* failure = std::get_if<std::string>(&made)) {
    parts_.counts->close(context.metrics);
    return std::move(*failure);
  }
  auto& handle = std::get<caf::actor>(made);
  auto activation = node_.env->random_id();
  parts_.activations->open(activation, handle);
  monitors_.add(handle, activation,
                [this, activation](const caf::error& reason) {
                  on_down(activation, reason);
                });
  attempts_[activation] = {std::move(handle), context.metrics};
  return activation;
}

void instance_runner::ask_to_stop(uint64_t actor) {
  parts_.activations->shut(actor);
  caf::anon_send_exit(attempts_.at(actor).handle,
                      caf::exit_reason::user_shutdown);
}

void instance_runner::kill(uint64_t actor) {
  caf::anon_send_exit(attempts_.at(actor).handle, caf::exit_reason::kill);
}

void instance_runner::kill_all() {
  for (const auto& [activation, each] : std::exchange(attempts_, {}))
    caf::anon_send_exit(each.handle, caf::exit_reason::kill);
}

void instance_runner::on_down(uint64_t actor, const caf::error& reason) {
  parts_.activations->shut(actor);
  parts_.counts->close(attempts_.extract(actor).mapped().metrics);
  shim::anon_send(actors_.router, actor_ended{actor});
  if (!reason)
    on_down_(actor, "it has ended by itself");
  else
    on_down_(actor, althing::code_of(reason)
                      ? describe(reason)
                      : shim::render(parts_.inbox->system(), reason));
}

} // namespace althing::detail
