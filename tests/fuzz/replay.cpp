// Runs a target on the given files, or else on its checked-in inputs.

#include "corpus.hpp"
#include "require.hpp"
#include "targets.hpp"

#include <iostream>

int main(int argc, char** argv) {
  using namespace althing::detail::fuzz;
  const std::map<std::string, bool (*)(std::string_view)> targets{
    {"frames", frames}, {"peers", peers}, {"files", files},
    {"paths", paths},   {"specs", specs}, {"certificates", certificates},
  };
  if (argc < 2 || !targets.contains(argv[1])) {
    std::cerr << "usage: fuzz_replay "
                 "frames|peers|files|paths|specs|certificates [FILE...]\n";
    return 2;
  }
  try {
    std::map<std::string, std::string> inputs;
    for (auto at = 2; at < argc; ++at)
      inputs[argv[at]] = read_whole(argv[at]);
    if (inputs.empty())
      inputs = corpus_of(argv[1]);
    require(!inputs.empty(), "the target has inputs");
    for (const auto& [path, input] : inputs) {
      std::cerr << path << '\n';
      require(targets.at(argv[1])(input), "the input is a script");
    }
  } catch (const std::exception& failure) {
    std::cerr << "It threw: " << failure.what() << '\n';
    return 1;
  }
  return 0;
}
