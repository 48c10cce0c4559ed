// Counts a file's words on workers, exactly, even if some are killed. With a
// cluster running at HOST:PORT:
//
//   example_word_count worker HOST:PORT NAME    as often as you like
//   example_word_count count HOST:PORT FILE
//   althing metrics                             meanwhile
//
// `count` stores the text in chunks under ROOT/todo/INDEX, and starts a job
// whose config is ROOT. Each instance turns its chunks into counts under
// ROOT/done, and `count` adds those up.

#include "demo_cluster.hpp"

#include <caf/event_based_actor.hpp>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

using namespace std::chrono_literals;

namespace {

constexpr uint64_t instances = 4;
constexpr size_t words_per_chunk = 500;

/// Stands in for harder work, so that there is time to kill a worker.
constexpr auto pause_per_chunk = 100ms;

class word_counter : public caf::event_based_actor {
public:
  word_counter(caf::actor_config& config, althing::instance_context context)
    : event_based_actor(config), context_(std::move(context)),
      todo_(context_.config + "/todo/" + std::to_string(context_.index)),
      words_(context_.metrics.counter("words")),
      chunks_left_(context_.metrics.gauge("chunks.left")) {
  }

  caf::behavior make_behavior() override {
    find_work();
    return {[this](const althing::entry& chunk) { count(chunk); }};
  }

private:
  /// After any error the instance ends, and is started again with a new token.
  /// That fences a write of unknown outcome before the successor looks.
  template <class Request, class Handler>
  void ask(Request question, Handler on_result) {
    request(context_.registry, 10s, std::move(question))
      .then(std::move(on_result),
            [this](const caf::error& error) { quit(error); });
  }

  void find_work() {
    ask(althing::children_request{todo_, althing::limits::page_entries},
        [this](const althing::children_result& left) {
          chunks_left_.set(static_cast<double>(left.children.size()));
          if (!left.children.empty())
            ask(althing::get_request{todo_ + '/' + left.children.front()},
                [this](const althing::entry& chunk) { send(this, chunk); });
        });
  }

  void count(const althing::entry& chunk) {
    std::map<std::string, uint64_t> counts;
    uint64_t total = 0;
    std::istringstream text{chunk.value};
    for (std::string word; text >> word; ++total)
      ++counts[word];
    std::this_thread::sleep_for(pause_per_chunk);
    auto append = althing::txn_operation::put(context_.config + "/done/", "");
    append.sequence = true;
    for (const auto& [word, times] : counts)
      append.value += word + ' ' + std::to_string(times) + '\n';
    // Without the fence, a paused worker could wake and append the counts of a
    // chunk that its successor has counted too.
    ask(althing::txn_request{.then = {althing::txn_operation::erase(chunk.key),
                                      append},
                             .fence = context_.fence},
        [this, total](const althing::txn_result&) {
          words_.add(total);
          find_work();
        });
  }

  althing::instance_context context_;
  std::string todo_;
  althing::counter words_;
  althing::gauge chunks_left_;
};

volatile std::sig_atomic_t is_stopping = 0;

void work(caf::actor_system& system, const std::string& endpoint,
          const std::string& name) {
  for (auto signal : {SIGINT, SIGTERM})
    std::signal(signal, [](int) { is_stopping = 1; });
  althing::node_options options{
    .name = name, .listen = "127.0.0.1:0", .join = {endpoint}};
  options.job_types["word-counter"] = [](const althing::instance_context& x) {
    // On a thread of its own, so that long work cannot starve the node.
    return x.system.spawn<word_counter, caf::detached>(x);
  };
  auto worker = must(althing::node::start(system, options));
  while (is_stopping == 0)
    std::this_thread::sleep_for(50ms);
}

void store_chunks(const althing::client& cluster, const std::string& root,
                  std::istream& text) {
  for (uint64_t number = 0; text; ++number) {
    std::string chunk;
    std::string word;
    for (size_t words = 0; words < words_per_chunk && text >> word; ++words)
      chunk += word + ' ';
    must(cluster.put(root + "/todo/" + std::to_string(number % instances) + '/'
                       + std::to_string(number),
                     chunk));
  }
}

void print_counts(const althing::client& cluster, const std::string& root) {
  std::map<std::string, uint64_t> counts;
  althing::list_request page{root + "/done"};
  for (auto more = true; more;) {
    auto done = must(cluster.call(page));
    for (const auto& each : done.entries) {
      std::istringstream lines{each.value};
      std::string word;
      for (uint64_t times = 0; lines >> word >> times;)
        counts[word] += times;
      page.after = each.key;
    }
    more = done.more;
  }
  for (const auto& [word, times] : counts)
    std::cout << times << ' ' << word << '\n';
}

void count(caf::actor_system& system, const std::string& endpoint,
           const std::string& file) {
  std::ifstream text{file};
  if (!text || std::filesystem::is_directory(file))
    throw std::runtime_error{"cannot read " + file};
  auto cluster = must(althing::client::connect(system, {{endpoint}}));
  // A new job has totals of its own, and a new root keeps earlier runs out.
  must(cluster.call(althing::delete_job_request{"word-count"}));
  auto run = must(cluster.put("/word-count", file)).revision;
  auto root = "/word-count/" + std::to_string(run.value);
  store_chunks(cluster, root, text);
  must(cluster.call(althing::put_job_request{{.path = "word-count",
                                              .type = "word-counter",
                                              .instances = instances,
                                              .config = root}}));
  while (!must(cluster.call(althing::children_request{root + "/todo"}))
            .children.empty())
    std::this_thread::sleep_for(100ms);
  print_counts(cluster, root);
  must(cluster.call(althing::delete_request{.key = root, .recursive = true}));
}

} // namespace

int main(int argc, char** argv) try {
  std::string mode = argc == 4 ? argv[1] : "";
  if (mode != "worker" && mode != "count")
    throw std::runtime_error{"usage: example_word_count worker HOST:PORT NAME\n"
                             "       example_word_count count HOST:PORT FILE"};
  caf::actor_system_config config;
  althing::configure(config);
  caf::actor_system system{config};
  (mode == "worker" ? work : count)(system, argv[2], argv[3]);
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
