#include "althing/registry/state/key_store.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/names.hpp"

namespace althing::detail {

namespace {

/// The first string above all descendants of `key`.
std::string past_descendants(std::string_view key) {
  return std::string{key} + static_cast<char>('/' + 1);
}

} // namespace

record_ptr key_store::find(std::string_view key) const {
  auto found = slots_.find(key);
  last_found_ = found == slots_.end() ? nullptr : &*found;
  return last_found_ != nullptr ? last_found_->record : nullptr;
}

record_ptr key_store::put(record_ptr next) {
  weight_ += next->weight();
  hash_ += next->hash();
  const auto* at = std::exchange(last_found_, nullptr);
  if (at == nullptr || at->record->key() != next->key()) {
    // Walks up and down the tree end only on keys that are well formed.
    ALTHING_CHECK(shape_ == shape::flat || !check_key(next->key()));
    // A snapshot's keys come in order.
    at = &*slots_.insert(slots_.end(), slot{next});
  }
  auto is_new = at->record == next;
  auto before = is_new ? nullptr : std::exchange(at->record, std::move(next));
  if (before) {
    weight_ -= before->weight();
    hash_ -= before->hash();
  }
  keep_original(at->record->key(), before);
  return before;
}

void key_store::erase(const record_ptr& current) {
  keep_original(current->key(), current);
  weight_ -= current->weight();
  hash_ -= current->hash();
  last_found_ = nullptr;
  slots_.erase(slots_.find(current->key()));
}

std::vector<record_ptr> key_store::tree(std::string_view root) const {
  std::vector<record_ptr> found;
  visit_tree(root, {}, [&found](const record_ptr& each) {
    found.push_back(each);
    return true;
  });
  return found;
}

void key_store::visit_tree(std::string_view root, std::string_view after,
                           const visitor& visit) const {
  if (auto self = find(root); self && root > after && !visit(self))
    return;
  auto prefix = descendant_prefix(root);
  auto at = slots_.upper_bound(std::max<std::string_view>(prefix, after));
  while (at != slots_.end() && at->record->key().starts_with(prefix)) {
    if (root == "/" && is_below(at->record->key(), reserved_key))
      at = slots_.lower_bound(std::string_view{past_descendants(reserved_key)});
    else if (visit(at->record))
      ++at;
    else
      return;
  }
}

void key_store::visit_from(std::string_view first, const visitor& visit) const {
  for (auto at = slots_.lower_bound(first);
       at != slots_.end() && visit(at->record);)
    ++at;
}

std::optional<std::string> key_store::next_child(std::string_view parent,
                                                 std::string_view after) const {
  auto prefix = descendant_prefix(parent);
  auto at = slots_.upper_bound(std::string_view{prefix + std::string{after}});
  while (at != slots_.end() && at->record->key().starts_with(prefix)) {
    auto rest = at->record->key().substr(prefix.size());
    auto segment = std::string{rest.substr(0, rest.find('/'))};
    if (segment <= after) {
      at = slots_.lower_bound(
        std::string_view{past_descendants(prefix + segment)});
      continue;
    }
    // "b-1" precedes "b/c" as a key, but follows "b" as a segment.
    for (size_t length = 1; length < segment.size(); ++length) {
      if (static_cast<unsigned char>(segment[length]) > '/')
        continue;
      auto shorter = segment.substr(0, length);
      if (shorter > after && has_key_with_prefix(prefix + shorter + '/'))
        return shorter;
    }
    return segment;
  }
  return std::nullopt;
}

bool key_store::has_key_with_prefix(std::string_view prefix) const {
  auto at = slots_.lower_bound(prefix);
  return at != slots_.end() && at->record->key().starts_with(prefix);
}

void key_store::freeze() {
  frozen_ = frozen{};
}

void key_store::keep_original(std::string_view key,
                              const record_ptr& original) {
  if (frozen_ && key > frozen_->reached)
    frozen_->originals.try_emplace(std::string{key}, original);
}

record_ptr key_store::thaw_next() {
  while (frozen_) {
    auto& [reached, originals] = *frozen_;
    auto live = slots_.upper_bound(std::string_view{reached});
    auto kept = originals.begin();
    if (kept != originals.end()
        && (live == slots_.end() || kept->first <= live->record->key())) {
      auto original = originals.extract(kept);
      reached = std::move(original.key());
      if (original.mapped())
        return original.mapped();
    } else if (live != slots_.end()) {
      reached = live->record->key();
      return live->record;
    } else {
      frozen_.reset();
    }
  }
  return nullptr;
}

} // namespace althing::detail
