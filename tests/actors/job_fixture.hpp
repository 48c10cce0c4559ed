#pragma once

#include "actors/fixture.hpp"
#include "greeting.pb.h"

namespace althing::testing {

/// Has no form on the wire.
struct opaque {};

ALTHING_PROTOBUF_MESSAGE(Greeting)

} // namespace althing::testing

// clang-format off
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(althing::testing::opaque)

CAF_BEGIN_TYPE_ID_BLOCK(job_tests, first_custom_type_id)
  CAF_ADD_TYPE_ID(job_tests, (althing::testing::opaque))
  CAF_ADD_TYPE_ID(job_tests, (althing::testing::Greeting))
CAF_END_TYPE_ID_BLOCK(job_tests)
// clang-format on

namespace althing::testing {

using ::testing::Each;
using ::testing::Pair;
using ::testing::SizeIs;

/// One actor that has been started, as an instance or by the test.
struct attempt {
  std::string job;
  uint64_t index = 0;
  std::string member;
  std::string config{};
  althing::fence fence{};
  recorder metrics{};
  detail::instant started_at{};
  bool is_live = true;
  caf::actor_addr actor{};
  std::vector<std::string> received{};
};

/// What the workers of all nodes have done.
struct work_log {
  /// In the order of their starts.
  std::deque<attempt> attempts;
  /// The instances that were started while another actor of theirs ran.
  std::vector<std::string> overlaps;
  /// The texts that all have received, in that order.
  std::vector<std::string> received;
  /// All that was added to the counters named "work".
  uint64_t work = 0;
  /// From an exit message until the worker ends.
  timespan linger{};
  /// If set, each worker counts one piece of work at this interval.
  timespan pace{};
};

/// Clusters whose members host the type "worker". A worker adds two integers,
/// echoes a `Greeting` and an `entry`, and answers a text with "MEMBER/INDEX",
/// except for "work", "crash", "hold", "fail", "refuse", "opaque" and "add".
class job_test : public cluster_test {
protected:
  job_test();

  ~job_test() override;

  job_factory worker_factory();

  node_options hosting(node_options options = {});

  /// Three voters that host nothing, and the workers w1, w2 and so on.
  void found_with_workers(size_t count, const node_options& base = {});

  /// A worker that is no instance, and answers with "LABEL/0".
  caf::actor spawn_named(const std::string& label);

  answer enrol(const std::string& node, const std::string& name,
               const caf::actor& actor, bool group = false);

  /// The type is "worker" unless it is given.
  job_version submit(job_spec spec);

  /// Submits it, and waits until it runs.
  job_version run_job(const std::string& path, uint64_t instances = 1);

  job_info info(const std::string& path);

  /// Until the registry has exactly so many running, and nothing in between.
  void await_running(const std::string& path, size_t count);

  /// By index.
  std::vector<const attempt*> live(const std::string& path = {}) const;

  /// The member of each live actor, by index.
  std::vector<std::string> hosts(const std::string& path) const;

  /// The number of live instances on each member that has any.
  std::map<std::string, size_t> spread() const;

  caf::actor handle(const std::string& node, const std::string& path,
                    route how = {}) const;

  answer_ptr begin_call(const caf::actor& to, std::string text);

  answer call(const caf::actor& to, std::string text);

  /// Of a call that must succeed.
  std::string reply(const caf::actor& to, std::string text = "who");

  /// Cuts all links of the node except those to `spared`.
  void isolate_except(const std::string& node, const std::string& spared);

  std::shared_ptr<work_log> done = std::make_shared<work_log>();
  std::vector<std::string> workers;

private:
  std::vector<caf::actor> named_;
};

#define ALTHING_JOB_SUITE(name)                                                \
  class name : public job_test {};                                             \
  ALTHING_RUN_WITH_SEEDS(name, 3)

} // namespace althing::testing
