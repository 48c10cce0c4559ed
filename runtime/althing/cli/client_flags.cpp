// The flags of the commands that talk to a cluster.

#include "althing/cli/exit_status.hpp"
#include "althing/cli/flags.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/http/transaction.hpp"
#include "althing/system/descriptor.hpp"

namespace althing::detail::cli {

namespace {

/// One byte past the limit is enough to be refused.
std::string read_input(const std::string& path, size_t limit) {
  std::unique_ptr<FILE, int (*)(FILE*)> opened{
    path == "-" ? nullptr : std::fopen(path.c_str(), "rb"), std::fclose};
  auto* file = path == "-" ? stdin : opened.get();
  std::string bytes(limit + 1, '\0');
  if (file != nullptr)
    bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file));
  if (file == nullptr || std::ferror(file) != 0)
    throw command_error{exit_status::bad_usage,
                        "cannot read " + (path == "-" ? "standard input" : path)
                          + ": " + errno_text()};
  return bytes;
}

class client_flags {
public:
  client_flags(CLI::App& app, action& chosen,
               const std::vector<std::string>& command_words)
    : app_(app), chosen_(chosen), command_words_(command_words) {
    if (const auto* endpoints = std::getenv("ALTHING_ENDPOINTS");
        endpoints != nullptr && *endpoints != '\0')
      flags_.endpoints = split_list(endpoints);
    add_connection_flags(app);
    add_cluster_commands();
    add_reads();
    add_writes();
    add_lock();
    add_elect();
  }

private:
  void add_connection_flags(CLI::App& to) {
    add_text(to, "--endpoints", "HOST:PORT,...",
             "Native ports (ALTHING_ENDPOINTS, or 127.0.0.1:7400)",
             [this](const auto& text) { flags_.endpoints = split_list(text); });
    add_duration(to, "--timeout", "How long to try (5s)", flags_.timeout);
    to.add_flag("--json", flags_.as_json, "Print results as HTTP gives them");
  }

  CLI::App& add(CLI::App& parent, const std::string& name,
                const std::string& help, const action& run) {
    auto& command = add_command(parent, name, help, chosen_, [this, run] {
      if (flags_.timeout > limits::max_timeout)
        throw command_error{exit_status::bad_usage,
                            "--timeout must be at most 1h"};
      if (ttl_ < limits::min_ttl || ttl_ > limits::max_ttl)
        throw command_error{exit_status::bad_usage,
                            "--ttl must be from 500ms to 24h"};
      return run();
    });
    add_connection_flags(command);
    return command;
  }

  int send(pb::Request request, bool is_stream = false) const {
    request.set_timeout_ms(
      static_cast<uint32_t>(to_milliseconds(flags_.timeout)));
    request.set_stale(is_stale_);
    cli::run(client_command{flags_, std::move(request), is_stream});
    return 0;
  }

  CLI::App& add_read(const std::string& name, const std::string& help,
                     const action& run) {
    auto& command = add(app_, name, help, run);
    command.add_flag("--stale", is_stale_, "Need no leader, but maybe lag");
    return command;
  }

  void add_cluster_commands() {
    add(app_, "status", "Show one node's view of the cluster",
        [this] { return send(to_pb(status_request{})); });
    add_read("members", "List the members", [this] {
      pb::Request request;
      request.mutable_members();
      return send(request);
    });
    add_read("sessions", "List the sessions",
             [this] { return send(to_pb(sessions_request{})); });
    add_read("locks", "List the locks, with their holders and waiters", [this] {
      return send(lock_.lock.empty() ? to_pb(locks_request{})
                                     : to_pb(lock_info_request{lock_.lock}));
    }).add_option("name", lock_.lock, "Only this one");
    auto& leader = *app_.add_subcommand("leader", "Move the leadership");
    leader.require_subcommand(1);
    add(leader, "transfer", "Hand the leadership to another voter", [this] {
      return send(to_pb(transfer_));
    }).add_option("to,--to", transfer_.to, "The voter; by default, any");
  }

  void add_reads() {
    add_read("get", "Print a key's value",
             [this] { return send(to_pb(get_request{key_})); })
      .add_option("key", key_, "Such as /a/b")
      ->required();

    auto& ls = add_read("ls", "List what is below a key", [this] {
      return send(is_recursive_ ? to_pb(list_request{key_})
                                : to_pb(children_request{key_}));
    });
    ls.add_option("key", key_, "By default, /");
    ls.add_flag("-r,--recursive", is_recursive_, "All keys, with their values");

    auto& watch = add(app_, "watch", "Print changes as they come", [this] {
      watch_.key = key_;
      return send(to_pb(watch_), true);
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

  void add_fence(CLI::App& to) {
    auto* lock = to.add_option("--fence-lock", fence_lock_,
                               "Only while the token holds this lock");
    auto* token = add_revision(to, "--fence-token", "Such as $ALTHING_TOKEN",
                               fence_token_);
    lock->needs(token);
    token->needs(lock);
  }

  std::optional<althing::fence> fence() const {
    if (!fence_token_)
      return std::nullopt;
    return althing::fence{fence_lock_, *fence_token_};
  }

  void add_writes() {
    auto& put = add(app_, "put", "Write a key", [this] { return run_put(); });
    put.add_option("key", key_, "Such as /a/b")->required();
    add_text(put, "value", "TEXT", "By default, standard input",
             [this](const auto& text) { value_ = text; });
    add_revision(put, "--if-revision", "The key's last change; 0 for absent",
                 if_revision_);
    put.add_flag("--sequence", is_numbered_,
                 "Append a rising number to the key");
    add_duration(put, "--ttl", "Of the session (10s)", ttl_)
      ->needs(put.add_flag("--ephemeral", is_ephemeral_,
                           "Hold the key until stopped"));
    add_fence(put);

    auto& erase = add(app_, "delete", "Delete a key", [this] {
      return send(to_pb(delete_request{
        key_, {}, if_revision_, is_forced_, is_recursive_, fence()}));
    });
    erase.add_option("key", key_, "Such as /a/b")->required();
    erase.add_flag("--force", is_forced_, "Even if a session owns it");
    erase.add_flag("-r,--recursive", is_recursive_, "With all its descendants");
    add_revision(erase, "--if-revision", "The key's last change", if_revision_);
    add_fence(erase);

    auto& txn = add(app_, "txn", "Run a transaction that is given as JSON",
                    [this] { return send(read_transaction()); });
    txn.add_option("file", file_, "By default, standard input");
    add_fence(txn);
  }

  int run_put() const {
    put_request put{.key = key_,
                    .value
                    = value_ ? *value_ : read_input("-", limits::value_bytes),
                    .if_revision = if_revision_,
                    .sequence = is_numbered_,
                    .fence = fence()};
    if (!is_ephemeral_)
      return send(to_pb(std::move(put)));
    cli::run(ephemeral_command{flags_, std::move(put), ttl_});
    return 0;
  }

  pb::Request read_transaction() const {
    auto text = read_input(file_, limits::request_bytes);
    if (text.size() > limits::request_bytes)
      throw refusal_error(
        flags_, reject::too_large("a request", limits::request_bytes));
    auto request = to_pb(txn_request{.fence = fence()});
    try {
      if (text.find('{') == std::string::npos)
        http::refuse("body", "must be a JSON object");
      http::parameters given{""};
      given.add_fields_of(text);
      http::read_transaction(given, request);
      given.refuse_the_rest();
    } catch (const http::bad_request& refused) {
      throw refusal_error(flags_, refused.error);
    }
    return request;
  }

  void add_lock() {
    auto& lock
      = add(app_, "lock", "Run a command while holding a lock", [this] {
          if (command_words_.empty())
            throw command_error{exit_status::bad_usage,
                                "a command is required, after --"};
          lock_.words = command_words_;
          lock_.flags = flags_;
          lock_.ttl = ttl_;
          return cli::run(lock_);
        });
    lock.add_option("name", lock_.lock, "The lock")->required();
    lock.footer("The command follows, after --");
    auto* shared = lock.add_flag_callback(
      "--shared", [this] { lock_.mode = lock_mode::shared; },
      "Beside other shared holders");
    lock
      .add_flag_callback(
        "--preempt", [this] { lock_.mode = lock_mode::preempt; },
        "Evict all holders and waiters")
      ->excludes(shared);
    auto* wait = add_duration(lock, "--wait", "How long to queue (for ever)",
                              lock_.wait);
    lock
      .add_flag_callback(
        "--no-wait", [this] { lock_.wait = {}; }, "Fail if it is held")
      ->excludes(wait);
    lock.add_option("--holder", lock_.holder, "A name to show");
    lock.add_option("--value", lock_.value, "Shown to observers");
    add_duration(lock, "--ttl", "Of the session (10s)", ttl_);
  }

  void add_elect() {
    auto& elect
      = add(app_, "elect", "Stand for election, or observe one", [this] {
          if (is_observing_)
            return send(to_pb(lock_info_request{lock_.lock}), true);
          cli::run(elect_command{flags_, {lock_.lock, lock_.value, ttl_}});
          return 0;
        });
    elect.add_option("name", lock_.lock, "The election's lock")->required();
    auto* value = elect.add_option("value", lock_.value, "Shown to observers");
    elect.add_flag("--observe", is_observing_, "Only print who is elected")
      ->excludes(value);
    add_duration(elect, "--ttl", "Of the session (10s)", ttl_);
  }

  CLI::App& app_;
  action& chosen_;
  const std::vector<std::string>& command_words_;
  connection_flags flags_;
  std::string key_ = "/";
  std::string file_ = "-";
  std::optional<std::string> value_;
  std::optional<revision> if_revision_;
  std::string fence_lock_;
  std::optional<revision> fence_token_;
  timespan ttl_ = limits::default_ttl;
  bool is_stale_ = false;
  bool is_forced_ = false;
  bool is_recursive_ = false;
  bool is_numbered_ = false;
  bool is_ephemeral_ = false;
  bool is_observing_ = false;
  transfer_request transfer_;
  watch_request watch_;
  lock_command lock_;
};

} // namespace

std::shared_ptr<void>
add_client_commands(CLI::App& app, action& chosen,
                    const std::vector<std::string>& command_words) {
  return std::make_shared<client_flags>(app, chosen, command_words);
}

} // namespace althing::detail::cli
