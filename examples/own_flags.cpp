// A whole node with a flag and a job type of its own:
//
//   example_own_flags dev --line-length 20
//   printf 'name = "cut"\ntype = "cutter"\n' | althing job apply -
//   althing job call cut 'A line that is rather too long'

#include <althing/run.hpp>
#include <caf/event_based_actor.hpp>

namespace {

caf::behavior cutter(size_t length) {
  return {[length](const std::string& line) { return line.substr(0, length); }};
}

} // namespace

int main(int argc, char** argv) {
  size_t length = 80;
  althing::program own;
  own.flags.push_back({"--line-length", "How much of a line is kept",
                       [&](const auto& text) { length = std::stoul(text); }});
  own.prepare = [&](althing::node_options& options) {
    options.job_types["cutter"]
      = [length](const auto& at) { return at.system.spawn(cutter, length); };
  };
  return althing::run(argc, argv, own);
}
