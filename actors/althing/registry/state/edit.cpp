#include "althing/registry/state/edit.hpp"

#include "althing/detail/check.hpp"

namespace althing::detail {

void edit::put(std::string_view key, std::string_view value, session_id owner) {
  record_ptr next{key, value, revision_, owner};
  auto before = state_.keys.put(next);
  if (before && before->owner && before->owner != owner)
    state_.sessions.at(before->owner).keys.erase(std::string{key});
  if (owner)
    state_.sessions.at(owner).keys.emplace(key);
  if (before)
    state_.index(*before, false);
  state_.index(*next, true);
  note(before ? pb::Event::UPDATE : pb::Event::ADD, std::move(next));
}

void edit::erase(const record_ptr& current) {
  ALTHING_CHECK(current);
  if (current->owner)
    state_.sessions.at(current->owner).keys.erase(std::string{current->key()});
  state_.index(*current, false);
  state_.keys.erase(current);
  note(pb::Event::REMOVE, current);
}

void edit::end_session(session_id id) {
  const auto& keys = state_.sessions.at(id).keys;
  while (!keys.empty())
    erase(state_.keys.find(*keys.begin()));
  state_.sessions.remove(id);
}

void edit::note(pb::Event::Kind kind, record_ptr version) {
  state_.revision = revision_;
  state_.history.add({kind, revision_, std::move(version)});
}

} // namespace althing::detail
