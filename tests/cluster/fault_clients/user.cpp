#include "user.hpp"

#include <althing/error.hpp>
#include <fmt/format.h>

#include <thread>

namespace althing::fault_run {

using namespace std::chrono_literals;
using checks::operation;
using checks::outcome;

namespace {

const auto [plain, owned, fenced] = trees;

constexpr uint64_t keys_in_tree = 5;

/// Shorter than many faults, so that sessions expire with their keys and locks.
constexpr timespan session_ttl = 1s;

std::string key_at(const std::string& tree, uint64_t number) {
  return fmt::format("{}/{}", tree, number % keys_in_tree);
}

bool is_to_be_expected(errc code) {
  constexpr std::array expected{
    errc::no_leader, errc::outcome_unknown, errc::timeout,
    errc::not_owner, errc::lock_held,       errc::fenced,
    errc::conflict,  errc::session_expired, errc::not_found};
  return std::find(expected.begin(), expected.end(), code) != expected.end();
}

/// A delete that found nothing was a read.
void note_missing(operation& x, const std::string& key) {
  std::erase_if(x.writes, [&](const auto& each) { return each.key == key; });
  x.reads.push_back({key});
}

} // namespace

user::user(client cluster, logbook& book, std::string name, uint64_t seed,
           bool reads_stale)
  : cluster_(std::move(cluster)), book_(book), name_(std::move(name)),
    random_(seed), reads_stale_(reads_stale) {
}

// -- what a thread does -------------------------------------------------------

void user::pause() {
  std::this_thread::sleep_for(std::chrono::milliseconds{random_() % 200});
}

void user::read() {
  const auto* tree = one_in(2) ? plain : trees.at(random_() % trees.size());
  if (one_in(3))
    list(tree);
  else
    get(any_key(tree));
}

void user::write() {
  auto key = any_key(plain);
  if (one_in(4)) {
    put("put", {.key = key});
  } else if (one_in(3)) {
    get(key);
    put("conditional put",
        {.key = key, .if_revision = last_seen_[key].revision});
  } else if (one_in(3)) {
    erase("delete", {.key = key});
  } else {
    transact("transaction", any_transaction());
  }
}

void user::use_session() {
  if (!session_ || session_->state() == session_state::expired || one_in(30)) {
    session_.reset();
    if (auto opened = cluster_.keep_session({.ttl = session_ttl}))
      session_ = std::move(*opened);
  } else if (one_in(15)) {
    abandon_a_session();
  } else if (one_in(2)) {
    use_lock(*session_);
  } else if (one_in(3)) {
    erase("ephemeral delete",
          {.key = any_key(owned), .session = session_->get()});
  } else {
    put("ephemeral put", {.key = any_key(owned),
                          .type = key_type::ephemeral,
                          .session = session_->get()});
  }
}

bool user::is_served() {
  return put("put", {.key = any_key(plain)})
         && std::all_of(trees.begin(), trees.end(),
                        [this](const auto* tree) { return list(tree); });
}

revision user::mark_end() {
  txn_request request;
  for (const auto* tree : trees)
    request.then.push_back(
      txn_operation::put(fmt::format("{}/end", tree), new_value()));
  return transact("transaction", request);
}

void user::use_lock(const scoped_session& owner) {
  auto mode = one_in(10)  ? lock_mode::preempt
              : one_in(4) ? lock_mode::shared
                          : lock_mode::exclusive;
  auto x = begin();
  auto lock = owner.lock(
    one_in(2) ? "a" : "b",
    {.mode = mode, .wait = one_in(2) ? 0ms : 500ms, .options = any_timeout()});
  x.end = book_.now();
  if (lock) {
    x.outcome = outcome::answered;
    x.is_grant = true;
    x.revision = lock->grant().token;
  } else {
    note_error(x, lock.error());
  }
  book_.add("acquire", std::move(x));
  if (former_fence_ && one_in(2))
    put("put with a former token",
        {.key = any_key(fenced), .fence = former_fence_});
  if (!lock)
    return;
  // It never asks if the lock is still held: only the fence protects the keys.
  do {
    pause();
    put("fenced put", {.key = any_key(fenced), .fence = lock->fence()});
  } while (one_in(2));
  former_fence_ = lock->fence();
}

void user::abandon_a_session() {
  if (auto opened = cluster_.call(open_session_request{session_ttl / 2}))
    put(
      "ephemeral put",
      {.key = any_key(owned), .type = key_type::ephemeral, .session = *opened});
}

/// It always puts, as the checks cannot tell conditional deletes apart.
txn_request user::any_transaction() {
  auto number = random_();
  auto first = key_at(plain, number % keys_in_tree);
  auto second = key_at(plain, number % keys_in_tree + 1);
  txn_request request;
  if (one_in(2))
    get(first);
  if (const auto& seen = last_seen_[first]; seen.revision && one_in(3))
    request.conditions = {txn_condition::has_value(first, seen.value)};
  else if (one_in(2))
    request.conditions = {txn_condition::at_revision(first, seen.revision)};
  request.then
    = {txn_operation::get(first), txn_operation::put(first, new_value()),
       one_in(2) ? txn_operation::put(second, new_value())
                 : txn_operation::erase(second)};
  request.otherwise = {txn_operation::get(first), txn_operation::get(second)};
  return request;
}

// -- single requests ----------------------------------------------------------

template <class Request>
caf::expected<typename Request::result> user::call(operation& x,
                                                   Request request) {
  request.options = any_timeout();
  auto result = cluster_.call(std::move(request));
  x.end = book_.now();
  if (result)
    x.outcome = outcome::answered;
  else
    note_error(x, result.error());
  return result;
}

void user::note_error(operation& x, const caf::error& error) {
  auto code = code_of(error).value_or(errc::node_failed);
  if (!is_to_be_expected(code))
    book_.complain(fmt::format("{} got {}", name_, describe(error)));
  book_.count(fmt::format("error: {}", name_of(code)));
  x.succeeded = code != errc::conflict;
  x.outcome = code == errc::outcome_unknown ? outcome::unknown
              : code == errc::conflict      ? outcome::answered
                                            : outcome::refused;
}

void user::get(const std::string& key) {
  auto x = begin();
  auto found = call(x, get_request{.key = key, .stale = reads_stale_});
  if (found) {
    x.reads = {{key, *found}};
    last_seen_[key] = *found;
  } else if (code_of(found.error()) == errc::not_found) {
    x.outcome = outcome::answered;
    x.reads = {{key}};
    last_seen_.erase(key);
  }
  book_.add("get", std::move(x));
}

bool user::list(const std::string& tree) {
  auto x = begin();
  auto page = call(x, list_request{.key = tree, .stale = reads_stale_});
  if (page) {
    x.revision = page->revision;
    std::map<std::string, std::optional<entry>> seen;
    for (uint64_t number = 0; number < keys_in_tree; ++number)
      seen[key_at(tree, number)] = std::nullopt;
    for (const auto& each : page->entries)
      seen[each.key] = each;
    for (const auto& [key, found] : seen)
      x.reads.push_back({key, found});
  }
  book_.add("listing", std::move(x));
  return static_cast<bool>(page);
}

bool user::put(const std::string& kind, put_request request) {
  request.value = new_value();
  auto x = begin();
  x.writes = {{request.key, request.value}};
  if (request.if_revision)
    x.conditions = {{request.key, request.if_revision}};
  x.session = request.session ? request.session->id : session_id{};
  x.fence = request.fence;
  auto written = call(x, std::move(request));
  if (written)
    x.revision = written->revision;
  book_.add(kind, std::move(x));
  return static_cast<bool>(written);
}

void user::erase(const std::string& kind, const delete_request& request) {
  auto x = begin();
  x.writes = {{request.key}};
  x.session = request.session ? request.session->id : session_id{};
  if (auto erased = call(x, request)) {
    x.revision = erased->revision;
    if (erased->deleted == 0)
      note_missing(x, request.key);
  }
  book_.add(kind, std::move(x));
}

revision user::transact(const std::string& kind, const txn_request& request) {
  auto x = begin();
  x.conditions = request.conditions;
  for (const auto& each : request.then)
    if (each.kind == txn_kind::put)
      x.writes.push_back({each.key, each.value});
    else if (each.kind == txn_kind::erase)
      x.writes.push_back({each.key});
  auto result = call(x, request);
  if (result) {
    x.succeeded = result->succeeded;
    x.revision = result->revision;
    const auto& branch = x.succeeded ? request.then : request.otherwise;
    for (size_t at = 0; at < branch.size(); ++at) {
      const auto& answer = result->results.at(at);
      if (branch[at].kind == txn_kind::get)
        x.reads.push_back({branch[at].key, answer.entry});
      else if (branch[at].kind == txn_kind::erase && answer.deleted == 0)
        note_missing(x, branch[at].key);
    }
  }
  book_.add(kind, std::move(x));
  return result ? result->revision : revision{};
}

// -- chance -------------------------------------------------------------------

bool user::one_in(uint64_t times) {
  return random_() % times == 0;
}

std::string user::any_key(const std::string& tree) {
  return key_at(tree, random_());
}

std::string user::new_value() {
  return fmt::format("{}#{}", name_, ++values_);
}

/// Some give up within a fault, and others are retried through it.
call_options user::any_timeout() {
  return {one_in(2) ? 250ms : 3000ms};
}

operation user::begin() const {
  return {.client = name_, .start = book_.now()};
}

} // namespace althing::fault_run
