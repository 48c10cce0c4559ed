#include "althing/cli/commands.hpp"
#include "althing/cli/exec_words.hpp"
#include "althing/cli/exit_status.hpp"
#include "althing/cli/signals.hpp"
#include "althing/detail/environment.hpp"
#include "althing/system/sockets.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace althing::detail::cli {

namespace {

using clock = std::chrono::steady_clock;

/// Long enough to see the cluster do without the node.
constexpr timespan restart_delay = 3s;

constexpr timespan stop_limit = 5s;
constexpr timespan start_limit = 60s;

struct dev_node {
  std::string name;
  host_port address;
  host_port http;
  pid_t pid = 0;
  instant restart_at = never;
};

bool wait_for(const descriptor& socket, short event) {
  constexpr int limit_ms = 500;
  pollfd waiting{socket.get(), event, 0};
  return ::poll(&waiting, 1, limit_ms) == 1;
}

/// An open port proves nothing: a node listens before it reads its directory.
bool is_ready(const host_port& http) {
  constexpr std::string_view request = "GET /readyz HTTP/1.0\r\n\r\n";
  constexpr std::string_view success = "HTTP/1.1 200";
  auto socket = start_connecting(resolve(http, true).front());
  std::string answer(success.size(), '\0');
  return socket && wait_for(socket, POLLOUT)
         && ::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL)
              > 0
         && wait_for(socket, POLLIN)
         && ::recv(socket.get(), answer.data(), answer.size(), 0) > 0
         && answer == success;
}

class dev_cluster {
public:
  explicit dev_cluster(const dev_command& command) : command_(command) {
    if (std::abs(command.port - command.http_port) < std::ssize(nodes_))
      refuse_usage("--port and --http-port must be at least 3 apart");
    uint16_t offset = 0;
    for (auto& node : nodes_) {
      node.address
        = {"127.0.0.1", static_cast<uint16_t>(command.port + offset)};
      node.http
        = {"127.0.0.1", static_cast<uint16_t>(command.http_port + offset)};
      node.name = fmt::format("n{}", ++offset);
      // One clear line now is better than three from the nodes.
      listen_on(node.address);
      listen_on(node.http);
    }
  }

  dev_cluster(const dev_cluster&) = delete;
  dev_cluster& operator=(const dev_cluster&) = delete;

  ~dev_cluster() {
    signal_all(SIGTERM);
    signal_all(SIGCONT);
    is_stopping_ = true;
    for (auto end = clock::now() + stop_limit;
         is_running() && clock::now() < end;) {
      signals_.wait_for(100ms);
      reap();
    }
    signal_all(SIGKILL);
  }

  void run() {
    for (auto& node : nodes_)
      start(node);
    for (auto end = clock::now() + start_limit; !is_serving();) {
      if (!attend(10ms))
        return;
      if (has_lost_a_node() || clock::now() > end)
        throw command_error{exit_status::refused, "a node could not start"};
    }
    print_guide();
    while (attend(100ms))
      if (std::all_of(nodes_.begin(), nodes_.end(), is_lost))
        throw command_error{exit_status::refused, "all nodes have failed"};
  }

private:
  static bool is_lost(const dev_node& node) {
    return node.pid == 0 && node.restart_at == never;
  }

  /// Returns false when the user wants to stop.
  bool attend(timespan limit) {
    auto received = signals_.wait_for(limit);
    reap();
    for (auto& node : nodes_) {
      if (clock::now() >= node.restart_at) {
        start(node);
        say(fmt::format("{} is back, with pid {}", node.name, node.pid));
      }
    }
    return received < 0 || received == SIGCHLD;
  }

  std::string joined(bool with_names) const {
    std::vector<std::string> parts;
    for (const auto& node : nodes_)
      parts.push_back((with_names ? node.name + "=" : "")
                      + node.address.text());
    return fmt::format("{}", fmt::join(parts, ","));
  }

  void start(dev_node& node) {
    std::vector<std::string> words{
      program_,     "node",
      "--name",     node.name,
      "--listen",   node.address.text(),
      "--http",     node.http.text(),
      "--data-dir", command_.data_dir + "/" + node.name,
      "--voters",   joined(true)};
    words.insert(words.end(), command_.node_words.begin(),
                 command_.node_words.end());
    auto arguments = pointers_to(words);
    node.restart_at = never;
    auto pid = ::fork();
    if (pid < 0)
      throw command_error{exit_status::refused,
                          "cannot start a node: " + errno_text()};
    node.pid = pid;
    if (pid == 0) {
      // The nodes must not outlive this process, however it ends.
      ::prctl(PR_SET_PDEATHSIG, SIGTERM);
      signals_.unblock();
      ::execv(arguments[0], arguments.data());
      ::_exit(127);
    }
  }

  void reap() {
    for (auto& node : nodes_) {
      int status = 0;
      if (node.pid == 0 || ::waitpid(node.pid, &status, WNOHANG) != node.pid)
        continue;
      node.pid = 0;
      if (is_stopping_)
        continue;
      // A node that gave up has said why, and would only say it again.
      if (WIFEXITED(status) && WEXITSTATUS(status) != 0) {
        say(node.name + " has failed, and stays down");
        continue;
      }
      node.restart_at = clock::now() + restart_delay;
      say(node.name + " has ended, and comes back in 3 s");
    }
  }

  void signal_all(int signal) const {
    for (const auto& node : nodes_)
      if (node.pid != 0)
        ::kill(node.pid, signal);
  }

  bool is_running() const {
    return std::any_of(nodes_.begin(), nodes_.end(),
                       [](const dev_node& node) { return node.pid != 0; });
  }

  bool has_lost_a_node() const {
    return std::any_of(nodes_.begin(), nodes_.end(), is_lost);
  }

  bool is_serving() const {
    return std::all_of(nodes_.begin(), nodes_.end(), [](const dev_node& node) {
      return is_ready(node.http);
    });
  }

  void print_guide() const {
    auto text = fmt::format("\nThree nodes, with their data in {}:\n\n",
                            command_.data_dir);
    for (const auto& node : nodes_)
      text += fmt::format("  {}  pid {}  {}  http://{}\n", node.name, node.pid,
                          node.address.text(), node.http.text());
    auto examples
      = fmt::format("  {0} entity call counter visits Add '{{\"amount\": 1}}'\n"
                    "  {0} put /greeting hello\n"
                    "  curl http://{1}/v1/keys/greeting\n"
                    "  {0} status\n",
                    program_, nodes_[1].http.text());
    if (!command_.is_daemon)
      examples
        = fmt::format("  curl http://{}/v1/entities\n", nodes_[1].http.text());
    say(fmt::format("{}\nTry this in another terminal:\n\n"
                    "  export ALTHING_ENDPOINTS={}\n{}  kill -9 {}\n\n"
                    "A killed node comes back. Ctrl-C stops all three, and the "
                    "data stays.\n",
                    text, joined(false), examples, nodes_[0].pid));
  }

  static void say(const std::string& line) {
    std::puts(line.c_str());
    std::fflush(stdout);
  }

  signal_set signals_{SIGINT, SIGTERM, SIGHUP, SIGCHLD};
  std::string program_ = std::filesystem::read_symlink("/proc/self/exe");
  const dev_command& command_;
  std::array<dev_node, 3> nodes_;
  bool is_stopping_ = false;
};

} // namespace

void run(const dev_command& command) {
  dev_cluster{command}.run();
}

} // namespace althing::detail::cli
