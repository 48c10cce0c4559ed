#include "althing/leader/support_check.hpp"

#include "althing/membership/releases.hpp"

#include <algorithm>

namespace althing::detail {

support_check::support_check(const node_context& node)
  : node_(node), round_(node.env->random_id()), ask_at_(node.now()),
    // A refusal must arrive well within a request's default timeout.
    end_at_(ask_at_ + std::clamp<timespan>(node.election_timeout, 500ms, 2s)),
    answers_{{node.self.name(), node.max_level}} {
}

std::set<std::string>
support_check::take_due(const std::set<std::string>& voters) {
  if (node_.now() < ask_at_)
    return {};
  ask_at_ = node_.now() + 100ms;
  auto silent = voters;
  std::erase_if(silent, [this](const auto& x) { return answers_.contains(x); });
  return silent;
}

pb::LevelCheck support_check::question() const {
  pb::LevelCheck check;
  check.set_round(round_);
  return check;
}

void support_check::on_answer(const std::string& voter,
                              const pb::LevelCheck& answer) {
  if (answer.round() == round_)
    note(voter, cluster_level{answer.max_level()});
}

void support_check::note(const std::string& voter, cluster_level supported) {
  auto& known = answers_.try_emplace(voter, supported).first->second;
  known = std::min(known, supported);
}

bool support_check::is_over(const std::set<std::string>& voters) const {
  return node_.now() >= end_at_
         || std::all_of(voters.begin(), voters.end(),
                        [this](const auto& x) { return answers_.contains(x); });
}

std::variant<cluster_level, pb::Error>
support_check::outcome(const std::set<std::string>& voters,
                       cluster_level current) const {
  auto lowest = node_.max_level;
  auto highest = node_.max_level;
  std::set<std::string> behind;
  for (const auto& name : voters) {
    auto answer = answers_.find(name);
    auto supported
      = answer != answers_.end() ? answer->second : cluster_level{};
    lowest = std::min(lowest, supported);
    highest = std::max(highest, supported);
    if (supported <= current)
      behind.insert(name);
  }
  if (lowest <= current && highest > current)
    return lack_of_support(behind, current.next());
  return std::max(lowest, current);
}

} // namespace althing::detail
