// Power loss and full disks: what was acknowledged stays, and the files work.

#include "unit/consensus/store_fixture.hpp"

namespace althing::detail::storage {

namespace {

class storage_crash : public store_fixture {
protected:
  /// Fills the disk at each step of `action` in turn, and ends the process in
  /// each way. A restart must find the state before it, or the one after.
  void fill_at_every_step(const std::function<void()>& prepare,
                          const std::function<void()>& action,
                          const contents& before, const contents& after) {
    constexpr int endings = 12;
    auto has_finished = false;
    size_t steps = 0;
    for (; !has_finished; ++steps) {
      ASSERT_LT(steps, 100U);
      for (int ending = 0; ending < endings; ++ending) {
        SCOPED_TRACE(::testing::Message()
                     << "step " << steps << ", ending " << ending);
        wipe();
        prepare();
        has_finished = finishes_within(steps, action);
        end_process(ending);
        auto found = open();
        EXPECT_TRUE(found == after || (!has_finished && found == before));
        expect_usable(found);
      }
    }
    EXPECT_GT(steps, 2U);
  }

  bool finishes_within(size_t steps, const std::function<void()>& action) {
    disk.fail_after(steps);
    auto has_finished = true;
    try {
      action();
    } catch (const fatal_error& failure) {
      EXPECT_TRUE(std::string{failure.what()}.ends_with("left on device"));
      has_finished = false;
    }
    disk.fail_after(std::nullopt);
    return has_finished;
  }

  void end_process(int ending) {
    if (ending == 0)
      disk.kill_process();
    else if (ending == 1)
      disk.lose_power();
    else
      disk.lose_power(env.chance);
  }

  /// Whatever a restart has shown may be acknowledged, so it must now stay.
  void expect_usable(contents found) {
    disk.lose_power();
    EXPECT_TRUE(open() == found);
    for (const auto& bytes : {std::string{"more"}, large('m'), large('n')}) {
      append(bytes);
      found.entries.push_back(bytes);
    }
    found.term = last.term.value;
    disk.lose_power();
    EXPECT_TRUE(open() == found);
    for (const auto& name : disk.names())
      EXPECT_FALSE(name.ends_with(temporary_suffix)) << name;
  }

  std::function<void()> with_entries(const strings& entries) {
    return [this, entries] {
      open();
      for (const auto& bytes : entries)
        append(bytes);
    };
  }
};

TEST_F(storage_crash, an_append_survives_a_power_loss_right_after_it) {
  open();
  write({}, 3, {"one", "two"});
  write(last, 4, {"three"});
  disk.lose_power();
  EXPECT_EQ(open().entries, (strings{"one", "two", "three"}));
  EXPECT_EQ(last, at(3, 4));
  EXPECT_EQ(state.term, raft::term{4});
  EXPECT_EQ(state.vote, (raft::peer_id{"b", directory_id{7}}));
  EXPECT_EQ(state.commit, log_index{2});
}

TEST_F(storage_crash, the_disk_may_fill_at_any_step_of_the_first_open) {
  fill_at_every_step([] {}, [this] { open(); }, {}, {});
}

TEST_F(storage_crash, the_disk_may_fill_at_any_step_of_saving_the_charter) {
  pb::Charter bootstrap;
  bootstrap.set_cluster(7);
  fill_at_every_step(with_entries({}),
                     [&] { store->save_bootstrap(bootstrap); }, {}, {});
  EXPECT_EQ(store->identity().charter().cluster(), 7U);
}

TEST_F(storage_crash, the_disk_may_fill_at_any_step_of_an_append) {
  fill_at_every_step(with_entries({"one"}), [this] { append(large('a')); },
                     {1, {}, 0, {"one"}}, {1, {}, 0, {"one", large('a')}});
}

TEST_F(storage_crash, the_disk_may_fill_at_any_step_of_a_segment_roll) {
  fill_at_every_step(with_entries({large('a')}), [this] { append(large('b')); },
                     {1, {}, 0, {large('a')}},
                     {1, {}, 0, {large('a'), large('b')}});
}

TEST_F(storage_crash, the_disk_may_fill_at_any_step_of_a_truncation) {
  strings old{"one", large('a'), large('b')};
  fill_at_every_step(with_entries(old),
                     [this] { write(at(1, 1), 2, {large('c')}); },
                     {1, {}, 0, old}, {2, {}, 0, {"one", large('c')}});
}

TEST_F(storage_crash, the_disk_may_fill_at_any_step_of_a_snapshot) {
  strings parts{large('p'), "q", "r"};
  auto prepare = [this] {
    with_entries({"one", "two", "three"})();
    take_snapshot(at(1, 1), {"old"});
  };
  fill_at_every_step(prepare, [&] { take_snapshot(at(2, 1), parts); },
                     {1, {"old"}, 1, {"two", "three"}},
                     {1, parts, 2, {"three"}});
}

TEST_F(storage_crash, the_disk_may_fill_at_any_step_of_an_install) {
  strings parts{large('p'), "q", "r"};
  strings stale{large('a'), large('b'), "c"};
  auto action = [&] {
    install(at(2, 2), parts);
    store->log().release(log_index{2});
  };
  fill_at_every_step(with_entries(stale), action, {1, {}, 0, stale},
                     {1, parts, 2, {}});
}

TEST_F(storage_crash, the_disk_may_fill_at_any_step_of_a_release) {
  auto prepare = [this] {
    fill_three_segments();
    take_snapshot(at(2, 1), {"p"});
  };
  contents same{1, {"p"}, 2, {large('c')}};
  fill_at_every_step(
    prepare, [this] { store->log().release(log_index{2}); }, same, same);
  EXPECT_EQ(disk.names().at(1), third_segment);
}

TEST_F(storage_crash, the_disk_may_fill_while_a_torn_tail_is_cut_off) {
  contents same{1, {}, 0, {"one"}};
  for (size_t size : {30U, 100U, 1200U}) {
    auto prepare = [this, size] {
      with_entries({"one"})();
      ASSERT_FALSE(finishes_within(0, [&] { append(std::string(size, 'x')); }));
    };
    fill_at_every_step(
      prepare, [this] { open(); }, same, same);
  }
}

TEST_F(storage_crash, a_tail_torn_in_any_subset_of_its_sectors_is_cut_off) {
  // The zeros fill a sector, which must not pass for a lost one.
  auto entry = std::string(480, 'x') + std::string(1024, '\0') + "end";
  with_entries({"one"})();
  auto before = disk.contents(first_segment);
  append(entry);
  auto after = disk.contents(first_segment);
  constexpr size_t sectors = segment_size / sector_size;
  ASSERT_EQ(disk.names(), (strings{"identity", first_segment}));
  for (unsigned kept = 0; kept < 1U << sectors; ++kept) {
    SCOPED_TRACE(kept);
    auto torn = before;
    for (size_t sector = 0; sector < sectors; ++sector)
      if ((kept >> sector & 1U) != 0)
        torn.replace(sector * sector_size, sector_size, after,
                     sector * sector_size, sector_size);
    disk.tamper(first_segment, torn);
    auto is_whole = torn == after;
    EXPECT_EQ(open().entries,
              is_whole ? (strings{"one", entry}) : strings{"one"});
    EXPECT_EQ(store->log().torn_bytes() != 0, !is_whole && torn != before);
    EXPECT_TRUE(disk.contents(first_segment) == (is_whole ? after : before));
  }
}

TEST_F(storage_crash, an_entry_larger_than_a_segment_gets_a_larger_one) {
  strings entries{std::string(3 * segment_size, 'x'), "next"};
  with_entries(entries)();
  disk.lose_power();
  EXPECT_EQ(open().entries, entries);
}

TEST_F(storage_crash, chunks_of_two_leaders_are_never_mixed) {
  open();
  auto wanted_after = [this](uint64_t term, const strings& of, size_t number) {
    return store->snapshots()
      .store_received({raft::term{term}, chunk_of(at(5, 1), of, number)})
      .wanted;
  };
  EXPECT_EQ(wanted_after(1, {"ab", "c"}, 0), 1U);
  EXPECT_EQ(wanted_after(2, {"a", "bc"}, 1), 0U);
  EXPECT_EQ(wanted_after(2, {"a", "bc"}, 0), 1U);
  EXPECT_EQ(wanted_after(2, {"a", "bc"}, 0), 1U);
  wanted_after(2, {"a", "bc"}, 1);
  EXPECT_EQ(open().parts, (strings{"a", "bc"}));
}

TEST_F(storage_crash, an_older_snapshot_never_replaces_a_newer_one) {
  with_entries({"one"})();
  install(at(5, 1), {"newer"});
  take_snapshot(at(1, 1), {"older"});
  EXPECT_EQ(open().parts, strings{"newer"});
}

} // namespace

} // namespace althing::detail::storage
