#include "simulation/ledger.hpp"

namespace althing::detail::simulation {

void ledger::note_leader(const raft::core& core) {
  require(led_.insert(core.current_term()).second, "one leader per term");
  const auto& log = core.log();
  for (auto index = log.base().index.next(); index <= committed(); ++index) {
    const auto& known = committed_[index.value - 1];
    // Late votes can elect a leader for a term that is long over.
    require(known.seen_in > core.current_term()
              || log.contains({index, known.term}),
            "a leader has every committed entry");
  }
}

void ledger::note_log(const raft::core& core, log_index checked) {
  const auto& log = core.log();
  auto index = std::max(checked, log.base().index);
  require(index <= committed() && core.commit() >= checked,
          "commitment neither skips nor goes back");
  for (auto& entry : log.slice(index.next(), log.last().index, SIZE_MAX)) {
    auto previous = log.term_at(index).value();
    ++index;
    // By induction, logs that share a position share all that precedes it.
    const auto& first
      = entries_
          .try_emplace({index, entry.term}, content{previous, entry.bytes})
          .first->second;
    require(first.previous == previous && *first.bytes == *entry.bytes,
            "logs match");
    if (index > core.commit())
      continue;
    if (index > committed())
      committed_.push_back({entry.term, core.current_term(),
                            mix(digest_at(index.previous()), *entry.bytes)});
    require(committed_[index.value - 1].term == entry.term,
            "a committed entry is never replaced");
  }
}

uint64_t ledger::digest_at(log_index index) const {
  require(index <= committed(), "only what is committed is applied");
  return index ? committed_[index.value - 1].digest : 0;
}

} // namespace althing::detail::simulation
