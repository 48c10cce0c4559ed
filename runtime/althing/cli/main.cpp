// The flags of every command.

#include "althing/cli/commands.hpp"
#include "althing/cli/exit_status.hpp"
#include "althing/cli/values.hpp"
#include "althing/detail/conversions.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <iostream>

namespace althing::detail::cli {

namespace {

using text_handler = std::function<void(const std::string&)>;

class command_line {
public:
  command_line() {
    app_.set_version_flag("--version", "althing " ALTHING_VERSION);
    app_.require_subcommand(0, 1);
    if (const auto* endpoints = std::getenv("ALTHING_ENDPOINTS");
        endpoints != nullptr && *endpoints != '\0')
      client_.endpoints = split_list(endpoints);
    add_client_flags(app_);
    add_dev();
    add_node();
    add_cluster_commands();
    add_key_commands();
    add_watch();
  }

  void run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& help) {
      app_.exit(help);
      return;
    } catch (const CLI::ParseError& failure) {
      throw command_error{exit_status::bad_usage,
                          std::string{failure.what()} + " (see --help)"};
    }
    if (!action_)
      throw command_error{exit_status::bad_usage,
                          "a command is required (see --help)"};
    action_();
  }

private:
  static CLI::Option* add_text(CLI::App& to, const std::string& name,
                               const std::string& type, const std::string& help,
                               const text_handler& take) {
    return to.add_option_function<std::string>(name, take, help)
      ->type_name(type);
  }

  static void add_duration(CLI::App& to, const std::string& flag,
                           const std::string& help, timespan& target) {
    add_text(to, flag, "DURATION", help, [flag, &target](const auto& text) {
      target = parse_duration(flag, text);
    });
  }

  static void add_revision(CLI::App& to, const std::string& flag,
                           const std::string& help,
                           std::optional<revision>& target) {
    add_text(to, flag, "REVISION", help, [flag, &target](const auto& text) {
      target = revision{parse_count(flag, text)};
    });
  }

  CLI::App& add_command(CLI::App& parent, const std::string& name,
                        const std::string& help, std::function<void()> action) {
    return *parent.add_subcommand(name, help)
              ->callback(
                [this, action = std::move(action)] { action_ = action; });
  }

  void add_dev() {
    auto& dev = add_command(app_, "dev", "Run three local nodes",
                            [this] { cli::run(dev_); });
    dev.add_option("--data-dir", dev_.data_dir, "Where the nodes keep data")
      ->capture_default_str();
    dev.add_option("--port", dev_.port, "The first of three native ports")
      ->check(CLI::Range(1, 65533))
      ->capture_default_str();
    dev
      .add_option("--http-port", dev_.http_port, "The first of three for HTTP")
      ->check(CLI::Range(1, 65533))
      ->capture_default_str();
  }

  void add_node() {
    auto& node = add_command(app_, "node", "Run one node", [this] {
      check_role();
      node_.options.labels = parse_pairs("--label", labels_);
      cli::run(std::move(node_));
    });
    auto& options = node_.options;
    node.add_option("--name", options.name, "Unique in the cluster")
      ->required();
    node
      .add_option("--listen", options.listen, "HOST:PORT for nodes and clients")
      ->capture_default_str();
    node.add_option("--http", node_.http, "HOST:PORT for HTTP")
      ->capture_default_str();
    node.add_option("--data-dir", options.data_dir, "Required for a voter");
    add_text(node, "--voters", "NAME=HOST:PORT,...",
             "Found a cluster; harmless on a restart", [&](const auto& text) {
               options.voters = parse_pairs("--voters", split_list(text));
             });
    add_text(node, "--join", "HOST:PORT,...", "Join a cluster as a worker",
             [&](const auto& text) { options.join = split_list(text); });
    node.add_option("--role", role_, "With --join, the default is worker")
      ->check(CLI::IsMember({"worker", "voter"}));
    node.add_option("--advertise", options.advertise,
                    "HOST:PORT at which others reach --listen");
    node.add_option("--advertise-http", options.advertise_http,
                    "HOST:PORT at which others reach --http");
    node.add_option("--label", labels_, "KEY=VALUE; may be repeated")
      ->allow_extra_args(false);
    add_duration(node, "--member-ttl",
                 "How long this member stays listed when silent (5s)",
                 options.member_ttl);
    add_duration(node, "--election-timeout",
                 "How long a leader may be silent (300ms)",
                 options.election_timeout);
    add_text(node, "--quota", "SIZE", "Of all keys and values (2GiB)",
             [&](const auto& text) {
               options.quota_bytes = parse_size("--quota", text);
             });
  }

  void check_role() const {
    auto is_joining = !node_.options.join.empty();
    if (role_ == "worker" && !is_joining)
      throw command_error{exit_status::bad_usage, "--role worker needs --join"};
    if (role_ == "voter" && is_joining)
      throw command_error{
        exit_status::bad_usage,
        "--role voter cannot --join: a cluster's voters are its --voters"};
  }

  void add_client_flags(CLI::App& to) {
    add_text(
      to, "--endpoints", "HOST:PORT,...",
      "Native ports (ALTHING_ENDPOINTS, or 127.0.0.1:7400)",
      [this](const auto& text) { client_.endpoints = split_list(text); });
    add_duration(to, "--timeout", "How long to try (5s)", timeout_);
    to.add_flag("--json", client_.as_json, "Print results as HTTP gives them");
  }

  CLI::App& add_client(CLI::App& parent, const std::string& name,
                       const std::string& help,
                       std::function<pb::Request()> make_request) {
    auto& command = add_command(parent, name, help, [this, make_request] {
      if (timeout_ > limits::max_timeout)
        throw command_error{exit_status::bad_usage,
                            "--timeout must be at most 1h"};
      client_.request = make_request();
      client_.request.set_timeout_ms(
        static_cast<uint32_t>(to_milliseconds(timeout_)));
      client_.request.set_stale(is_stale_);
      cli::run(std::move(client_));
    });
    add_client_flags(command);
    return command;
  }

  void allow_stale(CLI::App& command) {
    command.add_flag("--stale", is_stale_, "Need no leader, but maybe lag");
  }

  void add_cluster_commands() {
    add_client(app_, "status", "Show one node's view of the cluster",
               [] { return to_pb(status_request{}); });
    allow_stale(add_client(app_, "members", "List the members", [] {
      pb::Request request;
      request.mutable_members();
      return request;
    }));
    auto& leader = *app_.add_subcommand("leader", "Move the leadership");
    leader.require_subcommand(1);
    add_client(leader, "transfer", "Hand the leadership to another voter",
               [this] { return to_pb(transfer_); })
      .add_option("to,--to", transfer_.to, "The voter; by default, any");
  }

  void add_key_commands() {
    auto& get = add_client(app_, "get", "Print a key's value",
                           [this] { return to_pb(get_request{key_}); });
    get.add_option("key", key_, "Such as /a/b")->required();
    allow_stale(get);

    auto& put = add_client(app_, "put", "Write a key", [this] {
      return to_pb(put_request{.key = key_,
                               .value = value_ ? *value_ : read_input(),
                               .if_revision = if_revision_});
    });
    put.add_option("key", key_, "Such as /a/b")->required();
    add_text(put, "value", "TEXT", "By default, standard input",
             [this](const auto& text) { value_ = text; });
    add_revision(put, "--if-revision", "The key's last change; 0 for absent",
                 if_revision_);

    auto& erase = add_client(app_, "delete", "Delete a key", [this] {
      return to_pb(delete_request{
        .key = key_, .if_revision = if_revision_, .force = is_forced_});
    });
    erase.add_option("key", key_, "Such as /a/b")->required();
    erase.add_flag("--force", is_forced_, "Even if a session owns it");
    add_revision(erase, "--if-revision", "The key's last change", if_revision_);

    auto& ls = add_client(app_, "ls", "List what is below a key", [this] {
      return is_recursive_ ? to_pb(list_request{key_})
                           : to_pb(children_request{key_});
    });
    ls.add_option("key", key_, "By default, /");
    ls.add_flag("-r,--recursive", is_recursive_, "All keys, with their values");
    allow_stale(ls);
  }

  void add_watch() {
    auto& watch
      = add_client(app_, "watch", "Print changes as they come", [this] {
          watch_.key = key_;
          return to_pb(watch_);
        });
    watch.add_option("key", key_, "By default, /");
    add_text(watch, "--scope", "", "By default, tree",
             [this](const auto& text) {
               if (text != "tree")
                 watch_.scope = text == "key" ? watch_scope::key
                                              : watch_scope::descendants;
             })
      ->check(CLI::IsMember({"tree", "key", "descendants"}));
    add_revision(watch, "--from", "The first revision wanted", watch_.from);
    watch.add_flag("--initial", watch_.initial, "Start with what is there");
  }

  /// One byte past the limit is enough to be refused.
  static std::string read_input() {
    std::string value(limits::value_bytes + 1, '\0');
    value.resize(std::fread(value.data(), 1, value.size(), stdin));
    if (std::ferror(stdin) != 0)
      throw command_error{exit_status::refused, "cannot read standard input"};
    return value;
  }

  CLI::App app_{
    "A cluster runtime for CAF: membership, a leader and a registry",
    "althing"};
  std::function<void()> action_;
  dev_command dev_;
  node_command node_;
  std::string role_;
  std::vector<std::string> labels_;
  client_command client_;
  timespan timeout_ = limits::default_timeout;
  std::string key_ = "/";
  std::optional<std::string> value_;
  std::optional<revision> if_revision_;
  bool is_stale_ = false;
  bool is_forced_ = false;
  bool is_recursive_ = false;
  transfer_request transfer_;
  watch_request watch_;
};

} // namespace

} // namespace althing::detail::cli

int main(int argc, char** argv) {
  using namespace althing::detail::cli;
  try {
    command_line{}.run(argc, argv);
    return static_cast<int>(exit_status::done);
  } catch (const command_error& failure) {
    std::cerr << (failure.is_json() ? "" : "althing: ") << failure.what()
              << '\n';
    return static_cast<int>(failure.status());
  } catch (const std::exception& failure) {
    std::cerr << "althing: " << failure.what() << '\n';
    return static_cast<int>(exit_status::refused);
  }
}
