#include "althing/registry/hash_monitor.hpp"

namespace althing::detail {

void hash_monitor::add(log_index applied, uint64_t hash) {
  if (std::exchange(applied_, applied).next() != applied)
    hashes_.clear();
  if (hashes_.size() == kept_hashes)
    hashes_.pop_front();
  hashes_.push_back(hash);
}

void hash_monitor::run(const pb::ClusterView& view) {
  for (const auto& [name, theirs] : std::exchange(early_, {}))
    receive(name, theirs);
  auto now = node_.now();
  if (now < report_at_ || hashes_.empty())
    return;
  report_at_ = now + report_interval;
  if (view.has_leader() && !node_.leads_in(view))
    send_own(view.leader().name(), applied_, false);
  if (std::erase_if(mismatches_,
                    [now](const auto& x) { return now >= x.second.forget_at; })
      > 0)
    publish();
}

void hash_monitor::receive(const std::string& from,
                           const pb::StateHash& theirs) {
  constexpr size_t max_early = 1'024;
  if (theirs.index() <= applied_.value) {
    if (applied_.value - theirs.index() < hashes_.size())
      compare(from, theirs);
  } else if (early_.size() < max_early) {
    early_[from] = theirs;
  }
}

void hash_monitor::compare(const std::string& with,
                           const pb::StateHash& theirs) {
  log_index index{theirs.index()};
  if (!theirs.is_answer())
    send_own(with, index, true);
  if (theirs.hash() == hash_at(index)) {
    if (mismatches_.erase(with) > 0)
      publish();
    return;
  }
  auto [found, is_new] = mismatches_.try_emplace(with, mismatch{index, {}});
  found->second.forget_at = node_.now() + mismatch_lifetime;
  if (is_new) {
    node_.log->error("this node's state differs from that of {} after entry {}",
                     with, index.value);
    publish();
  }
}

void hash_monitor::send_own(const std::string& to, log_index index,
                            bool is_answer) const {
  pb::StateHash own;
  own.set_index(index.value);
  own.set_hash(hash_at(index));
  own.set_is_answer(is_answer);
  send_(to, own);
}

uint64_t hash_monitor::hash_at(log_index index) const {
  return hashes_.at(hashes_.size() - 1 - (applied_.value - index.value));
}

void hash_monitor::publish() const {
  std::map<std::string, log_index> diverged;
  for (const auto& [name, each] : mismatches_)
    diverged[name] = each.first;
  node_.stats->diverged.set(std::move(diverged));
}

} // namespace althing::detail
