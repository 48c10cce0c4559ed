// The flags of the commands about the cluster, its keys and its locks.

#include "althing/cli/connected_commands.hpp"
#include "althing/cli/exit_status.hpp"
#include "althing/cli/text_file.hpp"
#include "althing/http/transaction.hpp"

namespace althing::detail::cli {

namespace {

class client_flags {
public:
  client_flags(connected_commands& commands,
               const std::vector<std::string>& command_words)
    : commands_(commands), flags_(commands.flags),
      command_words_(command_words) {
    add_cluster_commands();
    add_reads();
    add_writes();
    add_lock();
    add_elect();
  }

private:
  int send(pb::Request request, bool is_stream = false) const {
    return commands_.send(std::move(request), is_stream);
  }

  timespan ttl() const {
    if (ttl_ < limits::min_ttl || ttl_ > limits::max_ttl)
      refuse_usage("--ttl must be from 500ms to 24h");
    return ttl_;
  }

  void add_cluster_commands() {
    commands_.add_read("members", "List the members", [this] {
      pb::Request request;
      request.mutable_members();
      return send(request);
    });
    commands_.add_read("sessions", "List the sessions",
                       [this] { return send(to_pb(sessions_request{})); });
    commands_
      .add_read("locks", "List the locks, with their holders and waiters",
                [this] {
                  return send(lock_.lock.empty()
                                ? to_pb(locks_request{})
                                : to_pb(get_lock_request{lock_.lock}));
                })
      .add_option("name", lock_.lock, "Only this one");
  }

  void add_reads() {
    commands_
      .add_read("get", "Print a key's value",
                [this] { return send(to_pb(get_request{key_})); })
      .add_option("key", key_, "Such as /a/b")
      ->required();

    auto& ls = commands_.add_read("ls", "List what is below a key", [this] {
      return send(is_recursive_ ? to_pb(list_request{key_})
                                : to_pb(children_request{key_}));
    });
    ls.add_option("key", key_, "By default, /");
    ls.add_flag("-r,--recursive", is_recursive_, "All keys, with their values");

    auto& watch = commands_.add("watch", "Print changes as they come", [this] {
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
    auto& put
      = commands_.add("put", "Write a key", [this] { return run_put(); });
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

    auto& erase = commands_.add("delete", "Delete a key", [this] {
      return send(to_pb(delete_request{
        key_, {}, if_revision_, is_forced_, is_recursive_, fence()}));
    });
    erase.add_option("key", key_, "Such as /a/b")->required();
    erase.add_flag("--force", is_forced_, "Even if a session owns it");
    erase.add_flag("-r,--recursive", is_recursive_, "With all its descendants");
    add_revision(erase, "--if-revision", "The key's last change", if_revision_);
    add_fence(erase);

    auto& txn = commands_.add("txn", "Run a transaction that is given as JSON",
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
    cli::run(ephemeral_command{flags_, std::move(put), ttl()});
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
        refuse("body", "must be a JSON object");
      http::parameters given{""};
      given.add_fields_of(text);
      http::read_transaction(given, request);
      given.refuse_the_rest();
    } catch (const bad_input& refused) {
      throw refusal_error(flags_, refused.error);
    }
    return request;
  }

  void add_lock() {
    auto& lock
      = commands_.add("lock", "Run a command while holding a lock", [this] {
          if (command_words_.empty())
            refuse_usage("a command is required, after --");
          lock_.words = command_words_;
          lock_.flags = flags_;
          lock_.ttl = ttl();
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
      = commands_.add("elect", "Stand for election, or observe one", [this] {
          if (is_observing_)
            return send(to_pb(get_lock_request{lock_.lock}), true);
          cli::run(elect_command{flags_, {lock_.lock, lock_.value, ttl()}});
          return 0;
        });
    elect.add_option("name", lock_.lock, "The election's lock")->required();
    auto* value = elect.add_option("value", lock_.value, "Shown to observers");
    elect.add_flag("--observe", is_observing_, "Only print who is elected")
      ->excludes(value);
    add_duration(elect, "--ttl", "Of the session (10s)", ttl_);
  }

  connected_commands& commands_;
  const connection_flags& flags_;
  const std::vector<std::string>& command_words_;
  std::string key_ = "/";
  std::string file_ = "-";
  std::optional<std::string> value_;
  std::optional<revision> if_revision_;
  std::string fence_lock_;
  std::optional<revision> fence_token_;
  timespan ttl_ = limits::default_ttl;

  bool is_forced_ = false;
  bool is_recursive_ = false;
  bool is_numbered_ = false;
  bool is_ephemeral_ = false;
  bool is_observing_ = false;

  watch_request watch_;
  lock_command lock_;
};

} // namespace

std::shared_ptr<void>
add_client_commands(connected_commands& commands,
                    const std::vector<std::string>& command_words) {
  return std::make_shared<client_flags>(commands, command_words);
}

} // namespace althing::detail::cli
