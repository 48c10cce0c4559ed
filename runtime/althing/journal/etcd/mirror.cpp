#include "althing/journal/etcd/mirror.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/levels.hpp"

#include <fmt/format.h>

namespace althing::detail::etcd {

namespace {

/// This is how a frozen member and a watch that has hung are noticed.
constexpr timespan refresh_interval = 500ms;

uint64_t age_of(const api::Head& x) {
  return x.page();
}

uint64_t age_of(const api::Leader& x) {
  return x.epoch();
}

uint64_t age_of(const api::Lineage& x) {
  return x.stretches().empty() ? 0 : x.stretches().rbegin()->first_page();
}

uint64_t age_of(const api::Manifest& x) {
  return x.page();
}

uint64_t age_of(const api::Roster& x) {
  return x.version();
}

} // namespace

mirror::mirror(client& etcd, const layout& keys, environment& env,
               cluster_level max_level, page_handler on_page)
  : etcd_(etcd), keys_(keys), env_(env), max_level_(max_level),
    on_page_(std::move(on_page)), refresh_at_(never) {
  // It starts at the present, so no compaction can be ahead of it.
  api::WatchRequest request;
  auto& wanted = *request.mutable_create();
  wanted.set_key(keys_.journal().first);
  wanted.set_end(keys_.journal().end);
  wanted.add_filters(api::WatchRequest::Create::NO_DELETES);
  wanted.set_fragment(true);
  watch_ = etcd_.watch(request, [this](auto& response) { on_watch(response); });
}

void mirror::on_watch(api::WatchResponse& response) {
  is_watch_behind_ = false;
  if (response.created()) {
    // This may be another etcd than before, so its events must wait.
    refresh_ = refresh([this] {
      watched_page_ = head_->page();
      refresh_at_ = env_.now() + refresh_interval;
      etcd_.read(watch_);
    });
    return;
  }
  auto state = keys_.state().first;
  for (const auto& event : response.events()) {
    if (event.pair().key().starts_with(state)) {
      take(event.pair());
    } else {
      auto page = parse<api::Page>(event.pair());
      watched_page_ = page.number();
      on_page_(std::move(page));
    }
  }
  etcd_.read(watch_);
}

instant mirror::run() {
  if (!refresh_ && env_.now() >= refresh_at_)
    refresh_ = refresh([this] { on_routine_refresh(); });
  return refresh_ ? never : refresh_at_;
}

void mirror::on_routine_refresh() {
  refresh_at_ = env_.now() + refresh_interval;
  if (std::exchange(is_watch_behind_, watched_page_ < head_->page()))
    etcd_.abandon_member(watch_, "a watch has fallen silent");
}

client::ticket mirror::refresh(std::function<void()> then) {
  return etcd_.range(
    range_of(keys_.state()), [this, when_asked = current_marks(),
                              then = std::move(then)](const auto& found) {
      if (found.pairs().empty() && !is_known()) {
        transaction founding{keys_};
        founding.expect_no_bootstrap()
          .found(env_.random_id(), max_level_, {})
          .read_state();
        founding_ = transact(founding, [then](const auto&) { then(); });
        return;
      }
      on_state(found, when_asked);
      then();
    });
}

client::ticket mirror::transact(const transaction& wanted,
                                client::handler<const api::TxnResponse> then) {
  return etcd_.transact(wanted.request(),
                        [this, when_asked = current_marks(),
                         then = std::move(then)](const auto& response) {
                          for (const auto& outcome : response.outcomes())
                            if (outcome.has_range())
                              on_state(outcome.range(), when_asked);
                          if (then)
                            then(response);
                        });
}

mirror::marks mirror::current_marks() const {
  return {is_known(), head_->page(), leader_->epoch(), manifest_->page(),
          voter_list_->version()};
}

template <class Value>
stored<Value> mirror::find(const api::RangeResponse& found) const {
  auto key = keys_.key_of<Value>();
  for (const auto& pair : found.pairs())
    if (pair.key() == key)
      return {parse<Value>(pair), pair.value()};
  report_damage(key, "is missing");
}

void mirror::on_state(const api::RangeResponse& found,
                      const marks& when_asked) {
  if (found.pairs().empty()) {
    if (when_asked.is_known)
      check_bootstrap({});
    return;
  }
  auto bootstrap = find<api::Charter>(found);
  auto level = check_bootstrap(bootstrap.value);
  auto head = find<api::Head>(found);
  // What was known before a linearizable read began cannot be newer than it.
  if (head->page() < when_asked.page
      || find<api::Leader>(found)->epoch() < when_asked.epoch
      || find<api::Manifest>(found)->page() < when_asked.snapshot
      || find<api::Roster>(found)->version() < when_asked.voter_list)
    report_rollback();
  if (is_known() && head->page() == head_->page() && head.bytes != head_.bytes)
    report_rollback();
  // The lineage must vouch for the head that was known, so it comes first.
  if (auto lineage = find<api::Lineage>(found); head->page() > head_->page())
    lineage_ = std::move(lineage);
  check_writer(head_->page(), head_->writer());
  for (const auto& pair : found.pairs())
    take(pair);
  // An answer from before an upgrade may arrive after one from behind it.
  if (level >= level_) {
    level_ = level;
    bootstrap_ = std::move(bootstrap);
  }
}

cluster_level mirror::check_bootstrap(const api::Charter& found) const {
  const auto& prefix = keys_.prefix();
  if (is_known() && found.cluster() != bootstrap_->cluster())
    throw fatal_error{fmt::format(
      "etcd no longer has this cluster under {}: it was wiped, or the "
      "endpoints are those of different etcd clusters. Restore a backup before "
      "any node starts again, or it will found an empty cluster",
      prefix)};
  auto level
    = level_in_version(found.format(), format_version,
                       fmt::format("the journal under {} in etcd", prefix));
  if (found.restoring())
    throw fatal_error{fmt::format(
      "a restore into {} in etcd has not finished: wait, or run it again",
      prefix)};
  return level;
}

void mirror::record_level(cluster_level level) {
  if (level <= level_)
    return;
  auto raised = bootstrap_.value;
  raised.set_format(stored_version(format_version, level));
  // If the condition fails, another voter has done it.
  level_change_ = transact(transaction{keys_}
                             .expect<api::Charter>(bootstrap_.bytes)
                             .set(raised)
                             .read_state());
}

template <class Value>
void mirror::take_if_newer(stored<Value>& own, const api::KeyValue& pair) {
  if (pair.key() != keys_.key_of<Value>() || pair.value() == own.bytes)
    return;
  if (auto value = parse<Value>(pair);
      age_of(value) > age_of(own.value) || !is_known())
    own = {std::move(value), pair.value()};
}

void mirror::take(const api::KeyValue& pair) {
  take_if_newer(head_, pair);
  take_if_newer(leader_, pair);
  take_if_newer(lineage_, pair);
  take_if_newer(manifest_, pair);
  take_if_newer(voter_list_, pair);
}

void mirror::note_appended(const api::Lineage& lineage, const api::Head& head) {
  if (head.page() <= head_->page())
    return;
  if (age_of(lineage) > age_of(lineage_.value))
    lineage_ = {lineage, lineage.SerializeAsString()};
  head_ = {head, head.SerializeAsString()};
}

void mirror::check_writer(uint64_t page, uint64_t writer) const {
  const auto& all = lineage_->stretches();
  auto own = std::find_if(all.rbegin(), all.rend(), [page](const auto& x) {
    return x.first_page() <= page;
  });
  if (own != all.rend() && own->writer() != writer)
    report_rollback();
}

void mirror::report_rollback() const {
  throw fatal_error{fmt::format(
    "etcd was rolled back: the journal under {} has lost what this node saw "
    "there. Going on would repeat revisions and tokens, so restore a backup "
    "under a new prefix",
    keys_.prefix())};
}

void mirror::report_damage(const std::string& key,
                           std::string_view what) const {
  throw fatal_error{fmt::format(
    "the journal in etcd is damaged, or was partly wiped: {} {}. Restore a "
    "backup under another prefix than {}",
    key, what, keys_.prefix())};
}

} // namespace althing::detail::etcd
