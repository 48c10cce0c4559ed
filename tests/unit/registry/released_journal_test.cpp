// Replays journals that 0.1.0 has applied. A voter of this release may share a
// cluster with one of 0.1.0, so replies and state must be the same to the byte.
// If a test here fails, mend the code: the recording cannot change.

#include "althing/detail/check.hpp"
#include "althing/detail/job_keys.hpp"

#include "releases/recording.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

namespace althing::testing {

namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::PrintToString;

template <class Message>
Message parse(const std::string& bytes) {
  Message message;
  ALTHING_CHECK(message.ParseFromString(bytes));
  return message;
}

Recording load(const std::string& name) {
  std::ifstream file{RECORDINGS "/" + name + ".bin", std::ios::binary};
  Recording recording;
  ALTHING_CHECK(recording.ParseFromIstream(&file)
                && recording.steps_size() > 0);
  return recording;
}

std::vector<pb::Request> requests_in(const pb::JournalEntry& entry) {
  std::vector<pb::Request> requests;
  for (const auto& bytes : entry.batches()) {
    auto batch = parse<pb::Batch>(bytes);
    requests.insert(requests.end(), batch.requests().begin(),
                    batch.requests().end());
  }
  return requests;
}

/// Describes the first difference; empty if there is none.
std::string
compare(const std::string& what, const std::vector<std::string>& present,
        const google::protobuf::RepeatedPtrField<std::string>& recorded) {
  auto [ours, theirs] = std::mismatch(present.begin(), present.end(),
                                      recorded.begin(), recorded.end());
  if (ours == present.end() && theirs == recorded.end())
    return {};
  auto which = what + ' ' + std::to_string(ours - present.begin());
  if (ours == present.end() || theirs == recorded.end())
    return which + (ours == present.end() ? " is missing" : " is new");
  constexpr ptrdiff_t context = 100;
  auto same
    = std::mismatch(ours->begin(), ours->end(), theirs->begin(), theirs->end())
        .first
      - ours->begin();
  auto from = static_cast<size_t>(std::max(same, context) - context);
  return which + " differs at byte " + std::to_string(same)
         + "\n  now:   " + PrintToString(ours->substr(from, 2 * context))
         + "\n  0.1.0: " + PrintToString(theirs->substr(from, 2 * context));
}

std::string compare_snapshot(detail::registry_state& state,
                             const Recording::Step& step) {
  if (step.snapshot().empty())
    return {};
  return compare("snapshot part", snapshot_of(state), step.snapshot());
}

std::string compare_replies(detail::registry_state& state,
                            const Recording::Step& step) {
  auto entry = parse<pb::JournalEntry>(step.entry());
  detail::begin_entry(state, entry);
  std::vector<std::string> replies;
  for (auto& request : requests_in(entry))
    replies.push_back(detail::apply_write(state, request).SerializeAsString());
  return compare("reply", replies, step.replies());
}

/// Describes the first difference from the recording; empty if there is none.
std::string replay(detail::registry_state& state, const Recording& recording,
                   int first_step = 0) {
  for (auto at = first_step; at < recording.steps_size(); ++at) {
    auto difference = compare_replies(state, recording.steps(at));
    if (difference.empty())
      difference = compare_snapshot(state, recording.steps(at));
    if (!difference.empty())
      return "in entry " + std::to_string(at) + ", " + difference;
  }
  return {};
}

/// Calls `visit(request, reply)` for each write of a recording.
template <class Visitor>
void for_each_write(const Recording& recording, Visitor visit) {
  for (const auto& step : recording.steps()) {
    auto reply = step.replies().begin();
    for (const auto& request :
         requests_in(parse<pb::JournalEntry>(step.entry())))
      visit(request, parse<pb::Reply>(*reply++));
  }
}

class released_journal : public ::testing::TestWithParam<std::string> {
protected:
  const Recording recording_ = load(GetParam());
};

INSTANTIATE_TEST_SUITE_P(, released_journal,
                         ::testing::Values("mixed", "limits"),
                         [](const auto& test) { return test.param; });

TEST_P(released_journal, gives_the_same_replies_and_snapshots) {
  detail::registry_state state{bounds_of(recording_.bounds())};
  EXPECT_EQ(replay(state, recording_), "");
  EXPECT_FALSE(recording_.steps().rbegin()->snapshot().empty());
}

TEST_P(released_journal, gives_the_same_when_resumed_from_each_snapshot) {
  auto resumed = 0;
  for (auto at = 0; at < recording_.steps_size(); ++at) {
    const auto& step = recording_.steps(at);
    if (step.snapshot().empty())
      continue;
    SCOPED_TRACE("from the snapshot after entry " + std::to_string(at));
    detail::registry_state state{bounds_of(recording_.bounds())};
    for (const auto& part : step.snapshot())
      detail::restore_part(state, part);
    ASSERT_EQ(compare_snapshot(state, step), "");
    ASSERT_EQ(replay(state, recording_, at + 1), "");
    ++resumed;
  }
  EXPECT_GE(resumed, 2);
}

// The rest shows that the recording reaches what it is meant to guard.

TEST(the_recording, has_each_kind_of_write_succeed) {
  using kind = pb::Request;
  std::set<kind::OperationCase> seen;
  for_each_write(load("mixed"), [&](const auto& request, const auto& reply) {
    if (!reply.has_error())
      seen.insert(request.operation_case());
  });
  EXPECT_EQ(
    seen,
    (std::set{kind::kPut, kind::kErase, kind::kTxn, kind::kAcquire,
              kind::kRelease, kind::kWithdraw, kind::kOpenSession,
              kind::kRenewSession, kind::kCloseSession, kind::kRegisterClient,
              kind::kJoin, kind::kChangeJob, kind::kDrain, kind::kRebalance,
              kind::kSchedule, kind::kChangeInstance, kind::kRegisterActor,
              kind::kUnregisterActor, kind::kSaveCounts}));
}

TEST(the_recording, has_each_sentence_with_which_a_write_can_be_refused) {
  std::set<std::string> seen;
  for (const auto* name : {"mixed", "limits"})
    for_each_write(load(name), [&](const auto&, const auto& reply) {
      seen.insert(reply.error().message());
    });
  for (const auto* pattern : {
         "the client's record was evicted",
         "the write may or may not have been applied",
         "Idempotency-Key was already used for another request",
         "too many Idempotency-Keys are in use",
         "the session is closed, expired or unknown",
         "this is not the session's secret",
         "there are too many sessions",
         "the session is another member's",
         "name is that of a voter",
         "/_althing/members/.* belongs to session .*",
         "/[^_].* belongs to session .*",
         ".* is ephemeral, and a put cannot change that",
         ".* is persistent, and a put cannot change that",
         ".* is at revision .*",
         ".* does not exist",
         "a transaction's results must be at most 4194304 bytes",
         "the quota is used up; reads and deletes still work",
         "token .* does not hold [^_].*",
         "token .* does not hold _althing/jobs/.*",
         ".* was not granted",
         ".* is held by .* of session .*",
         "a holder's count must be at most 4096 entries",
         "the lock has too many claims",
         "holder cannot be both tied to its user and not",
         "holder is required, since the session has several",
         "there is no such holder",
         "the caller does not hold .*",
         "the jobs must be at most 10000 in number",
         "the instances of all jobs must be at most 100000 in number",
         "there is no job .*",
         "versions start at 1",
         "version .* is not above the stored version .*",
         "the instance is not this member's to start",
         "no other member can take the instances of .*",
         "the schedule is from another epoch",
         "there is no live member .*",
         "session .* is not a member of the cluster",
         "the name .* belongs to an actor on .*",
         "the name .* belongs to a group, with an actor on .*",
         "a group must be at most 4096 actors",
       })
    EXPECT_THAT(seen, Contains(MatchesRegex(pattern)));
}

TEST(the_recording, has_replies_that_each_bound_decides) {
  using bounds = Recording::Bounds;
  auto recording = load("mixed");
  for (auto& step : *recording.mutable_steps())
    step.clear_snapshot();
  auto replay_with = [&](const bounds& loosened) {
    detail::registry_state state{bounds_of(loosened)};
    return replay(state, recording);
  };
  const auto& tight = recording.bounds();
  ASSERT_EQ(replay_with(tight), "");
  // One more byte changes who is evicted or refused. So does a longer reply.
  for (auto [get, set] : {
         std::pair{&bounds::retry_weight, &bounds::set_retry_weight},
         {&bounds::idempotency_weight, &bounds::set_idempotency_weight},
         {&bounds::retry_clients, &bounds::set_retry_clients},
         {&bounds::retry_results_per_client,
          &bounds::set_retry_results_per_client},
         {&bounds::sessions, &bounds::set_sessions},
       }) {
    auto loosened = tight;
    (loosened.*set)((tight.*get)() + 1);
    EXPECT_THAT(replay_with(loosened), HasSubstr("differs"))
      << "with the bound of " << (tight.*get)() << " raised by one";
  }
}

TEST(the_recording, has_sessions_waits_and_totals_that_expire) {
  auto recording = load("mixed");
  detail::registry_state state{bounds_of(recording.bounds())};
  size_t sessions = 0;
  size_t waits = 0;
  size_t totals = 0;
  for (const auto& step : recording.steps()) {
    auto entry = parse<pb::JournalEntry>(step.entry());
    auto count = [&](auto key) { return state.keys.tree(key).size(); };
    auto sessions_before = state.sessions.all().size();
    auto claims_before = count(detail::locks_key);
    auto totals_before = count(detail::totals_key);
    detail::begin_entry(state, entry);
    totals += totals_before - count(detail::totals_key);
    // Claims also go with their sessions.
    if (sessions_before == state.sessions.all().size())
      waits += claims_before - count(detail::locks_key);
    sessions += sessions_before - state.sessions.all().size();
    for (auto& request : requests_in(entry))
      detail::apply_write(state, request);
  }
  EXPECT_GT(sessions, 0);
  EXPECT_GT(waits, 0);
  EXPECT_GT(totals, 0);
}

TEST(the_recording, has_snapshots_with_members_of_a_later_release) {
  auto recording = load("mixed");
  std::vector<std::string> members;
  for (const auto& step : recording.steps())
    for (const auto& bytes : step.snapshot()) {
      auto part = parse<pb::SnapshotPart>(bytes);
      for (const auto& entry : part.entries())
        if (detail::is_below(entry.key(), detail::members_key))
          members.push_back(entry.value());
    }
  auto from_later = ::testing::EndsWith("\x50\x01\x5a\x05"
                                        "0.2.0");
  EXPECT_THAT(members, Contains(from_later));
  EXPECT_THAT(members, Contains(::testing::Not(from_later)));
}

} // namespace

} // namespace althing::testing
