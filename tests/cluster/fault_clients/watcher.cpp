#include "watcher.hpp"

#include "althing/pb/common.pb.h"

#include <althing/error.hpp>
#include <fmt/format.h>

namespace althing::fault_run {

using namespace std::chrono_literals;

namespace {

scoped_watch start(const client& cluster, watch_request request) {
  request.options.timeout = 30s;
  auto started = cluster.watch(std::move(request));
  if (!started)
    throw std::runtime_error{describe(started.error())};
  return std::move(*started);
}

} // namespace

watcher::watcher(const client& cluster, logbook& book, std::string name,
                 const watch_request& request)
  : book_(book),
    watch_(start(cluster, request)), record_{std::move(name), request.key,
                                             request.from
                                               ? request.from->previous()
                                               : revision{}},
    thread_([this](const std::stop_token& stop) {
      while (!stop.stop_requested() && take_next()) {
      }
    }) {
}

bool watcher::take_next() {
  auto update = watch_.next(100ms);
  if (update) {
    book_.count("watched events", update->events.size());
    record_.updates.push_back(std::move(*update));
  } else if (code_of(update.error()) != errc::timeout) {
    book_.complain(fmt::format("watches: {}'s watch on {} ended with {}",
                               record_.client, record_.key,
                               describe(update.error())));
    return false;
  }
  return true;
}

checks::watch_record watcher::finish(revision end, timespan deadline) {
  thread_ = {};
  auto& updates = record_.updates;
  auto is_behind
    = [&] { return updates.empty() || updates.back().revision < end; };
  while (is_behind() && book_.now() < deadline && take_next()) {
  }
  if (is_behind())
    book_.complain(fmt::format("watches: {}'s watch on {} never reached {}",
                               record_.client, record_.key, end.value));
  // Sessions go on ending, and not every watch has heard of the same ones.
  for (auto& each : updates) {
    each.revision = std::min(each.revision, end);
    std::erase_if(each.events,
                  [end](const event& x) { return x.entry.revision > end; });
  }
  return record_;
}

std::vector<checks::tenure> tenures_in(const checks::watch_record& claims) {
  std::map<revision, checks::tenure> by_token;
  for (const auto& update : claims.updates) {
    for (const auto& each : update.events) {
      pb::Claim claim;
      if (!claim.ParseFromString(each.entry.value))
        throw std::runtime_error{each.entry.key + " is no claim"};
      auto token = revision{claim.token()};
      if (token)
        by_token[token] = {claim.lock(), token, claim.shared(),
                           each.kind == event_kind::remove ? each.entry.revision
                                                           : revision{}};
    }
  }
  std::vector<checks::tenure> tenures;
  tenures.reserve(by_token.size());
  for (auto& [token, each] : by_token)
    tenures.push_back(std::move(each));
  return tenures;
}

} // namespace althing::fault_run
