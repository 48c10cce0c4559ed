// Damaged files and wrong directories are refused, never repaired in silence.

#include "althing/system/little_endian.hpp"

#include "unit/consensus/store_fixture.hpp"

#include <xxhash.h>

#include <filesystem>
#include <fstream>

namespace althing::detail::storage {

namespace {

class storage_damage : public store_fixture {
protected:
  struct extent {
    size_t start;
    /// Without the padding, which means nothing.
    size_t end;
  };

  /// The preamble, and every record that holds data.
  std::vector<extent> extents_in(const std::string& name) {
    const auto& bytes = disk.contents(name);
    std::vector<extent> found{{0, header_size}};
    for (auto start = header_size; bytes.compare(start, 4, "ALRC") == 0;) {
      auto length = load_little_endian<uint32_t>(&bytes[start + 4]);
      if (length != 0)
        found.push_back({start, start + header_size + length + 1});
      start += record_size(length);
    }
    return found;
  }

  static std::string damage_at(const std::string& name, size_t offset) {
    return "memory/" + name + " is damaged at offset " + std::to_string(offset)
           + ":";
  }

  void flip_every_bit(const std::string& name, size_t records) {
    auto intact = disk.contents(name);
    auto extents = extents_in(name);
    ASSERT_EQ(extents.size(), 1 + records);
    for (auto record : extents) {
      for (auto bit = record.start * 8; bit < record.end * 8; ++bit) {
        auto damaged = intact;
        damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
        disk.tamper(name, damaged);
        ASSERT_TRUE(is_refused({damage_at(name, record.start)})) << bit;
        ASSERT_TRUE(disk.contents(name) == damaged) << "evidence was erased";
      }
    }
    disk.tamper(name, intact);
  }
};

TEST_F(storage_damage, a_flipped_bit_in_any_record_names_file_and_offset) {
  open();
  append("one");
  append(large('a'));
  append(large('b'));
  append("the last");
  take_snapshot(at(1, 1), {"p", "q"});
  flip_every_bit("identity", 1);
  flip_every_bit(first_segment, 3);
  flip_every_bit(second_segment, 3);
  flip_every_bit("snapshot", 3);
  EXPECT_EQ(open().entries.size(), 3U);
}

TEST_F(storage_damage, a_flipped_bit_among_sectors_of_zeros_is_no_torn_tail) {
  open();
  append(std::string(1500, '\0'));
  flip_every_bit(first_segment, 2);
}

TEST_F(storage_damage, a_length_that_runs_past_the_end_is_no_torn_tail) {
  open();
  append("one");
  append("two");
  auto intact = disk.contents(first_segment);
  auto extents = extents_in(first_segment);
  for (auto record : {extents.at(2), extents.at(3)}) {
    auto damaged = intact;
    store_little_endian(&damaged[record.start + 4], uint32_t{100'000});
    disk.tamper(first_segment, damaged);
    EXPECT_TRUE(is_refused({damage_at(first_segment, record.start)}));
  }
}

TEST_F(storage_damage, a_blank_record_before_an_intact_one_is_no_torn_tail) {
  open();
  append("one");
  append("two");
  auto record = extents_in(first_segment).at(2);
  auto damaged = disk.contents(first_segment);
  std::fill(&damaged[record.start], &damaged[record.end], '\0');
  disk.tamper(first_segment, damaged);
  EXPECT_TRUE(is_refused({damage_at(first_segment, record.start)}));
}

TEST_F(storage_damage, a_missing_oldest_segment_is_noticed) {
  fill_three_segments();
  disk.tamper(first_segment, std::nullopt);
  EXPECT_TRUE(is_refused({"entries 1 to 1 are in no file"}));
}

TEST_F(storage_damage, a_missing_middle_segment_is_named) {
  fill_three_segments();
  disk.tamper(second_segment, std::nullopt);
  EXPECT_TRUE(is_refused({second_segment + " is missing"}));
}

TEST_F(storage_damage, a_missing_newest_segment_is_named) {
  fill_three_segments();
  disk.lose_power();
  disk.tamper(third_segment, std::nullopt);
  EXPECT_TRUE(is_refused({third_segment + " is missing"}));
}

TEST_F(storage_damage, a_missing_newest_segment_is_named_after_a_failed_roll) {
  auto has_rolled = false;
  for (size_t steps = 0; !has_rolled; ++steps) {
    ASSERT_LT(steps, 100U);
    wipe();
    open();
    append(large('a'));
    disk.fail_after(steps);
    has_rolled = !stops_with([this] { append(large('b')); }, {"No space"});
    disk.fail_after(std::nullopt);
    open();
    if (last.index == log_index{1})
      append(large('b'));
    disk.lose_power();
    disk.tamper(second_segment, std::nullopt);
    EXPECT_TRUE(is_refused({second_segment + " is missing"})) << steps;
  }
}

TEST_F(storage_damage, a_founded_directory_without_a_log_is_refused) {
  open();
  store->save_bootstrap({});
  disk.tamper(first_segment, std::nullopt);
  EXPECT_TRUE(is_refused({"the log files in memory are missing"}));
}

TEST_F(storage_damage, a_missing_snapshot_is_noticed) {
  fill_three_segments();
  take_snapshot(at(2, 1), {"p"});
  store->log().release(log_index{2});
  disk.tamper("snapshot", std::nullopt);
  EXPECT_TRUE(is_refused({"entries 1 to 2 are in no file"}));
}

TEST_F(storage_damage, a_missing_identity_is_not_made_anew) {
  fill_three_segments();
  disk.tamper("identity", std::nullopt);
  EXPECT_TRUE(is_refused({"no 'identity' file"}));
}

TEST_F(storage_damage, any_shortened_file_is_named) {
  fill_three_segments();
  take_snapshot(at(1, 1), {"p", "q"});
  for (const auto& name : disk.names()) {
    auto intact = disk.contents(name);
    auto end = extents_in(name).back().end;
    for (size_t size = 0; size < end; ++size) {
      disk.tamper(name, intact.substr(0, size));
      ASSERT_TRUE(is_refused({name + " is damaged at offset"})) << size;
    }
    disk.tamper(name, intact);
  }
}

TEST_F(storage_damage, a_newer_format_is_refused_with_both_versions) {
  open();
  take_snapshot(at(1, 1), {"p"});
  for (const auto& name : disk.names()) {
    auto intact = disk.contents(name);
    auto newer = intact;
    store_little_endian(&newer[8], uint32_t{2});
    store_little_endian(&newer[24], uint64_t{XXH3_64bits(newer.data(), 24)});
    disk.tamper(name, newer);
    EXPECT_TRUE(is_refused({name + " has format version 2", "version 1"}));
    disk.tamper(name, intact);
  }
}

TEST_F(storage_damage, a_segment_from_another_directory_is_refused) {
  open();
  auto foreign = disk.contents(first_segment);
  wipe();
  open();
  disk.tamper(first_segment, foreign);
  EXPECT_TRUE(is_refused({damage_at(first_segment, header_size)}));
}

TEST_F(storage_damage, another_nodes_directory_is_refused) {
  open("b");
  EXPECT_TRUE(is_refused({"belongs to node b, not to a"}));
}

TEST_F(storage_damage, a_foreign_directory_is_refused_and_left_alone) {
  disk.tamper("notes.txt", "mine");
  EXPECT_TRUE(is_refused({"neither empty nor an Althing", "notes.txt"}));
  EXPECT_EQ(disk.names(), strings{"notes.txt"});
}

TEST_F(storage_damage, a_directory_in_use_is_refused) {
  auto held = disk.open();
  EXPECT_TRUE(is_refused({"locked"}));
}

class real_directory : public store_fixture {
protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(root.data()), nullptr);
    path = root + "/nested/data";
  }

  void TearDown() override {
    std::filesystem::remove_all(root);
  }

  void open_as(const std::string& name) {
    store.reset();
    store.emplace(open_posix_directory(path), name, env, segment_size);
  }

  std::string root = ::testing::TempDir() + "althing-XXXXXX";
  std::string path;
};

TEST_F(real_directory, keeps_entries_and_snapshots_across_restarts) {
  open_as("a");
  for (auto filler : {'a', 'b', 'c'})
    append(large(filler));
  take_snapshot(at(2, 1), {"p"});
  store->log().release(log_index{2});
  open_as("a");
  auto log = store->take_recovered().log;
  EXPECT_EQ(log.base(), at(2, 1));
  EXPECT_EQ(*log.slice(log_index{3}, log_index{3}, 1).at(0).bytes, large('c'));
  EXPECT_EQ(store->snapshots().read(0).value().data(), "p");
  EXPECT_FALSE(std::filesystem::exists(path + "/" + second_segment));
}

TEST_F(real_directory, appends_of_any_size_leave_what_writes_would) {
  constexpr size_t size = 1 << 17;
  auto dir = open_posix_directory(path);
  auto log = dir->create("log");
  log->allocate(size);
  std::string expected;
  auto filler = 'a';
  for (auto length : std::vector<size_t>{32, 480, 512, 1, 4095, 100, 9000, 33,
                                         3000, 64, 700}) {
    std::string bytes(length, filler++);
    // The block that is open must come from the file after each of these.
    if (length == 100)
      log = dir->open("log");
    if (length == 33)
      log->write(expected.size() - 1, std::string(1, expected.back() = '!'));
    log->append(expected.size(), bytes, length == 3000 ? size / 2 : 0);
    log->sync();
    expected += bytes;
    ASSERT_TRUE(dir->open("log")->read(0, 2 * size)
                == expected + std::string(size - expected.size(), '\0'))
      << "after " << length;
  }
}

TEST_F(real_directory, is_locked_for_as_long_as_it_is_in_use) {
  open_as("a");
  EXPECT_TRUE(
    stops_with([this] { open_posix_directory(path); }, {path, "is locked"}));
  store.reset();
  EXPECT_NO_THROW(open_posix_directory(path));
}

TEST_F(real_directory, is_refused_to_another_node) {
  open_as("a");
  EXPECT_TRUE(stops_with([this] { open_as("b"); }, {path, "to node a"}));
}

TEST_F(real_directory, is_refused_if_it_holds_other_files_or_is_a_file) {
  path = root;
  std::ofstream{root + "/notes.txt"} << "mine";
  EXPECT_TRUE(stops_with([this] { open_as("a"); }, {path, "notes.txt"}));
  path = root + "/notes.txt";
  EXPECT_TRUE(stops_with([this] { open_as("a"); }, {"cannot open", path}));
}

} // namespace

} // namespace althing::detail::storage
