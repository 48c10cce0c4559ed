#include "althing/recorder.hpp"

#include "althing/metrics/ledger.hpp"

namespace althing {

counter recorder::counter(const std::string& name,
                          const label_map& tags) const {
  althing::counter result;
  if (ledger_)
    result.cell_
      = ledger_->open(*scope_, name, tags, detail::metric_kind::counter);
  return result;
}

gauge recorder::gauge(const std::string& name, const label_map& tags) const {
  althing::gauge result;
  if (ledger_)
    result.cell_
      = ledger_->open(*scope_, name, tags, detail::metric_kind::gauge);
  return result;
}

histogram recorder::histogram(const std::string& name, const label_map& tags,
                              std::vector<double> bounds) const {
  if (bounds.empty())
    bounds = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
              0.25,  0.5,    1,     2.5,  5,     10};
  althing::histogram result;
  if (ledger_)
    result.cell_ = ledger_->open(*scope_, name, tags,
                                 detail::metric_kind::histogram, bounds);
  return result;
}

} // namespace althing
