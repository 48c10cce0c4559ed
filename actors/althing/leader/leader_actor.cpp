#include "althing/detail/conversions.hpp"
#include "althing/leader/producer.hpp"
#include "althing/shell/spawn.hpp"

namespace althing::detail {

namespace {

class leader_shell : public shell<internal_leader::base>,
                     private producer::journal {
public:
  leader_shell(caf::actor_config& config, actor_setup setup)
    : shell(config, std::move(setup)),
      producer_(node(), *this,
                [this](const std::string& to, const pb::LevelCheck& check) {
                  pb::Frame frame;
                  *frame.mutable_level_check() = check;
                  send_to_peer(to, std::move(frame));
                }) {
  }

  behavior_type make_behavior() override {
    return {
      [this](confirm_leader_request) { return confirm_leadership(); },
      [this](transfer_request& request) { return transfer(request); },
      [this](run_now) { run_and_rearm(); },
      [this](const alarm& rung) { on_alarm(rung); },
      [this](token_granted& granted) { producer().grant(std::move(granted)); },
      [this](token_revoked) { producer().revoke(); },
      [this](voters_committed& x) {
        producer().on_voters(std::move(x.voters));
      },
      [this](const view_changed& changed) { producer().on_view(changed.view); },
      [this](const registry_progress& progress) {
        producer().on_progress(progress.applied, progress.cluster_time,
                               progress.has_sessions);
      },
      [this](local_proposal& local) {
        producer().propose(std::move(local.proposal),
                           [this](pb::Verdict response) {
                             shim::send(this, actors().replica,
                                        local_response{std::move(response)});
                           });
      },
      [this](const voter_update& update) {
        producer().on_voter_update(update);
      },
      [this](link_frame& remote) { on_frame(remote.from->name, remote.frame); },
    };
  }

private:
  detail::producer& producer() {
    schedule_run();
    return producer_;
  }

  void on_frame(const std::string& from, pb::Frame& frame) {
    if (frame.has_level_check()) {
      producer().on_level_check(from, frame.level_check());
      return;
    }
    producer().propose(std::move(*frame.mutable_petition()),
                       [this, from](pb::Verdict response) {
                         pb::Frame answer;
                         *answer.mutable_verdict() = std::move(response);
                         send_to_peer(from, std::move(answer));
                       });
  }

  instant run() override {
    producer_.run();
    return producer_.deadline();
  }

  void stop() override {
    producer_.revoke();
    for (auto& [id, answer] : std::exchange(awaited_, {}))
      answer();
  }

  caf::result<leadership> confirm_leadership() {
    auto promise = make_response_promise<leadership>();
    pb::Petition proposal;
    proposal.mutable_confirm();
    producer().propose(std::move(proposal),
                       [promise, view = producer_.own_view()](
                         const pb::Verdict& response) mutable {
                         if (response.has_refusal())
                           promise.deliver(to_caf_error(response.refusal()));
                         else
                           promise.deliver(leadership{from_pb(view.leader()),
                                                      epoch{view.epoch()}});
                       });
    return promise;
  }

  /// The registry actor sees a transfer through, as it outlives the token.
  caf::result<leadership> transfer(transfer_request& request) {
    if (auto refused = producer_.check_token())
      return to_caf_error(*refused);
    auto promise = make_response_promise<leadership>();
    promise.delegate(actors().facade, std::move(request));
    return promise;
  }

  void append(append_request request, index_callback done) override {
    ask_journal<index_reply>(std::move(request), std::move(done));
  }

  void confirm(confirm_request request, index_callback done) override {
    ask_journal<index_reply>(std::move(request), std::move(done));
  }

  void hand_over(hand_over_request request,
                 std::function<void(rejection)> done) override {
    order(std::move(request), std::move(done));
  }

  void change_voters(voter_change_request request,
                     std::function<void(rejection)> done) override {
    order(std::move(request), std::move(done));
  }

  template <class Request>
  void order(Request request, std::function<void(rejection)> done) {
    ask_journal<empty_result>(
      std::move(request), [done = std::move(done)](index_or_error result) {
        const auto* error = std::get_if<pb::Error>(&result);
        done(error != nullptr ? rejection{*error} : std::nullopt);
      });
  }

  /// Only the journal's own refusal shows that nothing was appended, so a
  /// request that it never answers gets no response.
  template <class Result, class Request>
  void ask_journal(Request request, index_callback done) {
    auto id = ++last_request_;
    auto shared = std::make_shared<index_callback>(std::move(done));
    if constexpr (std::is_same_v<Request, confirm_request>)
      awaited_[id] = [shared] { (*shared)(reject::with(errc::not_leader)); };
    auto finish = [this, id, shared](index_or_error result) {
      awaited_.erase(id);
      (*shared)(std::move(result));
      schedule_run();
    };
    shim::request(this, actors().journal, caf::infinite, std::move(request))
      .then(
        [finish]([[maybe_unused]] const Result& result) {
          if constexpr (std::is_same_v<Result, index_reply>)
            finish(result.index);
          else
            finish(log_index{});
        },
        [finish](const caf::error& error) {
          if (auto code = althing::code_of(error);
              code && code != errc::node_failed)
            finish(from_caf_error(error));
        });
  }

  detail::producer producer_;
  uint64_t last_request_ = 0;
  /// Refuses the confirmations that are open when the node stops.
  std::map<uint64_t, std::function<void()>> awaited_;
};

} // namespace

internal_leader spawn_leader(caf::actor_system& system, actor_setup setup) {
  return system.spawn<leader_shell>(std::move(setup));
}

} // namespace althing::detail
