// What libFuzzer calls. Compiled once for each target, whose name is
// ALTHING_FUZZ_TARGET. One that takes scripts has their type in
// ALTHING_FUZZ_SCRIPT.

#include "targets.hpp"

#include <cstdint>

#ifdef ALTHING_FUZZ_SCRIPT
#  include "mutator.hpp"
#endif

namespace {

std::string_view text_at(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  althing::detail::fuzz::ALTHING_FUZZ_TARGET(text_at(data, size));
  return 0;
}

#ifdef ALTHING_FUZZ_SCRIPT

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace {

/// A result that is too long leaves the script as it was.
size_t mutate_into(uint8_t* out, size_t most, const std::string& text,
                   std::string_view other, unsigned seed) {
  static althing::detail::fuzz::mutator scripts{
    ALTHING_FUZZ_SCRIPT, ALTHING_FUZZ_NAME, LLVMFuzzerMutate};
  auto result = scripts.mutate(text, other, seed);
  return (result.size() <= most ? result : text)
    .copy(reinterpret_cast<char*>(out), most);
}

} // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                          size_t most, unsigned seed) {
  return mutate_into(data, most, std::string{text_at(data, size)}, {}, seed);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size,
                                            const uint8_t* other,
                                            size_t other_size, uint8_t* out,
                                            size_t most, unsigned seed) {
  return mutate_into(out, most, std::string{text_at(data, size)},
                     text_at(other, other_size), seed);
}

#endif
