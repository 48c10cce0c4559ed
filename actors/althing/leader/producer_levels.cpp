// Raising the level, and keeping older releases out of the voters.

#include "althing/leader/producer.hpp"
#include "althing/pb/journal.pb.h"

#include <fmt/core.h>

namespace althing::detail {

void producer::on_voter_update(const voter_update& update) {
  voters_and_learners_.clear();
  for (const auto& voter : update.voters)
    voters_and_learners_.insert(voter.name());
}

void producer::on_level_check(const std::string& from,
                              const pb::LevelCheck& check) {
  if (!check.is_answer()) {
    pb::LevelCheck answer;
    answer.set_round(check.round());
    answer.set_is_answer(true);
    answer.set_max_level(node_.max_level.value);
    send_(from, answer);
  } else if (leading_ && leading_->support) {
    leading_->support->on_answer(from, check);
  }
}

rejection producer::check_level_of(const pb::VoterChange& change) const {
  // Until the takeover is applied, an upgrade may be in the log unseen.
  if (!leading_->clock)
    return reject::with(errc::no_leader);
  auto level = std::max(view_.level(), leading_->promised_level.value);
  if (change.max_level() >= level)
    return std::nullopt;
  return reject::with(
    errc::forbidden,
    fmt::format("the cluster is at level {}, and {} supports only level {}; "
                "install release {} or later on it",
                level, change.name(), change.max_level(), own_release()));
}

void producer::advance_upgrades() {
  auto& support = leading_->support;
  if (!support)
    support.emplace(node_);
  auto voters = voters_and_learners_;
  voters.insert(leading_->old_enlisting.begin(), leading_->old_enlisting.end());
  if (!support->is_over(voters)) {
    for (const auto& name : support->take_due(voters))
      send_(name, support->question());
    return;
  }
  auto outcome = support->outcome(voters, cluster_level{view_.level()});
  support.reset();
  for (auto& request : std::exchange(leading_->upgrades, {})) {
    if (const auto* refusal = std::get_if<pb::Error>(&outcome))
      request.refuse(*refusal);
    else
      finish_upgrade(std::move(request), std::get<cluster_level>(outcome));
  }
}

// The upgrade goes into the journal as a write of a new kind, and not only as
// the entry's level. A 0.1.0 voter stops at the first, and would skip the
// second.
void producer::finish_upgrade(waiting request, cluster_level to) {
  if (to.value == view_.level()) {
    pb::Verdict response;
    response.mutable_upgraded()->set_level(to.value);
    request.decide(std::move(response));
    return;
  }
  leading_->promised_level = to;
  pb::Batch batch;
  batch.set_origin(request.proposal.origin());
  auto& write = *batch.add_requests() = request.proposal.upgrade();
  write.mutable_upgrade()->set_level(to.value);
  request.proposal.set_append(batch.SerializeAsString());
  queue_append(std::move(request));
}

} // namespace althing::detail
