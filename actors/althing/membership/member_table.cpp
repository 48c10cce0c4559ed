#include "althing/membership/member_table.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/detail/names.hpp"
#include "althing/detail/rejections.hpp"

#include <algorithm>

namespace althing::detail {

namespace {

bool matches(const pb::Member& member, const pb::Pick& wanted) {
  return member.status() == pb::Member::UP
         && (!wanted.has_role() || wanted.role() == member.role())
         && has_labels(member, wanted.labels());
}

std::string text_of(const pb::Pick& wanted) {
  std::string text = "member";
  if (wanted.has_role())
    text = role_name(wanted.role());
  for (const auto& label : wanted.labels())
    text += " " + label.key() + "=" + label.value();
  return text;
}

} // namespace

bool has_labels(const pb::Member& member,
                const google::protobuf::RepeatedPtrField<pb::Label>& wanted) {
  const auto& own = member.labels();
  return std::all_of(wanted.begin(), wanted.end(), [&own](const auto& label) {
    return std::any_of(own.begin(), own.end(), [&label](const auto& x) {
      return x.key() == label.key() && x.value() == label.value();
    });
  });
}

member_table::turnover member_table::put(std::string_view key,
                                         const std::string& value) {
  if (key == members_key) {
    ALTHING_CHECK(voters_.ParseFromString(value));
    return {};
  }
  pb::Member member;
  ALTHING_CHECK(member.ParseFromString(value));
  auto result = remove(key);
  if (result.left && result.left->incarnation() == member.incarnation())
    result.left.reset();
  else
    result.joined = member;
  live_[member.name()] = member;
  return result;
}

member_table::turnover member_table::remove(std::string_view key) {
  turnover result;
  if (is_below(key, members_key))
    if (auto gone = live_.extract(std::string{key.substr(key.rfind('/') + 1)}))
      result.left = std::move(gone.mapped());
  return result;
}

pb::Reply member_table::list() const {
  auto all = live_;
  for (const auto& voter : voters_.voters()) {
    auto [at, is_down] = all.try_emplace(voter.name());
    if (is_down) {
      at->second.set_name(voter.name());
      at->second.set_role(pb::VOTER);
      at->second.set_status(pb::Member::DOWN);
      at->second.set_address(voter.address());
    }
  }
  pb::Reply reply;
  for (auto& [name, member] : all)
    *reply.add_members() = std::move(member);
  return reply;
}

pb::Reply member_table::pick(const pb::Pick& wanted, environment& env) const {
  std::vector<const pb::Member*> matching;
  for (const auto& [name, member] : live_)
    if (matches(member, wanted))
      matching.push_back(&member);
  pb::Reply reply;
  if (matching.empty())
    *reply.mutable_error() = reject::no_server_available(
      text_of(wanted), "there is no live " + text_of(wanted));
  else
    *reply.add_members() = *matching[env.random() % matching.size()];
  return reply;
}

} // namespace althing::detail
