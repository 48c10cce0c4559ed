#include "althing/journal/raft/change_queue.hpp"

#include "althing/journal/raft/voter_rules.hpp"

#include <fmt/core.h>

namespace althing::detail {

void change_queue::add(voter_change change, callback done) {
  if (waiting_.size() >= max_waiting)
    done(reject::with(errc::overloaded, "too many voter changes are waiting"));
  else
    waiting_.push_back({std::move(change), std::move(done),
                        env_.now() + patience * election_timeout_});
}

bool change_queue::advance() {
  if (waiting_.empty())
    return false;
  auto& first = waiting_.front();
  if (first.index && core_.commit() >= first.index) {
    finish(std::nullopt);
    return true;
  }
  if (env_.now() >= first.deadline) {
    finish(first.index ? reject::with(errc::outcome_unknown)
                       : reject::with(errc::unsafe_change,
                                      "an earlier change of the voters or of "
                                      "the leader is still under way"));
    return true;
  }
  if (first.index || !core_.can_reconfigure())
    return false;
  if (first.round == 0) {
    first.round = core_.confirm();
    return true;
  }
  return core_.confirmed_round() >= first.round && judge(first);
}

bool change_queue::judge(waiting& first) {
  auto next = core_.configuration();
  auto refusal = apply_change(next, first.change);
  if (refusal
      || next.SerializeAsString()
           == core_.configuration().SerializeAsString()) {
    finish(std::move(refusal));
    return true;
  }
  auto answers = core_.count_answers(next, first.round);
  if (answers >= raft::majority_of(next)) {
    first.index = core_.reconfigure(std::move(next));
    return true;
  }
  // The slower voters get as long as they would to keep a leader in office.
  first.round_deadline
    = std::min(first.round_deadline, env_.now() + election_timeout_);
  if (env_.now() < first.round_deadline)
    return false;
  finish(reject::with(
    errc::unsafe_change,
    fmt::format("only {} of the {} voters that would remain can be reached, "
                "which is no majority; remove those that are down first",
                answers, raft::count_voters(next))));
  return true;
}

void change_queue::finish(rejection result) {
  auto done = std::move(waiting_.front().done);
  waiting_.pop_front();
  done(std::move(result));
}

void change_queue::abandon(const pb::Error& refusal) {
  for (const auto& each : std::exchange(waiting_, {}))
    each.done(each.index ? reject::with(errc::outcome_unknown) : refusal);
}

} // namespace althing::detail
