// The flags of the commands that run nodes.

#include "althing/cli/exit_status.hpp"
#include "althing/cli/flags.hpp"

namespace althing::detail::cli {

namespace {

class node_flags {
public:
  node_flags(CLI::App& app, action& chosen) : app_(app), chosen_(chosen) {
    add_dev();
    add_node();
  }

private:
  void add_dev() {
    auto& dev
      = add_command(app_, "dev", "Run three local nodes", chosen_, [this] {
          cli::run(dev_);
          return 0;
        });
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
    auto& node = add_command(app_, "node", "Run one node", chosen_, [this] {
      check_role();
      node_.options.labels = parse_pairs("--label", labels_);
      cli::run(std::move(node_));
      return 0;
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
    node.add_flag("--rebalance-on-join", options.rebalance_on_join,
                  "Even out the loads whenever a member joins");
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

  CLI::App& app_;
  action& chosen_;
  dev_command dev_;
  node_command node_;
  std::string role_;
  std::vector<std::string> labels_;
};

} // namespace

std::shared_ptr<void> add_node_commands(CLI::App& app, action& chosen) {
  return std::make_shared<node_flags>(app, chosen);
}

} // namespace althing::detail::cli
