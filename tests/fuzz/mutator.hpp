#pragma once

#include "script.hpp"

#include <functional>
#include <map>
#include <random>

namespace althing::detail::fuzz {

/// Changes a script field by field, so that it stays one. New values come from
/// the checked-in scripts, from the edges of each range, and from chance.
class mutator {
public:
  /// Changes bytes in place, as `LLVMFuzzerMutate` does.
  using byte_mutator = size_t (*)(uint8_t* data, size_t size, size_t most);

  mutator(std::string type, const std::string& target, byte_mutator on_bytes);

  /// With `other`, new values come from that script first.
  std::string mutate(std::string_view text, std::string_view other,
                     unsigned seed);

private:
  using message = google::protobuf::Message;
  using field = const google::protobuf::FieldDescriptor*;
  using by_type
    = std::map<const google::protobuf::Descriptor*, std::vector<message*>>;

  size_t below(size_t bound) {
    return chance_() % bound;
  }

  template <class Items>
  const auto& one_of(const Items& items) {
    return items[below(items.size())];
  }

  void change(message& in);
  void set(message& in, field which, int index, int depth);
  void fill(message& fresh, int depth);
  const message* donor_for(const message& like);
  uint64_t number_after(uint64_t before);
  std::string text_after(std::string before);

  std::string type_;
  byte_mutator on_bytes_;
  std::vector<reflected> seeds_;
  by_type in_seeds_;
  by_type in_other_;
  std::vector<std::string> words_;
  std::minstd_rand chance_;
};

} // namespace althing::detail::fuzz
