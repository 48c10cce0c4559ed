#include "history/violation.hpp"
#include "simulation/cluster/ledgers.hpp"

#include <sstream>

namespace althing::simulator {

namespace {

/// What the callers of all processes have done and seen.
struct ledger_log {
  struct call {
    std::string ledger;
    Posting posting;
    bool has_key = false;
    /// Some attempt has been answered with success, or may have run.
    bool is_done = false;
    size_t in_doubt = 0;
  };

  /// By number.
  std::map<uint64_t, call> calls;
  /// Those with a key that some process may send again.
  std::vector<uint64_t> repeatable;
  /// The ledgers that an answer or a listing has shown to be stored. The store
  /// may have more, whose first commit their owner has yet to hear of.
  std::set<std::string> shown;
};

std::string ledger_name(uint64_t number) {
  return fmt::format("l{}", number);
}

class ledger_user : public user {
public:
  ledger_user(stage& run, std::string process, ledger_log& log)
    : user(run, std::move(process)), log_(log),
      handles_(run.world.locator(process_)) {
  }

private:
  std::string any_ledger() {
    return ledger_name(random().below(run_.plan.ledgers));
  }

  void begin() override {
    // Several at once, so that turns run ahead of their commits.
    running_ = random().one_in(3) ? 2 + random().below(4) : 1;
    for (auto count = running_; count > 0; --count) {
      if (random().one_in(3))
        read();
      else if (!log_.repeatable.empty() && random().one_in(8))
        send(draw_from(random(), log_.repeatable));
      else
        send(new_call());
    }
  }

  void finish() {
    if (--running_ == 0)
      rest([this] { begin(); });
  }

  uint64_t new_call() {
    constexpr std::array kinds{
      Posting::DEPOSIT,  Posting::DEPOSIT,  Posting::DEPOSIT,
      Posting::TRANSFER, Posting::TRANSFER, Posting::TRANSFER,
      Posting::TRANSFER, Posting::HOLD,     Posting::HOLD,
      Posting::RELEASE,  Posting::REQUEST,  Posting::SUBSCRIPTION,
      Posting::POISON};
    auto number = log_.calls.size() + 1;
    auto& made = log_.calls[number] = {any_ledger(), {}, random().one_in(5)};
    auto& posting = made.posting;
    posting.set_kind(draw_from(random(), kinds));
    posting.set_call(number);
    if (posting.kind() <= Posting::HOLD)
      posting.set_amount(1 + static_cast<int64_t>(random().below(100)));
    posting.set_peer(posting.kind() == Posting::REQUEST ? made.ledger
                                                        : any_ledger());
    posting.set_time_us(draw_span(random(), 1ms, 4s) / 1us);
    if (made.has_key)
      log_.repeatable.push_back(number);
    return number;
  }

  void send(uint64_t number) {
    auto& made = log_.calls.at(number);
    ask_options how{options().timeout};
    if (made.has_key)
      how.idempotency_key = std::to_string(number);
    // The answer to a repetition is the first one's, however old.
    auto is_first = !made.has_key;
    ++made.in_doubt;
    ask<Position>(
      handles_.entity(ledger_type, made.ledger, how),
      caf::make_message(made.posting),
      [this, &made, number,
       least = is_first ? length_of(made.ledger) : 0](const auto& result) {
        auto code = code_of(error_in(result));
        run_.trace(process_, "call {} on {}: {}", number, made.ledger,
                   result ? std::to_string(result->length())
                          : describe(result.error()));
        made.in_doubt -= code == errc::outcome_unknown ? 0 : 1;
        made.is_done = made.is_done || result;
        if (result && result->call() != number)
          throw checks::violation{"one answer", "call {} got that of {}",
                                  number, result->call()};
        if (result)
          check_seen(made.ledger, *result, least);
        if (code == errc::refused)
          check_seen(made.ledger, position_in(result.error()), least);
        run_.reached.count(feat::entity_call, result ? 1 : 0);
        finish();
      },
      how.timeout);
  }

  void read() {
    auto id = any_ledger();
    auto timeout = options().timeout;
    ask<Position>(
      handles_.entity(ledger_type, id, {timeout}), caf::make_message(Inspect{}),
      [this, id, least = length_of(id)](const auto& result) {
        if (result)
          check_seen(id, *result, least);
        run_.reached.count(feat::entity_read, result ? 1 : 0);
        finish();
      },
      timeout);
  }

  static Position position_in(const caf::error& refusal) {
    Position at;
    match(refusal, [&at](refused_atom, const refused_details& why) {
      uint32_t length = 0;
      uint64_t call = 0;
      std::istringstream{why.message} >> length >> call;
      at.set_length(length);
      at.set_call(call);
    });
    return at;
  }

  uint32_t length_of(const std::string& id) const {
    return position_of(stored_ledger(run_, id)).length();
  }

  /// An answer shows a state that is committed, and that is no older than what
  /// was committed when its call began. That makes all calls linearizable.
  void check_seen(const std::string& id, const Position& seen, uint32_t least) {
    auto stored = stored_ledger(run_, id);
    auto length = static_cast<int>(seen.length());
    if (length > stored.postings_size()
        || (length > 0 && stored.postings(length - 1).call() != seen.call()))
      throw checks::violation{
        "committed first",
        "{} saw call {} as posting {} of {}, which has {}",
        process_,
        seen.call(),
        length,
        id,
        stored.postings_size()};
    if (seen.length() < least)
      throw checks::violation{"linearizable",
                              "{} saw {} postings of {}, which had {} before",
                              process_,
                              length,
                              id,
                              least};
    if (length > 0)
      log_.shown.insert(id);
  }

  ledger_log& log_;
  locator handles_;
  uint64_t running_ = 0;
};

/// Reads the ledgers' ids page by page, again and again.
class ledger_lister : public user {
public:
  ledger_lister(stage& run, std::string process, ledger_log& log)
    : user(run, std::move(process)), log_(log) {
  }

private:
  void begin() override {
    missing_ = log_.shown;
    listed_.clear();
    list_after("");
  }

  void list_after(const std::string& id) {
    call(entities_request{ledger_type, false, 1 + random().below(6), id,
                          options()},
         [this, id](const auto& result) {
           if (result)
             on_page(*result);
           else
             rest([this, id] { list_after(id); });
         });
  }

  void on_page(const entities_result& page) {
    for (const auto& each : page.entities) {
      if (!listed_.insert(each.id).second)
        throw checks::violation{"listings", "{} came twice", each.id};
      if (stored_ledger(run_, each.id).postings().empty())
        throw checks::violation{"listings", "{} is not stored", each.id};
      missing_.erase(each.id);
      log_.shown.insert(each.id);
    }
    if (page.more) {
      list_after(page.entities.at(page.entities.size() - 1).id);
      return;
    }
    if (!missing_.empty())
      throw checks::violation{"listings", "{} was left out", *missing_.begin()};
    run_.reached.count(feat::entities_listed, listed_.empty() ? 0 : 1);
    rest([this] { begin(); }, 4);
  }

  ledger_log& log_;
  /// Shown before the listing began, and not yet listed.
  std::set<std::string> missing_;
  std::set<std::string> listed_;
};

/// Sets wall clocks forward and back. At the end it makes all timers due, as a
/// clock that is behind would hold one up.
class clock_setter : public user {
public:
  using user::user;

private:
  void begin() override {
    auto names = testing::engine::of(run_.world).names();
    if (run_.is_calm) {
      for (const auto& name : names)
        run_.world.shift_wall_clock(name, 1min);
    } else if (random().one_in(3)) {
      run_.reached.count(feat::wall_clock_jump);
      run_.world.shift_wall_clock(draw_from(random(), names),
                                  random().between(0s, 6s) - 3s);
    }
    after(random().between(1s, 3s), [this] { begin(); });
  }
};

/// Pauses the ledgers now and then, which must lose and repeat nothing.
class pauser : public user {
public:
  using user::user;

private:
  // It looks at the journal, as a pause whose outcome was unknown may apply at
  // any later time.
  void begin() override {
    auto is_paused
      = std::ranges::any_of(run_.reference.state().entities.types(),
                            [](const auto& x) { return x.second.paused(); });
    auto go_on
      = [this] { after(draw_span(random(), 10ms, 1s), [this] { begin(); }); };
    if (!is_paused && (run_.is_calm || !random().one_in(40))) {
      go_on();
      return;
    }
    call(pause_entity_type_request{ledger_type, is_paused, options()},
         [=, this](const auto& result) {
           run_.reached.count(feat::type_paused, result && !is_paused ? 1 : 0);
           go_on();
         });
  }
};

class entity_work : public workload {
public:
  explicit entity_work(stage& run) : run_(run) {
    if (run.plan.databases > 0)
      run.databases.begin_faults();
  }

  void configure(node_options& options) override {
    // Each member has them in an order of its own.
    auto& uris = options.entity_store = run_.databases.uris();
    if (uris.size() > 1)
      std::swap(uris.front(), uris[run_.random().below(uris.size())]);
    options.entity_cache_bytes = run_.plan.entity_cache_bytes;
  }

  std::vector<user_ptr> users_for(const std::string& process,
                                  const node* member) override {
    // Some workers only pass calls on.
    if (member != nullptr && (process != "w2" || run_.plan.ledgers % 2 == 0))
      run_.world.run_as(
        process, [&] { offer_ledgers(run_, *member, run_.plan.shards); });
    std::vector<user_ptr> users{
      std::make_shared<ledger_user>(run_, process, log_)};
    if (process == admin) {
      users.push_back(std::make_shared<clock_setter>(run_, process));
      users.push_back(std::make_shared<pauser>(run_, process));
      users.push_back(std::make_shared<ledger_lister>(run_, process, log_));
    }
    return users;
  }

  std::string unfinished() const override {
    const auto& state = run_.reference.state();
    for (const auto& [id, type] : state.entities.types()) {
      if (type.name() != ledger_type)
        continue;
      for (const auto& shard : type.shards())
        if (!state.members.all().contains(session_id{shard.owner()}))
          return "a shard has no owner";
      if (type.paused())
        return "the ledgers are paused";
      auto counts = state.entities.tally_of(id);
      for (const auto& tables : run_.databases.tables) {
        counts.timers += tables.count_rows("t");
        counts.unsent += tables.count_rows("o");
        counts.parked += tables.count_rows("p");
      }
      return counts.timers + counts.unsent + counts.parked == 0
               ? ""
               : fmt::format("{} timers, {} unsent and {} parked are left",
                             counts.timers, counts.unsent, counts.parked);
    }
    return "there is no type of ledgers";
  }

  void check() const override {
    std::map<std::string, Ledger> all;
    std::map<uint64_t, int> effects;
    for (uint64_t number = 0; number < run_.plan.ledgers; ++number) {
      auto id = ledger_name(number);
      for (const auto& each : (all[id] = stored_ledger(run_, id)).postings())
        if (each.kind() == log_.calls.at(each.call()).posting.kind())
          ++effects[each.call()];
    }
    for (const auto& [number, made] : log_.calls) {
      auto least = made.is_done ? 1 : 0;
      auto most = (made.is_done || made.in_doubt > 0)
                      && made.posting.kind() != Posting::POISON
                    ? 1
                    : 0;
      if (effects[number] < least || effects[number] > most)
        throw checks::violation{
          "exactly once",
          "call {} on {} took effect {} times, not {} to {}",
          number,
          made.ledger,
          effects[number],
          least,
          most};
    }
    check_ledgers(all, run_.reached);
  }

private:
  stage& run_;
  ledger_log log_;
};

} // namespace

std::unique_ptr<workload> entity_workload(stage& run) {
  return std::make_unique<entity_work>(run);
}

} // namespace althing::simulator
