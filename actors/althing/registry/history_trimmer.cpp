#include "althing/registry/history_trimmer.hpp"

namespace althing::detail {

void history_trimmer::trim(history& recent, const history_bounds& bounds,
                           instant now) {
  spare_latest_large(recent, bounds, now);
  for (;; recent.drop_oldest()) {
    if (spared_
        && (now >= spared_->until || spared_->revision < recent.oldest()))
      spared_.reset();
    auto size = recent.size() - (spared_ ? spared_->size : 0);
    auto weight = recent.weight() - (spared_ ? spared_->weight : 0);
    if (size <= bounds.changes && weight <= bounds.weight)
      return;
  }
}

void history_trimmer::spare_latest_large(const history& recent,
                                         const history_bounds& bounds,
                                         instant now) {
  const auto& changes = recent.changes();
  auto each = changes.rbegin();
  while (each != changes.rend() && each->revision > measured_) {
    spared_revision next{.revision = each->revision, .until = now + grace};
    for (; each != changes.rend() && each->revision == next.revision; ++each) {
      next.size += each->size();
      next.weight += each->weight();
    }
    if (next.size > bounds.changes / 2 || next.weight > bounds.weight / 2) {
      spared_ = next;
      break;
    }
  }
  if (!changes.empty())
    measured_ = changes.back().revision;
}

} // namespace althing::detail
