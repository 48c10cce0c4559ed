#include "simulation/cluster/databases.hpp"

#include "history/violation.hpp"
#include "simulation/cluster/stage.hpp"

namespace althing::simulator {

using detail::database;

std::vector<std::string> databases::uris() const {
  std::vector<std::string> all;
  for (size_t index = 0; index < run_.plan.databases; ++index)
    all.push_back(fmt::format("postgresql:///d{}", index));
  return all;
}

std::unique_ptr<database> databases::connect(const std::string& uri,
                                             const std::string& node) {
  auto index = static_cast<size_t>(uri.back() - '0');
  return database_model::connect(uri, [=, this](auto cluster, auto wanted,
                                                auto reply) {
    auto sent = std::make_shared<transaction>(transaction{
      index, node, cluster, std::move(wanted), std::move(reply), ++last_sent_});
    travel(sent, [this, sent] { serve(sent); });
  });
}

void databases::begin_faults() {
  auto& random = run_.random();
  run_.after(draw_span(random, 500ms, 5s), [this, &random] {
    if (run_.is_calm)
      return;
    constexpr std::array kinds{health::flaky, health::flaky, health::flaky,
                               health::slow,  health::hung,  health::down};
    auto names = testing::engine::of(run_.world).names();
    std::pair victim{random.below(run_.plan.databases),
                     random.one_in(2) ? "" : draw_from(random, names)};
    auto kind = faults_[victim] = draw_from(random, kinds);
    run_.trace("simulation", "database {} has fault {} for '{}'", victim.first,
               static_cast<int>(kind), victim.second);
    run_.after(draw_span(random, 100ms, 8s),
               [this, victim] { faults_.erase(victim); });
    begin_faults();
  });
}

databases::health databases::health_for(const transaction& sent) const {
  for (const auto& node : {sent.node, std::string{}})
    if (auto found = faults_.find({sent.index, node});
        found != faults_.end() && !run_.is_calm)
      return found->second;
  return health::well;
}

void databases::travel(const transaction_ptr& sent,
                       const std::function<void()>& arrive) {
  auto& random = run_.random();
  auto now = health_for(*sent);
  if (now == health::hung) {
    run_.reached.count(feat::database_hung);
    run_.after(random.between(1ms, 500ms), [=, this] { travel(sent, arrive); });
  } else if (now == health::slow) {
    run_.after(draw_span(random, 5ms, 3s), arrive);
  } else {
    run_.after(random.between(20us, run_.plan.disk.most_delay), arrive);
  }
}

void databases::serve(const transaction_ptr& sent) {
  auto& random = run_.random();
  auto apply = [this, sent] {
    auto given = tables.at(sent->index).apply(sent->cluster, sent->wanted);
    if (const auto* commit = std::get_if<database::commit>(&sent->wanted))
      run_.reached.count(feat::commit_shut_out,
                         commit->shards.size() - given.positions.size());
    check_claims(*sent, given);
    return given;
  };
  auto now = health_for(*sent);
  if (now != health::down && (now != health::flaky || !random.one_in(4))) {
    answer(sent, apply());
    return;
  }
  auto times = std::holds_alternative<database::commit>(sent->wanted) ? 1U : 0U;
  if (now == health::down || random.one_in(3)) {
    run_.reached.count(feat::commit_failed_before, times);
  } else if (random.one_in(2)) {
    run_.reached.count(feat::commit_failed_after, times);
    apply();
  } else {
    run_.reached.count(feat::commit_ran_late, times);
    run_.after(draw_span(random, 1ms, 3s), apply);
  }
  answer(sent, {.id = {}, .failure = "the server closed the connection"});
}

/// What a shard loads after its claim must stay true. Callers seldom notice if
/// it does not, as the shard's next commit fails and it then loads again.
void databases::check_claims(const transaction& applied,
                             const database::answer& given) {
  for (const auto& [shard, position] : given.positions) {
    auto& claimed = claims_[{applied.node, applied.index, shard}];
    if (std::holds_alternative<database::claim>(applied.wanted))
      claimed = std::max(claimed, applied.number);
    else if (std::holds_alternative<database::commit>(applied.wanted)
             && applied.number < claimed)
      run_.fail(checks::violation{
        "claims", "a commit of {} applied after its next claim", applied.node});
  }
}

void databases::answer(const transaction_ptr& sent,
                       const database::answer& with) {
  travel(sent, [sent, with] { sent->reply(with); });
}

} // namespace althing::simulator
