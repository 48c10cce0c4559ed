#include "althing/recorder.hpp"

#include "althing/metrics/ledger.hpp"

namespace althing {

counter recorder::counter(const std::string& name,
                          const label_map& tags) const {
  althing::counter result;
  if (ledger_)
    result.cell_ = ledger_->open(*scope_, name, tags, false);
  return result;
}

gauge recorder::gauge(const std::string& name, const label_map& tags) const {
  althing::gauge result;
  if (ledger_)
    result.cell_ = ledger_->open(*scope_, name, tags, true);
  return result;
}

} // namespace althing
