#include "althing/metrics/collector.hpp"

#include "althing/coordination/task.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/detail/entity_keys.hpp"
#include "althing/metrics/query.hpp"

namespace althing::detail {

void collector::on_view(const pb::ClusterView& view) {
  auto is_same = view.epoch() == view_.epoch()
                 && node_.leads_in(view) == node_.leads_in(view_);
  view_ = view;
  if (is_same)
    return;
  history_ = {};
  registry_.cancel_timer(sample_timer_);
  if (node_.leads_in(view_))
    sample();
}

void collector::sample() {
  sample_timer_ = registry_.after(rate_history::bucket, [this] { sample(); });
  // Without jobs and entity types, an idle cluster stays idle.
  registry_.call(to_pb(jobs_request{.limit = 1, .stale = true}),
                 [this](const pb::Reply& jobs) {
                   if (!jobs.jobs().empty()) {
                     take_sample(true);
                     return;
                   }
                   registry_.call(
                     to_pb(children_request{.key = std::string{entities_key},
                                            .limit = 1,
                                            .stale = true}),
                     [this](const pb::Reply& types) {
                       take_sample(!types.children().empty());
                     });
                 });
}

void collector::take_sample(bool has_sources) {
  if (!node_.leads_in(view_))
    return;
  if (!has_sources) {
    history_ = {};
    return;
  }
  auto finish
    = [this, began_at = node_.now()](round& work, const pb::Reply& saved) {
        if (!saved.has_error())
          history_.add(began_at, add_up(work.pulled, saved.saved()));
      };
  auto work = std::make_shared<round>(
    round{{}, node_.now() + rate_history::bucket, view_.epoch(), finish});
  work->query.set_brief(true);
  begin(work);
}

void collector::collect(const pb::MetricsQuery& query, instant deadline,
                        answer done) {
  if (!node_.leads_in(view_) || rounds_ >= max_rounds) {
    auto refused
      = response_with(rounds_ >= max_rounds ? reject::with(errc::overloaded)
                                            : reject::not_leader(view_));
    done(refused);
    return;
  }
  auto finish = [this, done = std::move(done)](round& work, pb::Reply& saved) {
    pb::Receipt response;
    if (saved.has_error()) {
      *response.mutable_error() = std::move(*saved.mutable_error());
    } else {
      auto& result = *response.mutable_collected()
        = assemble(work.query, std::move(work.pulled), saved.saved(), history_);
      for (const auto& name : work.missing)
        result.add_missing(name);
      if (work.bytes > limits::metrics_bytes
          || result.ByteSizeLong() > limits::metrics_bytes)
        response = response_with(too_many_metrics());
    }
    done(response);
  };
  begin(std::make_shared<round>(
    round{query, deadline, view_.epoch(), std::move(finish)}));
}

void collector::begin(const std::shared_ptr<round>& work) {
  ++rounds_;
  // The rest of the time is for confirming the token, and for the way back.
  auto now = node_.now();
  auto until = now
               + std::min((work->deadline - now) / 2,
                          std::max<timespan>(1s, 3 * node_.election_timeout));
  for (const auto& [name, member] : members_.table().live()) {
    ++work->unanswered;
    rpc_.send(member.address(), envelope_for(work->query), until,
              [this, work, asked = name](pb::Receipt& response) {
                work->bytes += code_of(response.error()) == errc::too_large
                                 ? limits::metrics_bytes + 1
                                 : response.ByteSizeLong();
                if (response.has_pulled()
                    && work->bytes <= limits::metrics_bytes)
                  work->pulled.push_back(std::move(*response.mutable_pulled()));
                else
                  work->missing.insert(asked);
                on_answer(work);
              });
  }
  on_answer(work);
}

void collector::on_answer(const std::shared_ptr<round>& work) {
  if (--work->unanswered > 0)
    return;
  std::sort(
    work->pulled.begin(), work->pulled.end(),
    [](const auto& x, const auto& y) { return x.session() < y.session(); });
  pb::Request read;
  *read.mutable_saved_counts() = work->query;
  confirm(std::move(read), work->epoch, work->deadline,
          [this, work](pb::Reply& saved) {
            --rounds_;
            work->finish(*work, saved);
          });
}

void collector::confirm(pb::Request read, uint64_t epoch, instant deadline,
                        caller::reply_handler confirmed) {
  read.set_no_forward(true);
  read.set_timeout_ms(request_with({deadline - node_.now()}).timeout_ms());
  registry_.call(
    std::move(read),
    [this, epoch, confirmed = std::move(confirmed)](pb::Reply& reply) {
      if (!reply.has_error()
          && (view_.epoch() != epoch || !node_.leads_in(view_)))
        *reply.mutable_error() = reject::not_leader(view_);
      confirmed(reply);
    });
}

void collector::collect_anywhere(const pb::MetricsQuery& query,
                                 instant deadline, answer done) {
  auto on_response
    = [this, query, deadline, done = std::move(done)](pb::Receipt& response) {
        auto code = code_of(response.error());
        if (!response.returned() && code != errc::not_leader
            && !is_unreachable(response.error())) {
          done(response);
        } else if (node_.now() + task_retry_delay >= deadline
                   || retrying_ >= max_rounds || registry_.is_closed()) {
          auto failed = response_with(
            reject::with(view_.has_leader() ? errc::timeout : errc::no_leader));
          done(failed);
        } else {
          ++retrying_;
          registry_.after(task_retry_delay, [this, query, deadline, done] {
            --retrying_;
            collect_anywhere(query, deadline, done);
          });
        }
      };
  if (!view_.has_leader() || node_.leads_in(view_)) {
    collect(query, deadline, std::move(on_response));
    return;
  }
  pb::Letter envelope;
  *envelope.mutable_collect() = query;
  // A frozen leader is soon replaced, and must not use up all the time.
  auto patience = 3 * std::max<timespan>(800ms, 3 * node_.election_timeout);
  rpc_.send(view_.leader().address(), std::move(envelope),
            std::min(deadline, node_.now() + patience), std::move(on_response));
}

void collector::pull(const pb::Pull& request, instant deadline, answer done) {
  auto member = members_.table().live().find(request.member());
  if (member == members_.table().live().end()) {
    auto unknown = response_with(members_.is_synced()
                                   ? reject::no_such_member(request.member())
                                   : reject::with(errc::no_leader));
    done(unknown);
    return;
  }
  auto on_response = [this, deadline, epoch = view_.epoch(),
                      done = std::move(done)](pb::Receipt& response) {
    if (response.returned())
      response = response_with(
        reject::with(errc::timeout, "the member is out of reach"));
    if (response.has_error()) {
      done(response);
      return;
    }
    confirm(to_pb(ready_request{}), epoch, deadline,
            [done, response](pb::Reply& reply) mutable {
              if (reply.has_error())
                response = response_with(reply.error());
              done(response);
            });
  };
  rpc_.send(member->second.address(), envelope_for(request.query()), deadline,
            std::move(on_response));
}

pb::Letter collector::envelope_for(const pb::MetricsQuery& query) const {
  pb::Letter envelope;
  *envelope.mutable_pull()->mutable_query() = query;
  envelope.mutable_pull()->set_epoch(view_.epoch());
  envelope.mutable_pull()->set_revision(members_.changed_at().value);
  return envelope;
}

} // namespace althing::detail
