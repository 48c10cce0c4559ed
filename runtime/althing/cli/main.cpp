#include "althing/cli/connected_commands.hpp"
#include "althing/cli/exit_status.hpp"
#include "althing/cli/reference.hpp"
#include "althing/cli/text_output.hpp"

#include <csignal>
#include <iostream>

namespace althing::detail::cli {

namespace {

/// Takes the command of `lock` off the end. CLI11 would read a word in brackets
/// as a list, and split it.
std::vector<std::string> take_command_words(CLI::App& app, int& argc,
                                            char** argv) {
  auto* end = argv + argc;
  auto* name = std::find_if(argv + 1, end, [&app](const char* word) {
    return !app
              .get_subcommands(
                [word](CLI::App* x) { return x->get_name() == word; })
              .empty();
  });
  auto* dashes = std::find(name, end, std::string_view{"--"});
  if (dashes == end || std::string_view{*name} != "lock")
    return {};
  argc = static_cast<int>(dashes - argv);
  return {dashes + 1, end};
}

void add_reference_commands(CLI::App& app, action& chosen) {
  auto printing = [&app](std::string (*make)(const CLI::App&)) {
    return [&app, make] {
      print(make(app));
      return 0;
    };
  };
  add_command(app, "manual", "Print the manual page, for man", chosen,
              printing(manual_page));
  add_command(app, "completion", "Print the script for completion in bash",
              chosen, printing(bash_completion));
}

int parse_and_run(int argc, char** argv) {
  CLI::App app{"A cluster runtime for CAF: membership, keys, locks and jobs",
               "althing"};
  app.set_version_flag("--version", version_text());
  app.require_subcommand(0, 1);
  // A flag has a variable and a key only where its declaration asks for them.
  app.option_defaults()->configurable(false);
  action chosen;
  auto node_flags = add_node_commands(app, chosen);
  std::vector<std::string> command_words;
  connected_commands connected{app, chosen};
  auto client_flags = add_client_commands(connected, command_words);
  auto job_flags = add_job_commands(connected);
  auto operator_flags = add_operator_commands(app, chosen, connected);
  auto bench_flags = add_bench_commands(connected);
  add_reference_commands(app, chosen);
  command_words = take_command_words(app, argc, argv);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& failure) {
    refuse_usage(std::string{failure.what()} + " (see --help)");
  }
  if (!chosen)
    refuse_usage("a command is required (see --help)");
  return chosen();
}

/// An error may quote what the user typed, line breaks and all.
void report(const char* prefix, std::string line) {
  std::replace_if(
    line.begin(), line.end(),
    [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  std::cerr << prefix << line << '\n';
}

} // namespace

} // namespace althing::detail::cli

int main(int argc, char** argv) {
  using namespace althing::detail::cli;
  // A file size limit is an error to report. A handler, unlike SIG_IGN, does
  // not pass to the command of `lock`.
  std::signal(SIGXFSZ, [](int) {});
  try {
    return parse_and_run(argc, argv);
  } catch (const command_error& failure) {
    report(failure.is_json() ? "" : "althing: ", failure.what());
    return static_cast<int>(failure.status());
  } catch (const std::exception& failure) {
    report("althing: ", failure.what());
    return static_cast<int>(exit_status::refused);
  }
}
