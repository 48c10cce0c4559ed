#include "althing/journal/etcd/contacts.hpp"

namespace althing::detail::etcd {

void contacts::set_voter_list(const pb::etcd::Roster& voter_list) {
  auto before = std::exchange(all_, {});
  for (const auto& voter : voter_list.voters()) {
    const auto& name = voter.node().name();
    if (auto known = before.find(name);
        known != before.end()
        && known->second.listed.process() == voter.process())
      all_.insert(before.extract(known));
    else if (name != node_.self.name())
      all_[name] = {.listed = voter, .silent_since = node_.now()};
  }
}

void contacts::start_afresh() {
  for (auto& [name, other] : all_)
    other.silent_since = node_.now();
}

void contacts::on_answer(const link& from, const pb::Beat& answer) {
  auto found = all_.find(from.name);
  if (found == all_.end())
    return;
  auto& other = found->second;
  other.answer = answer;
  other.process = from.process;
  other.answered_at = other.silent_since = node_.now();
  other.is_cut_off = false;
}

void contacts::on_lost(const std::string& name) {
  if (auto found = all_.find(name); found != all_.end())
    found->second.is_cut_off = true;
}

bool contacts::is_responsive(const contact& other) const {
  return !other.is_cut_off
         && node_.now() - other.silent_since < node_.election_timeout;
}

uint64_t contacts::reach() const {
  auto since = node_.now() - node_.election_timeout;
  return static_cast<uint64_t>(
    std::count_if(all_.begin(), all_.end(), [since](const auto& x) {
      return !x.second.is_cut_off && x.second.answered_at > since;
    }));
}

bool contacts::may_answer(const std::string& name) const {
  return std::any_of(all_.begin(), all_.end(), [&](const auto& x) {
    return (name.empty() || x.first == name) && is_responsive(x.second);
  });
}

const contacts::contact* contacts::successor(const std::string& name,
                                             uint64_t round) const {
  for (const auto& [own, other] : all_)
    if ((name.empty() || own == name) && is_responsive(other)
        && other.answer.round() >= round && other.answer.can_lead()
        && other.process.value == other.listed.process())
      return &other;
  return nullptr;
}

} // namespace althing::detail::etcd
