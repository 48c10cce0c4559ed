#include "simulation/cluster/plan.hpp"

#include "althing/node/node_context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace althing::simulator {

using namespace std::chrono_literals;

namespace {

detail::journal_tuning draw_journal(testing::seeded_random& random) {
  detail::journal_tuning journal;
  journal.snapshot_after_entries = draw_size(random, 20, 2'000);
  journal.retained_weight = draw_size(random, 1, 50'000);
  journal.apply_window_weight = draw_size(random, 1, 1'000'000);
  journal.segment_size = draw_size(random, 2'000, 64'000);
  journal.flow.append_weight = draw_size(random, 1, 1'000'000);
  // Below these, a slow disk or network could never keep up with the load.
  journal.flow.window_weight = draw_size(random, 2'000, 1'000'000);
  journal.flow.write_weight = draw_size(random, 1'000, 1'000'000);
  journal.flow.cached_weight = draw_size(random, 1, 1'000'000);
  journal.flow.chunk_window = draw_size(random, 1, 16);
  return journal;
}

detail::etcd_tuning draw_etcd(testing::seeded_random& random) {
  return {.value_bytes = draw_size(random, 400, 50'000),
          .keys_per_read = draw_size(random, 2, 64),
          .snapshot_after_pages = draw_size(random, 20, 2'000),
          .forget_after = 1ms * draw_size(random, 1'000, 60'000)};
}

std::vector<feat> draw_faults(testing::seeded_random& random) {
  std::vector<feat> faults;
  auto odds = 2 + random.below(4);
  for (auto each :
       {feat::packet_loss,      feat::slow_network,          feat::disconnect,
        feat::one_way_cut,      feat::two_way_cut,           feat::partition,
        feat::abrupt_partition, feat::flapping_link,         feat::pause,
        feat::stalled_actor,    feat::clock_drift,           feat::kill,
        feat::power_loss,       feat::power_loss_everywhere, feat::clean_stop,
        feat::full_disk,        feat::failing_disk,          feat::slow_disk,
        feat::hung_disk,        feat::leader_transfer})
    if (random.one_in(odds))
      faults.push_back(each);
  // It excuses overlaps, so most runs must do without.
  if (random.one_in(8))
    faults.push_back(feat::clock_drift_beyond_margin);
  if (faults.empty() || random.one_in(3))
    faults.push_back(feat::partition);
  return faults;
}

} // namespace

uint64_t draw_size(testing::seeded_random& random, uint64_t least,
                   uint64_t most) {
  auto doublings = static_cast<uint64_t>(std::bit_width(most / least));
  auto base = least << random.below(doublings);
  return std::min(base + random.below(base), most);
}

timespan draw_span(testing::seeded_random& random, timespan least,
                   timespan most) {
  return timespan{
    static_cast<int64_t>(draw_size(random, static_cast<uint64_t>(least.count()),
                                   static_cast<uint64_t>(most.count())))};
}

plan::plan(testing::seeded_random& random, const focus& wanted)
  : is_on_etcd(wanted.is_on_etcd),
    voters(draw_from(random, std::array<size_t, 9>{1, 2, 3, 3, 3, 3, 4, 5, 5})),
    workers(random.below(3)), clients(1 + random.below(2)),
    election_timeout(random.between(150ms, 800ms)),
    member_ttl(std::chrono::milliseconds{1'000 + random.below(4'000)}),
    stop_grace(random.between(0s, 2s)), rebalance_on_join(random.one_in(2)),
    network{20us, draw_span(random, 100us, election_timeout / 20)},
    disk{50us, draw_span(random, 200us, 10ms)}, journal(draw_journal(random)),
    keys(1 + random.below(6)), value_bytes(draw_size(random, 8, 1'500)),
    pace(draw_span(random, 150ms, 1s)), has_sessions(!random.one_in(3)),
    has_locks(!random.one_in(3)), has_watches(!random.one_in(3)),
    has_jobs(!random.one_in(3)), has_entities(random.one_in(2)),
    has_sharded(random.one_in(4)), ledgers(1 + random.below(8)),
    shards(1 + random.below(6)),
    entity_cache_bytes(draw_size(random, 1, 50'000)),
    faults(draw_faults(random)), first_fault(random.one_in(4) ? 0s : 1s),
    fault_interval(draw_span(random, 300ms, 4s)),
    longest_fault(draw_span(random, 1s, 8s)),
    ambush_odds(random.one_in(2) ? 0 : 2 + random.below(8)),
    topples_leaders(voters > 2 && random.one_in(6)),
    changes_voters(random.one_in(2)), flips_bits(random.one_in(3)),
    upgrades(random.one_in(2)),
    spares_majority(random.one_in(6) || wanted.is_about_progress) {
  if (wanted.has_databases)
    databases = 1 + random.below(3);
  if (wanted.is_about_entities || wanted.has_databases) {
    has_entities = true;
    has_sessions = has_locks = has_watches = false;
    // Jobs bring drains. Before an upgrade, entities have nothing to do.
    has_jobs = random.one_in(4);
    upgrades = random.one_in(8);
  }
  if (spares_majority)
    spare_majority(random);
  if (topples_leaders) {
    journal.flow.append_weight = journal.flow.window_weight = 1;
    network.most_delay = disk.most_delay = 500us;
    ambush_odds = 0;
    faults.push_back(feat::partition);
  }
  registry.history.changes = draw_size(random, 5, 1'000);
  registry.snapshot_part_weight = draw_size(random, 300, 50'000);
  registry.keys_erased_singly = draw_size(random, 1, 8) - 1;
  if (!random.one_in(3))
    registry.items_per_step = draw_size(random, 1, 16);
  if (!spares_majority && random.one_in(4))
    registry.retries.clients = voters + workers + clients;
  // A node of level 0 could not join.
  has_rights = !upgrades && random.one_in(2);
  if (is_on_etcd) {
    changes_voters = flips_bits = false;
    journal.etcd = draw_etcd(random);
  }
}

void plan::spare_majority(testing::seeded_random& random) {
  voters = std::max<size_t>(voters, 3);
  workers = std::max<size_t>(workers, 1);
  // Longer ones would leave room for too few faults in a run.
  election_timeout = random.between(150ms, 400ms);
  network.most_delay = std::min(network.most_delay, election_timeout / 20);
  // A member renews with two thirds of its TTL left.
  member_ttl
    = std::chrono::ceil<std::chrono::milliseconds>(progress_limit() * 3 / 2);
  // A follower whose disk hangs goes on applying until its window is full.
  journal.flow.window_weight = draw_size(random, 4'000, 16'000);
  // As in a real node. With less, healthy followers are fed from the leader's
  // disk, and are as slow as that.
  journal.flow.cached_weight
    = std::max(journal.flow.cached_weight, 4 * journal.flow.window_weight);
  faults = {feat::hung_disk, feat::hung_disk,    feat::slow_disk,
            feat::pause,     feat::partition,    feat::one_way_cut,
            feat::kill,      feat::stalled_actor};
  ambush_odds = 0;
  topples_leaders = changes_voters = flips_bits = upgrades = false;
}

timespan plan::progress_limit() const {
  // A leader waits for its disk, an election takes up to two rounds, and then a
  // caller may have to find that its node is of no use.
  return std::max<timespan>(2s, 4 * election_timeout) + 4 * election_timeout
         + detail::sick_after(election_timeout);
}

timespan plan::recovery_limit() const {
  // A packet that was lost may take 13 s to come again.
  return 15s + 2 * member_ttl + 10 * election_timeout;
}

std::string plan::text() const {
  auto ms = [](timespan span) {
    return std::chrono::duration<double, std::milli>(span).count();
  };
  std::string names;
  for (auto each : faults)
    names += fmt::format(" {}", name_of(each));
  return fmt::format(
    "{} voters, {} workers, {} clients; election timeout {:.0f} ms, member TTL "
    "{:.0f} ms, grace {:.0f} ms; network {:.2f} ms, disk {:.2f} ms\n"
    "snapshots each {} entries in parts of {}; segments of {}; appends of {}, "
    "window {}, writes of {}; history of {}; {} retry records\n"
    "{} of the log cached, {} chunks in flight; steps of {}, {} keys erased "
    "singly\n"
    "{} keys of up to {} bytes, each {:.0f} ms{}{}{}{}{}{}\n"
    "a fault each {:.0f} ms for up to {:.0f} ms:{}{}{}{}{}{}{}",
    voters, workers, clients, ms(election_timeout), ms(member_ttl),
    ms(stop_grace), ms(network.most_delay), ms(disk.most_delay),
    journal.snapshot_after_entries, registry.snapshot_part_weight,
    journal.segment_size, journal.flow.append_weight,
    journal.flow.window_weight, journal.flow.write_weight,
    registry.history.changes, registry.retries.clients,
    journal.flow.cached_weight, journal.flow.chunk_window,
    registry.items_per_step, registry.keys_erased_singly, keys, value_bytes,
    ms(pace), has_sessions ? ", sessions" : "", has_locks ? ", locks" : "",
    has_watches ? ", watches" : "",
    std::string{has_jobs ? ", jobs" : ""} + (has_rights ? ", rights" : ""),
    has_entities ? fmt::format(
      ", {} ledgers in {} shards and {} databases, and a cache of {}", ledgers,
      shards, databases, entity_cache_bytes)
                 : "",
    has_sharded ? ", sharded actors" : "", ms(fault_interval),
    ms(longest_fault), names, ambush_odds != 0 ? " ambush" : "",
    topples_leaders ? " leader_toppled" : "",
    changes_voters ? " voter_changes" : "", flips_bits ? " flipped_bit" : "",
    upgrades ? " upgrade" : "",
    spares_majority ? ", at one voter at a time" : "");
}

} // namespace althing::simulator
