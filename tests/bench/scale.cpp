// The measuring half of scale.py: many keys, sessions, watches, waiters or
// workers, against a running cluster. It prints a JSON object on each line.
//
//   bench_scale SCENARIO COUNT ENDPOINT...

#include "althing/cli/closed_loop.hpp"
#include "althing/system/sockets.hpp"

#include "bench.hpp"

#include <althing/shim/system.hpp>
#include <caf/event_based_actor.hpp>

#include <list>
#include <thread>

namespace althing::bench {

namespace {

using clock = std::chrono::steady_clock;
using detail::cli::closed_loop;
using detail::cli::latencies;

double in_ms(timespan span) {
  return std::chrono::duration<double, std::milli>{span}.count();
}

void say(const std::map<std::string, double>& figures) {
  std::string fields;
  for (const auto& [name, value] : figures)
    fields += fmt::format(",\"{}\":{}", name, value);
  std::cout << '{' << fields.erase(0, 1) << '}' << std::endl;
}

/// Tells the script that all is in place, and waits until it has measured.
void hold() {
  say({});
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
}

/// Counts what happens on other threads.
class counter {
public:
  void add() {
    std::lock_guard lock{mutex_};
    if (++count_ == awaited_)
      reached_.notify_all();
  }

  void await(size_t count) {
    std::unique_lock lock{mutex_};
    awaited_ = count;
    if (!reached_.wait_for(lock, 2min, [this] { return count_ >= awaited_; }))
      throw std::runtime_error{
        fmt::format("only {} of {} came in two minutes", count_, awaited_)};
  }

private:
  std::mutex mutex_;
  std::condition_variable reached_;
  size_t count_ = 0;
  size_t awaited_ = 0;
};

class crowds {
public:
  crowds(caf::actor_system& system, size_t count,
         std::vector<std::string> endpoints)
    : system_(system), count_(count), endpoints_(std::move(endpoints)) {
  }

  /// Over the keys that `althing bench` has made.
  void writes() {
    auto clients = connect(8);
    closed_loop<put_request> loop{
      clients, 256, [this](std::minstd_rand& random) {
        return put_request{fmt::format("/_bench/{}", 1 + random() % count_),
                           std::string(256, 'v')};
      }};
    auto began = clock::now();
    hold();
    auto [took, errors, first_error] = loop.finish();
    say({{"rate", static_cast<double>(took.count()) / seconds_since(began)},
         {"errors", static_cast<double>(errors)},
         {"p999_ms", in_ms(took.quantile(0.999))},
         {"max_ms", in_ms(took.quantile(1))}});
  }

  void listing() {
    auto cluster = connect(1).front();
    for (auto each = 0; each < 10; ++each)
      must(cluster.put(fmt::format("/_bench/5/{}", each), "value"));
    latencies took;
    for (auto round = 0; round < 3'000; ++round) {
      auto began = clock::now();
      if (must(cluster.call(children_request{"/_bench/5"})).children.size()
          != 10)
        throw std::runtime_error{"the listing is wrong"};
      took.add(clock::now() - began);
    }
    say({{"p50_ms", in_ms(took.quantile(0.5))}});
  }

  void sessions() {
    auto clients = connect(8);
    std::atomic<size_t> troubles = 0;
    std::list<scoped_session> kept;
    for (size_t each = 0; each < count_; ++each)
      kept.push_back(must(clients[each % clients.size()].keep_session(
        {}, [&troubles](session_state state) {
          troubles += state == session_state::suspended ? 1 : 0;
        })));
    hold();
    for (const auto& each : kept)
      troubles += each.state() == session_state::expired ? 1 : 0;
    say({{"troubles", static_cast<double>(troubles)}});
  }

  void watches() {
    auto clients = connect(8);
    std::list<scoped_watch> kept;
    for (size_t each = 0; each < count_; ++each)
      kept.push_back(must(clients[each % clients.size()].watch(
        {fmt::format("/watched/{}", each)})));
    hold();
    // They were still alive.
    must(clients.front().put("/watched/0", "value"));
    say({{"events",
          static_cast<double>(must(kept.front().next(10s)).events.size())}});
  }

  void fan_out() {
    auto clients = connect(count_);
    std::list<scoped_watch> kept;
    for (const auto& each : clients)
      kept.push_back(must(each.watch({"/hot"})));
    latencies took;
    for (auto round = 0; round < 50; ++round) {
      std::this_thread::sleep_for(100ms);
      auto began = clock::now();
      auto written = must(clients.front().put("/hot", std::string(256, 'v')));
      for (auto& each : kept)
        if (must(each.next(10s)).events.at(0).entry.revision
            != written.revision)
          throw std::runtime_error{"a watcher got another change"};
      took.add(clock::now() - began);
    }
    say({{"p50_ms", in_ms(took.quantile(0.5))},
         {"max_ms", in_ms(took.quantile(1))}});
  }

  /// Each has a session, and releases as soon as it is granted the lock.
  void waiters() {
    counter passed;
    auto clients = connect(8);
    const auto& first = clients.front();
    auto owner = must(first.keep_session());
    auto held = must(owner.lock("queue"));
    for (size_t each = 0; each < count_; ++each) {
      const auto& via = clients[each % clients.size()];
      auto own = must(via.call(open_session_request{10min}));
      via.submit(acquire_request{"queue", own, lock_mode::exclusive, forever},
                 [&via, &passed, own](const caf::expected<grant>& granted) {
                   if (granted)
                     via.submit(
                       release_request{"queue", own},
                       [&passed](const caf::expected<empty_result>& released) {
                         if (released)
                           passed.add();
                       });
                 });
    }
    for (auto began = clock::now();
         must(first.call(get_lock_request{"queue"})).waiters.size() < count_;)
      if (seconds_since(began) > 60)
        throw std::runtime_error{"the waiters have not queued in a minute"};
    auto began = clock::now();
    if (!held.release())
      throw std::runtime_error{"the first holder cannot release"};
    passed.await(count_);
    say(
      {{"each_ms", in_ms(clock::now() - began) / static_cast<double>(count_)}});
  }

  /// From starting or stopping one more, until all others have been told.
  void workers() {
    counter told;
    std::list<node> all;
    for (size_t each = 0; each < count_; ++each) {
      all.push_back(start_worker(fmt::format("w{}", each)));
      ask(system_, all.back().membership(), joined_request{30s});
      system_.spawn(lookout, all.back().membership(), &told);
    }
    hold();
    latencies joins;
    latencies leaves;
    for (size_t round = 0; round < 20; ++round) {
      std::this_thread::sleep_for(150ms);
      auto began = clock::now();
      auto visitor = start_worker("visitor");
      told.await((2 * round + 1) * count_);
      joins.add(clock::now() - began);
      std::this_thread::sleep_for(150ms);
      began = clock::now();
      visitor.stop();
      told.await((2 * round + 2) * count_);
      leaves.add(clock::now() - began);
    }
    say({{"join_p50_ms", in_ms(joins.quantile(0.5))},
         {"join_max_ms", in_ms(joins.quantile(1))},
         {"leave_p50_ms", in_ms(leaves.quantile(0.5))},
         {"leave_max_ms", in_ms(leaves.quantile(1))}});
  }

private:
  static caf::behavior lookout(caf::event_based_actor* self,
                               const membership_actor& membership,
                               counter* told) {
    self->link_to(membership);
    shim::send(self, membership, subscribe_request{});
    auto note = [told](const member& who) {
      if (who.name == "visitor")
        told->add();
    };
    return {[note](const member_joined& x) { note(x.member); },
            [note](const member_left& x) { note(x.member); },
            [](const leader_changed&) {}, [](empty_result) {}};
  }

  /// Each call puts another node first.
  const std::vector<std::string>& next_endpoints() {
    std::rotate(endpoints_.begin(), endpoints_.begin() + 1, endpoints_.end());
    return endpoints_;
  }

  std::vector<client> connect(size_t count) {
    std::vector<client> clients;
    clients.reserve(count);
    for (size_t each = 0; each < count; ++each) {
      clients.push_back(must(client::connect(system_, {next_endpoints()})));
      must(clients.back().call(ready_request{30s}));
    }
    return clients;
  }

  node start_worker(const std::string& name) {
    auto options = quiet_node(name);
    options.join = next_endpoints();
    return must(node::start(system_, options));
  }

  caf::actor_system& system_;
  size_t count_;
  std::vector<std::string> endpoints_;
};

void run(const std::vector<std::string>& words) {
  const std::map<std::string, void (crowds::*)()> scenarios{
    {"writes", &crowds::writes},     {"listing", &crowds::listing},
    {"sessions", &crowds::sessions}, {"watches", &crowds::watches},
    {"fan-out", &crowds::fan_out},   {"waiters", &crowds::waiters},
    {"workers", &crowds::workers}};
  if (words.size() < 3 || !scenarios.contains(words[0]))
    throw std::runtime_error{"usage: bench_scale SCENARIO COUNT ENDPOINT..."};
  detail::allow_all_descriptors();
  caf::actor_system_config config;
  configure(config);
  shim::use_sharing_scheduler(config, 1);
  caf::actor_system system{config};
  crowds all{system, std::stoul(words[1]), {words.begin() + 2, words.end()}};
  (all.*scenarios.at(words[0]))();
}

} // namespace

} // namespace althing::bench

int main(int argc, char** argv) try {
  althing::bench::run({argv + 1, argv + argc});
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
