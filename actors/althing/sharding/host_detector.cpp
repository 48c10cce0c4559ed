#include "althing/sharding/host_detector.hpp"

namespace althing::detail {

namespace {

constexpr timespan host_probe_interval = 100ms;

/// For a host whose connection has broken. The new one tells whether it lives.
constexpr timespan urgent_probe_interval = 10ms;

/// One late answer may be the prober's own fault, such as after a pause.
constexpr uint32_t misses_to_suspect = 3;

constexpr uint32_t max_strikes = 6;
constexpr timespan strikes_lifetime = 5min;

} // namespace

void host_detector::follow(const std::map<session_id, pb::EntityHost>& hosts) {
  std::erase_if(records_,
                [&hosts](const auto& x) { return !hosts.contains(x.first); });
  for (const auto& [session, host] : hosts)
    records_[session].host = host;
  next_at_ = {};
}

standing host_detector::judge(session_id host) const {
  auto found = records_.find(host);
  return found == records_.end() ? standing::welcome : found->second.state;
}

bool host_detector::is_stuck(session_id host) const {
  auto found = records_.find(host);
  return found != records_.end() && found->second.is_stuck;
}

instant host_detector::run() {
  if (node_.now() < next_at_)
    return next_at_;
  next_at_ = never;
  for (auto& [session, each] : records_)
    next_at_ = std::min(next_at_, tend(session, each));
  return next_at_;
}

instant host_detector::tend(session_id session, record& of) {
  auto now = node_.now();
  if (of.state == standing::on_probation
      && now >= of.recovered_at + 500ms * (1 << of.strikes))
    set_standing(of, standing::welcome);
  if (of.state == standing::welcome
      && now >= of.recovered_at + strikes_lifetime)
    of.strikes = 0;
  if (of.is_probing)
    return never;
  auto is_urgent
    = of.state != standing::suspect
      && rpc_.reach_of(of.host.address()) != rpc_client::reach::open;
  auto due
    = of.probed_at + (is_urgent ? urgent_probe_interval : host_probe_interval);
  if (now < due)
    return due;
  of.is_probing = true;
  of.probed_at = now;
  pb::Letter probe;
  probe.set_probe(session.value);
  rpc_.send(of.host.address(), std::move(probe), now + node_.election_timeout,
            [this, session](const pb::Receipt& response) {
              if (auto found = records_.find(session); found != records_.end())
                on_probed(found->second, response);
            });
  return never;
}

void host_detector::on_probed(record& of, const pb::Receipt& response) {
  auto now = node_.now();
  next_at_ = {};
  of.is_probing = false;
  auto is_stuck = code_of(response.error()) == errc::overloaded;
  if (std::exchange(of.is_stuck, is_stuck) != is_stuck)
    on_change_();
  if (!response.returned() && !response.has_error()) {
    of.misses = 0;
    if (of.state == standing::suspect) {
      of.recovered_at = now;
      set_standing(of, standing::on_probation);
    }
    return;
  }
  // Nothing listens at its address, or another process does.
  auto is_gone
    = response.returned() && now < of.probed_at + node_.election_timeout;
  if (of.state != standing::suspect
      && (is_gone || ++of.misses >= misses_to_suspect + of.strikes)) {
    of.strikes = std::min(of.strikes + 1, max_strikes);
    set_standing(of, standing::suspect);
  }
}

void host_detector::set_standing(record& of, standing next) {
  of.state = next;
  on_change_();
}

} // namespace althing::detail
