#include "althing/journal/etcd/enrolment.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/conversions.hpp"

#include <fmt/format.h>

namespace althing::detail::etcd {

void enrolment::run() {
  const auto& voter_list = state_.voter_list().value;
  if (std::exchange(checked_version_, voter_list.version())
        == voter_list.version()
      && (is_enrolled_ || change_))
    return;
  const auto& name = node_.self.name();
  auto own
    = std::find_if(voter_list.voters().begin(), voter_list.voters().end(),
                   [&](const auto& x) { return x.node().name() == name; });
  auto is_listed = own != voter_list.voters().end();
  is_enrolled_ = is_listed && own->process() == node_.process.value;
  was_enrolled_ = was_enrolled_ || is_enrolled_;
  if (is_enrolled_)
    return;
  // No directory shows which of the two is the rightful one, so the later is.
  if (is_listed && was_enrolled_)
    throw fatal_error{
      fmt::format("another node has started under the name {}, at {}", name,
                  own->node().address())};
  if (!is_listed && voter_list.voters_size() >= max_voters)
    throw fatal_error{fmt::format(
      "the cluster has {} voters already; join it as a worker", max_voters)};
  api::Voter self;
  *self.mutable_node() = node_.self;
  self.set_process(node_.process.value);
  self.set_member_ttl_ms(to_milliseconds(node_.member_ttl));
  rewrite({name}, &self);
}

void enrolment::forget_the_silent(const contacts& others) {
  if (change_)
    return;
  std::set<std::string> gone;
  auto now = node_.now();
  for (const auto& [name, other] : others.all()) {
    timespan ttl = std::chrono::milliseconds{other.listed.member_ttl_ms()};
    if (now - other.silent_since > std::max(forget_after_, 2 * ttl))
      gone.insert(name);
  }
  if (!gone.empty())
    rewrite(gone, nullptr);
}

void enrolment::rewrite(const std::set<std::string>& without,
                        const api::Voter* with) {
  const auto& before = state_.voter_list();
  std::map<std::string, const api::Voter*> voters;
  for (const auto& voter : before->voters())
    if (!without.contains(voter.node().name()))
      voters[voter.node().name()] = &voter;
  if (with != nullptr)
    voters[with->node().name()] = with;
  api::Roster after;
  after.set_version(before->version() + 1);
  for (const auto& [name, voter] : voters)
    *after.add_voters() = *voter;
  change_ = state_.transact(transaction{keys_}
                              .expect<api::Charter>(state_.bootstrap().bytes)
                              .expect<api::Roster>(before.bytes)
                              .set(after)
                              .read_state());
}

} // namespace althing::detail::etcd
