#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/leader/cluster_clock.hpp"
#include "althing/leader/journal_types.hpp"
#include "althing/node/node_context.hpp"

#include <deque>

namespace althing::detail {

/// The leader actor's rules: it holds the producer token, turns proposals into
/// journal entries, and stamps them with the cluster's time.
class producer {
public:
  /// Of the writes that are accepted and not yet applied. High-priority ones
  /// get twice it.
  static constexpr size_t max_weight = 64 * limits::mib;
  /// Of those, how much is in the journal. The rest waits here, where a renewal
  /// can still get ahead of it.
  static constexpr size_t window_weight = 4 * limits::mib;

  static constexpr size_t max_confirmations = 65'536;

  using response_handler = std::function<void(pb::Verdict)>;

  class journal {
  public:
    virtual ~journal() = default;
    virtual void append(append_request request, index_callback done) = 0;
    virtual void confirm(confirm_request request, index_callback done) = 0;
    virtual void hand_over(hand_over_request request,
                           std::function<void(rejection)> done)
      = 0;
    virtual void change_voters(voter_change_request request,
                               std::function<void(rejection)> done)
      = 0;
  };

  producer(const node_context& node, journal& target)
    : node_(node), journal_(target) {
  }

  void grant(token_granted granted);

  void revoke();

  void on_voters(pb::VoterList voters);

  void on_view(const pb::ClusterView& view) {
    view_ = view;
  }

  void on_progress(log_index applied, cluster_clock::stamp time,
                   bool has_sessions);

  /// An append that the journal accepts gets no response: its entry answers.
  void proposal(pb::Petition proposal, response_handler answer);

  /// `not_leader`, unless this node holds the token.
  rejection check_token() const;

  /// With this node as the leader.
  pb::ClusterView own_view() const;

  void run();

  instant deadline() const;

private:
  struct waiting {
    pb::Petition proposal;
    response_handler answer;

    void decide(pb::Verdict response) const;
    void refuse(const pb::Error& error) const;
  };

  /// All that lives only as long as the token.
  struct leader_state {
    producer_token token;
    log_index takeover;
    /// Still to be written.
    std::optional<pb::VoterList> voters;
    /// Set once the takeover is complete.
    std::optional<cluster_clock> clock{};
    bool has_sessions = false;
    bool is_handing_over = false;
    std::deque<waiting> appends{};
    std::vector<waiting> confirmations{};
    size_t confirming = 0;
    size_t weight = 0;
    size_t window = 0;
    size_t appending = 0;
    log_index applied{};
    /// The weight of each entry that the journal has accepted.
    std::deque<std::pair<log_index, size_t>> unapplied{};
  };

  bool holds(epoch of) const;
  bool can_append() const;
  bool has_next_append() const;
  void release_applied();
  void append_entry();
  void confirm();
  void transfer(waiting request);
  void change_voters(const waiting& request);
  pb::Error not_leader() const;
  /// Adds the details that a journal's `not_leader` lacks.
  pb::Error with_leader(const pb::Error& refusal) const;

  const node_context& node_;
  journal& journal_;
  pb::ClusterView view_;
  std::optional<leader_state> leading_;
};

} // namespace althing::detail
