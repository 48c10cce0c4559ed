// Requests to change the voters, and their answers.

#include "althing/journal/raft/raft_journal.hpp"
#include "althing/testing/memory_disk.hpp"

#include "unit/consensus/manual_environment.hpp"

namespace althing::detail {

namespace {

using callback = raft_journal::callback;

/// Capitals are learners.
std::string letters_of(const pb::Configuration& voters) {
  std::string letters;
  for (const auto& peer : voters.peers())
    letters += peer.learner() ? static_cast<char>(std::toupper(peer.name()[0]))
                              : peer.name()[0];
  return letters;
}

/// A journal whose registry counts the entries that are not empty.
struct node : raft_journal::host {
  void transmit(std::vector<raft::envelope> messages) override {
    outbox.insert(outbox.end(), messages.begin(), messages.end());
  }

  void on_disk(raft_journal::disk_queue, callback work,
               callback then) override {
    tasks.push_back(std::move(work));
    tasks.push_back(std::move(then));
  }

  void grant(producer_token granted, log_index) override {
    token = std::move(granted);
  }

  void revoke() override {
    token.reset();
  }

  void announce(const std::string&, epoch) override {
  }

  void apply(committed_entries batch, callback then) override {
    for (const auto& bytes : batch.entries)
      writes += bytes->empty() ? 0 : 1;
    applied = log_index{batch.first.value + batch.entries.size() - 1};
    tasks.push_back(std::move(then));
  }

  void restore(snapshot_part part, callback then) override {
    writes = std::stoi(part.bytes);
    applied = part.covers;
    tasks.push_back(std::move(then));
  }

  void capture(bool, std::function<void(snapshot_part)> then) override {
    snapshot_part part{applied, std::to_string(writes), true, true};
    tasks.emplace_back([then, part] { then(part); });
  }

  void configuration_changed(const pb::Configuration& voters) override {
    latest = letters_of(voters);
  }

  void configuration_committed(const pb::Configuration& voters) override {
    committed = letters_of(voters);
  }

  void removed(const std::string& text) override {
    notice = text;
    is_down = true;
  }

  void log_synced(timespan) override {
  }

  void entry_committed(timespan) override {
  }

  althing::testing::memory_disk disk;
  raft::settings settings;
  std::deque<callback> tasks;
  std::optional<raft_journal> journal;
  std::optional<producer_token> token;
  std::vector<raft::envelope> outbox;
  bool is_down = false;
  bool disk_hangs = false;
  int writes = 0;
  log_index applied;
  std::string latest;
  std::string committed;
  std::string notice;
};

/// Starts as a cluster of "a" alone, on a network without delay.
class voter_changes : public ::testing::Test {
protected:
  using answer = std::shared_ptr<std::string>;

  void SetUp() override {
    start('a', true);
    settle();
  }

  void start(char name, bool founds = false) {
    auto& self = nodes[name];
    self.tasks.clear();
    self.journal.reset();
    self.is_down = false;
    auto store = std::make_shared<storage::voter_store>(
      self.disk.open(), std::string{name}, env, 4096);
    self.settings.self = {{name}, directory_id{store->identity().directory()}};
    if (founds) {
      auto& founder = *self.settings.founders.add_peers();
      founder.set_name({name});
      founder.set_directory(self.settings.self.directory.value);
    }
    journal_tuning tuning;
    tuning.snapshot_after_entries = 4;
    tuning.retained_weight = 0;
    self.journal.emplace(self.settings, tuning, env, store, self);
  }

  bool work_on(node& self) {
    self.journal->run();
    auto has_task = !self.tasks.empty() && !self.disk_hangs;
    if (has_task) {
      auto task = std::move(self.tasks.front());
      self.tasks.pop_front();
      task();
    }
    auto messages = std::exchange(self.outbox, {});
    for (auto& [to, message] : messages)
      if (auto found = nodes.find(to[0]);
          found != nodes.end() && !found->second.is_down)
        found->second.journal->receive(self.settings.self, std::move(message));
    return has_task || !messages.empty();
  }

  void settle() {
    for (int round = 0; round < 1000; ++round) {
      auto was_busy = false;
      for (auto& [name, self] : nodes)
        was_busy = (!self.is_down && work_on(self)) || was_busy;
      if (!was_busy)
        return;
    }
    FAIL() << "the journals never come to rest";
  }

  void pass(timespan span) {
    for (auto end = env.time + span; env.time < end; settle())
      env.time += 10ms;
  }

  node& leader() {
    for (auto& [name, self] : nodes)
      if (self.token && !self.is_down)
        return self;
    throw std::logic_error{"nobody leads"};
  }

  answer submit(const voter_change& change) {
    auto result = std::make_shared<std::string>("unanswered");
    leader().journal->change_voters(
      leader().token->authorize(change), [this, result](const rejection& why) {
        *result = why ? name_of(code_of(*why)) : "done";
        message = why ? why->message() : "";
      });
    return result;
  }

  /// Lets time pass only if there is no answer without.
  std::string ask(const voter_change& change) {
    auto result = submit(change);
    settle();
    for (int step = 0; step < 400 && *result == "unanswered"; ++step)
      pass(10ms);
    return *result;
  }

  voter_change enlisting(char name, const std::string& address = "here") {
    return enlist_voter({name}, address,
                        nodes.at(name).settings.self.directory);
  }

  void grow_by(const std::string& names) {
    for (auto name : names) {
      start(name);
      ASSERT_EQ(ask(enlisting(name)), "done");
    }
  }

  void write() {
    auto entry = leader().token->authorize(append_entry{make_payload("x")});
    ASSERT_EQ(leader().journal->append(entry).index(), 0U);
  }

  manual_environment env;
  std::map<char, node> nodes;
  std::string message;
};

TEST_F(voter_changes, grow_a_cluster_to_five_and_back_to_one_without_a_gap) {
  auto began = env.time;
  for (auto name : {"b", "c", "d", "e"}) {
    write();
    grow_by(name);
  }
  for (auto& [name, self] : nodes)
    EXPECT_EQ(self.committed, "abcde") << name;
  for (auto name : {'a', 'd', 'b', 'c'}) {
    write();
    ASSERT_EQ(ask(remove_voter({name})), "done");
    EXPECT_NE(nodes[name].notice.find("was removed"), std::string::npos);
  }
  EXPECT_EQ(env.time, began);
  nodes['e'].disk.lose_power();
  nodes['e'].writes = 0;
  start('e');
  pass(100ms);
  EXPECT_EQ(leader().committed, "e");
  EXPECT_EQ(leader().writes, 8);
}

TEST_F(voter_changes, let_a_removed_leader_apply_all_that_it_accepted) {
  grow_by("bc");
  auto removal = submit(remove_voter("a"));
  auto accepted = 0;
  for (; accepted < 100 && !nodes['a'].journal->core().is_removed();
       ++accepted) {
    write();
    for (auto& [name, self] : nodes)
      work_on(self);
  }
  settle();
  EXPECT_EQ(*removal, "done");
  EXPECT_FALSE(nodes['a'].notice.empty());
  EXPECT_EQ(nodes['a'].writes, accepted);
  EXPECT_EQ(leader().writes, accepted);
}

TEST_F(voter_changes, remove_a_dead_voter_but_not_a_live_one_that_is_needed) {
  grow_by("bc");
  nodes['c'].is_down = true;
  EXPECT_EQ(ask(remove_voter("b")), "unsafe_change");
  EXPECT_EQ(ask(remove_voter("a")), "unsafe_change");
  EXPECT_EQ(leader().latest, "abc");
  EXPECT_EQ(ask(remove_voter("c")), "done");
  EXPECT_EQ(leader().committed, "ab");
}

TEST_F(voter_changes, refuse_the_last_voter_and_an_unknown_name) {
  EXPECT_EQ(ask(enlist_voter("b", "here", directory_id{2})), "done");
  EXPECT_EQ(ask(remove_voter("a")), "unsafe_change");
  EXPECT_EQ(ask(remove_voter("z")), "not_found");
  EXPECT_EQ(ask(enlist_voter("c", "here", {})), "invalid_argument");
  EXPECT_EQ(ask(enlist_voter("c", "", directory_id{3})), "invalid_argument");
}

TEST_F(voter_changes, are_not_blocked_by_a_learner_that_never_catches_up) {
  EXPECT_EQ(ask(enlist_voter("l", "nowhere", directory_id{2})), "done");
  grow_by("bc");
  EXPECT_EQ(ask(remove_voter("b")), "done");
  EXPECT_EQ(leader().committed, "acL");
  EXPECT_EQ(ask(remove_voter("l")), "done");
  EXPECT_EQ(leader().committed, "ac");
}

TEST_F(voter_changes, stop_at_seven_voters_and_learners) {
  grow_by("bcdef");
  EXPECT_EQ(ask(enlist_voter("g", "here", directory_id{2})), "done");
  EXPECT_EQ(ask(enlist_voter("h", "here", directory_id{3})), "too_large");
  EXPECT_EQ(ask(enlisting('b', "there")), "done");
}

TEST_F(voter_changes, record_a_new_address_and_nothing_for_a_repeat) {
  grow_by("bc");
  auto before = leader().journal->status().last;
  EXPECT_EQ(ask(enlisting('b')), "done");
  EXPECT_EQ(leader().journal->status().last, before);
  EXPECT_EQ(ask(enlisting('b', "there")), "done");
  EXPECT_EQ(nodes['c'].journal->status().voters.at(1).address, "there");
  EXPECT_EQ(nodes['c'].committed, "abc");
}

TEST_F(voter_changes, take_a_wiped_voter_back_only_after_its_removal) {
  grow_by("bc");
  nodes.erase('c');
  start('c');
  EXPECT_EQ(ask(enlisting('c')), "forbidden");
  EXPECT_NE(message.find("althing voter remove c"), std::string::npos);
  EXPECT_EQ(ask(remove_voter("c", 1)), "done");
  EXPECT_EQ(ask(enlisting('c')), "done");
  EXPECT_EQ(nodes['c'].committed, "abc");
}

TEST_F(voter_changes, let_a_retried_removal_succeed_and_spare_the_new_holder) {
  grow_by("bc");
  EXPECT_EQ(ask(remove_voter("a", 1)), "done");
  EXPECT_EQ(ask(remove_voter("a", 1)), "done");
  EXPECT_EQ(ask(remove_voter("a", 2)), "not_found");
  nodes.erase('a');
  grow_by("a");
  EXPECT_EQ(ask(remove_voter("a", 1)), "done");
  EXPECT_EQ(leader().latest, "abc");
}

TEST_F(voter_changes, do_not_let_a_removed_directory_enlist_again) {
  grow_by("bc");
  EXPECT_EQ(ask(remove_voter("c")), "done");
  EXPECT_EQ(ask(enlisting('c')), "forbidden");
  EXPECT_NE(message.find("empty directory"), std::string::npos);
}

TEST_F(voter_changes, that_arrive_together_are_made_in_turn_up_to_a_bound) {
  grow_by("bcd");
  auto first = submit(remove_voter("c"));
  auto second = submit(remove_voter("d"));
  for (size_t count = 2; count < change_queue::max_waiting; ++count)
    submit(enlisting('b'));
  EXPECT_EQ(*submit(enlisting('b')), "overloaded");
  settle();
  EXPECT_EQ(*first + " " + *second, "done done");
  EXPECT_EQ(leader().committed, "ab");
}

TEST_F(voter_changes, and_reads_wait_for_a_new_leaders_first_commit) {
  grow_by("bc");
  auto& next = nodes['b'];
  leader().journal->hand_over(leader().token->authorize(hand_over{"b"}),
                              [](const rejection&) {});
  for (int round = 0; round < 100 && !next.token; ++round)
    for (auto name : {'a', 'c', 'b'})
      work_on(nodes[name]);
  // They answer its heartbeats, but cannot acknowledge its first entry.
  nodes['a'].disk_hangs = nodes['c'].disk_hangs = true;
  auto opening = next.journal->status().last;
  std::optional<log_index> read_index;
  next.journal->confirm(
    next.token.value().authorize(confirm_token{}),
    [&](index_or_error result) { read_index = std::get<log_index>(result); });
  auto removal = submit(remove_voter("c"));
  pass(200ms);
  ASSERT_LT(next.journal->core().commit(), opening);
  EXPECT_EQ(next.latest + " " + *removal, "abc unanswered");
  EXPECT_FALSE(read_index);
  nodes['a'].disk_hangs = nodes['c'].disk_hangs = false;
  pass(100ms);
  EXPECT_EQ(next.committed + " " + *removal, "ab done");
  EXPECT_GE(read_index, opening);
}

TEST_F(voter_changes, have_an_unknown_outcome_only_once_they_are_in_the_log) {
  grow_by("bc");
  nodes['b'].disk_hangs = true;
  auto begun = submit(remove_voter("c"));
  auto waiting = submit(remove_voter("b"));
  settle();
  EXPECT_EQ(leader().latest + " " + leader().committed, "ab abc");
  nodes['b'].is_down = true;
  pass(500ms);
  EXPECT_EQ(*begun + " " + *waiting, "outcome_unknown not_leader");
}

TEST_F(voter_changes, are_answered_in_time_although_nothing_commits) {
  grow_by("bc");
  nodes['b'].disk_hangs = true;
  auto begun = submit(remove_voter("c"));
  EXPECT_EQ(ask(remove_voter("b")), "unsafe_change");
  EXPECT_EQ(*begun, "outcome_unknown");
}

TEST_F(voter_changes, need_the_token) {
  rejection failure;
  leader().journal->change_voters(
    {}, [&](rejection why) { failure = std::move(why); });
  EXPECT_TRUE(code_of(failure.value()) == errc::not_leader);
}

TEST_F(voter_changes, show_in_the_status_with_each_voters_lag) {
  grow_by("bc");
  nodes['c'].is_down = true;
  write();
  ask(enlist_voter("l", "nowhere", directory_id{2}));
  pass(200ms);
  auto status = leader().journal->status();
  EXPECT_EQ(status.applied, status.last);
  EXPECT_EQ(status.voters.at(1).replication.value().lag, 0U);
  EXPECT_EQ(status.voters.at(2).replication.value().lag, 2U);
  EXPECT_EQ(status.voters.at(2).replication.value().silence, 200ms);
  EXPECT_TRUE(status.voters.at(3).is_learner);
  EXPECT_FALSE(status.voters.at(3).replication.value().silence);
  EXPECT_FALSE(nodes['b'].journal->status().voters.at(0).replication);
}

} // namespace

} // namespace althing::detail
