#pragma once

// What the clients of one run asked and were told, on one clock. The simulator
// and the runs with real processes both record this.

#include "althing/transactions.hpp"
#include "althing/watches.hpp"

#include <optional>
#include <string>
#include <vector>

namespace althing::checks {

enum class outcome : uint8_t {
  /// With a result, which may be that a condition failed or a key is missing.
  answered,
  /// With an error that promises that nothing was applied.
  refused,
  unknown,
};

struct read {
  std::string key;
  /// Empty if the key was absent.
  std::optional<entry> found{};
};

struct write {
  std::string key;
  /// No other write of the run has this value. Empty for a delete.
  std::optional<std::string> value{};
};

/// Any request, seen as a transaction. One that only deletes must do so without
/// a fence, as nothing could tell which of two such deletes was applied.
struct operation {
  std::string client{};
  /// Before it was sent, and after it was answered. One that starts just as
  /// another ends may precede it, so a virtual clock must tick between them.
  timespan start{};
  timespan end{};
  checks::outcome outcome = outcome::unknown;
  std::vector<txn_condition> conditions{};
  /// Whether the answer said that the conditions held.
  bool succeeded = true;
  /// Of the state before the writes.
  std::vector<read> reads{};
  /// If it was answered, a delete that found nothing belongs among the reads.
  std::vector<write> writes{};
  /// If the answer names one. A get names only that of its key.
  std::optional<althing::revision> revision{};
  /// It acquired a lock anew, and `revision` is the token.
  bool is_grant = false;
  /// Only if the request named it.
  session_id session{};
  std::optional<althing::fence> fence{};
};

/// One grant of a lock, or one attempt at an instance. A re-entry is none.
struct tenure {
  std::string lock;
  revision token;
  bool is_shared = false;
  /// The revision that ended it; 0 if that is not known.
  revision ended{};
};

/// A watch on a key and its descendants, across any number of resumptions.
struct watch_record {
  std::string client;
  std::string key;
  /// It promised the changes after this one; 0 if a listing comes first.
  revision after{};
  std::vector<watch_update> updates{};
  /// It was given time to deliver the changes up to this one.
  revision must_reach{};
};

struct history {
  /// Every change to the keys in use, in order, from an empty start until the
  /// last operation and watch have ended. The checks trust none of it.
  std::vector<event> changes;
  std::vector<operation> operations;
  std::vector<tenure> tenures;
  std::vector<watch_record> watches;
};

/// One line, for messages and traces.
std::string to_string(const operation& x);

/// In seconds, to the microsecond.
std::string to_string(timespan moment);

} // namespace althing::checks
