#include "althing/cli/reference.hpp"

#include "althing/backup/format.hpp"
#include "althing/cli/flags.hpp"
#include "althing/journal/etcd/layout.hpp"
#include "althing/journal/raft/storage/record.hpp"
#include "althing/transport/frames.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

namespace althing::detail::cli {

namespace {

/// The root first, each with the words that lead to it, such as " job apply".
std::vector<std::pair<std::string, const CLI::App*>>
commands_of(const CLI::App& root) {
  std::vector<std::pair<std::string, const CLI::App*>> all{{"", &root}};
  for (const auto* command : root.get_subcommands({})) {
    auto words = ' ' + command->get_name();
    all.emplace_back(words, command);
    for (const auto* inner : command->get_subcommands({}))
      all.emplace_back(words + ' ' + inner->get_name(), inner);
  }
  return all;
}

bool takes_value(const CLI::Option& option) {
  return option.get_items_expected_max() > 0;
}

/// Empty unless the value must be one of a few words.
std::vector<std::string> choices_of(const CLI::Option& option) {
  auto type = option.get_type_name();
  auto open = type.find('{');
  if (open == std::string::npos)
    return {};
  return absl::StrSplit(type.substr(open + 1, type.find('}') - open - 1), ',');
}

std::string roff(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}});
}

std::string describe_option(const CLI::Option& option) {
  auto choices = choices_of(option);
  auto type = option.get_type_name();
  auto value = choices.empty() ? type.substr(0, type.find(':'))
                               : fmt::to_string(fmt::join(choices, "|"));
  auto help = option.get_description();
  if (!option.get_default_str().empty())
    help += " (" + option.get_default_str() + ')';
  return fmt::format(
    ".TP\n\\fB{}\\fR {}\n{}\n", roff(option.get_name()),
    roff(option.nonpositional() && takes_value(option) ? value : ""),
    roff(help));
}

std::string describe_command(const std::string& words, const CLI::App& command,
                             const CLI::App& root) {
  std::string heading = "althing" + words;
  std::string options;
  std::vector<std::string> common;
  for (const auto* option : command.get_options()) {
    auto name = option->get_name();
    const auto* shared = root.get_option_no_throw(name);
    if (!option->nonpositional())
      heading += option->get_required() ? ' ' + name : " [" + name + ']';
    if (shared == nullptr
        || shared->get_description() != option->get_description())
      options += describe_option(*option);
    else if (option != command.get_help_ptr())
      common.push_back(name);
  }
  auto text = fmt::format(".SS \"{}\"\n{}.\n{}", roff(heading),
                          roff(command.get_description()), options);
  if (!common.empty())
    text += ".PP\n" + roff(fmt::format("Also {}.", fmt::join(common, ", ")))
            + '\n';
  return text;
}

constexpr std::string_view manual_head = R"(.TH ALTHING 1 "" "althing {}"
.nh
.ad l
.SH NAME
althing \- a cluster runtime for CAF: membership, keys, locks and jobs
.SH SYNOPSIS
.B althing
.I command
.RI [ options ]
.SH DESCRIPTION
Runs a node of a cluster, or talks to one. Try
.BR "althing dev" .
Results go to standard output, and all else to standard error.
Durations take a unit: ms, s, m, h or d.
.SH COMMON OPTIONS
)";

constexpr std::string_view manual_foot = R"(.SH ENVIRONMENT
Each flag of
.BR "althing node" ,
and \-\-endpoints and \-\-timeout, has a variable and a key in a TOML file:
\-\-data\-dir is ALTHING_DATA_DIR and data_dir.
A flag wins over its variable, and that over the file, which \-\-config or
ALTHING_CONFIG names.
.SH EXIT STATUS
0 if it is done; 1 if it was refused, or the node failed; 2 for bad usage;
3 if the cluster was out of reach, an outcome is unknown, or a wait ran out.
.SH FILES
.TP
/etc/althing/althing.toml
The settings of althing.service.
.TP
/usr/share/doc/althing
The manual.
)";

// With no words to offer, bash completes the names of files.
constexpr std::string_view completion_script = R"(_althing() {{
  local command='' word words=''
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    [[ $word != -- ]] || return 0
    case "$command $word" in
      {}) command+=" $word" ;;
    esac
  done
  case "$command:${{COMP_WORDS[COMP_CWORD-1]}}:${{COMP_WORDS[COMP_CWORD]}}" in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "${{COMP_WORDS[COMP_CWORD]}}")
}}
complete -o default -F _althing althing
)";

std::string completions_of(const std::string& words, const CLI::App& command) {
  std::string cases;
  auto offer = [&](const std::string& before_and_at, const auto& offered) {
    cases += fmt::format("    '{}':{}) words='{}' ;;\n", words, before_and_at,
                         fmt::join(offered, " "));
  };
  std::vector<std::string> flags;
  for (const auto* option : command.get_options()) {
    if (!option->nonpositional())
      continue;
    flags.push_back(option->get_name());
    if (takes_value(*option))
      offer(option->get_name() + ":*", choices_of(*option));
  }
  offer("*:-*", flags);
  std::vector<std::string> inner;
  for (const auto* each : command.get_subcommands({}))
    inner.push_back(each->get_name());
  offer("*", inner);
  return cases;
}

} // namespace

std::string version_text() {
  return fmt::format(
    "althing {}\nCAF {}\nformats: wire {}, disk {}, backup {}, etcd {}",
    ALTHING_VERSION, ALTHING_CAF_VERSION, protocol_version,
    storage::disk_format_version, backup::format_version, etcd::format_version);
}

std::string manual_page(const CLI::App& app) {
  auto page = fmt::format(manual_head, ALTHING_VERSION);
  for (const auto* option : app.get_options())
    page += describe_option(*option);
  page += ".SH COMMANDS\n";
  for (const auto& [words, command] : commands_of(app))
    if (command->get_subcommands({}).empty())
      page += describe_command(words, *command, app);
  return page.append(manual_foot);
}

std::string bash_completion(const CLI::App& app) {
  std::vector<std::string> known;
  std::string cases;
  for (const auto& [words, command] : commands_of(app)) {
    if (command != &app)
      known.push_back('\'' + words + '\'');
    cases += completions_of(words, *command);
  }
  return fmt::format(completion_script, fmt::join(known, " | "), cases);
}

} // namespace althing::detail::cli
