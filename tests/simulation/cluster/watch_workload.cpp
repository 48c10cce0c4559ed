
#include "simulation/cluster/workload.hpp"

namespace althing::simulator {

namespace {

/// The places in the history of the watches that another user may take over.
using watch_list = std::vector<size_t>;

class watch_user : public user {
public:
  watch_user(stage& run, std::string process,
             std::shared_ptr<watch_list> orphans)
    : user(run, std::move(process)), orphans_(std::move(orphans)) {
  }

  watch_user(const watch_user&) = delete;
  watch_user& operator=(const watch_user&) = delete;

  ~watch_user() override {
    give_up();
  }

  std::string unfinished() const override {
    if (!id_ || !has_position_)
      return "its watch has not started";
    for (auto at = run_.history.changes.rbegin();
         at != run_.history.changes.rend() && at->entry.revision > reached();
         ++at)
      if (at->entry.key.starts_with(record().key))
        return "its watch has not had the last change";
    return {};
  }

private:
  checks::watch_record& record() const {
    return run_.history.watches[place_];
  }

  revision reached() const {
    return record().updates.empty() ? record().after
                                    : record().updates.back().revision;
  }

  void give_up() {
    if (std::exchange(has_position_, false))
      orphans_->push_back(place_);
  }

  void begin() override {
    if (!orphans_->empty() && random().one_in(2)) {
      place_ = orphans_->back();
      orphans_->pop_back();
      has_position_ = true;
      run_.reached.count(feat::watch_moved);
      resume();
      return;
    }
    place_ = run_.history.watches.size();
    run_.history.watches.push_back(
      {process_, draw_from(random(), std::array<std::string, 4>{
                                       "/k", "/k", "/e", any_key("/k")})});
    if (random().one_in(4)) {
      auto latest = run_.reference.state().revision.value;
      record().after = revision{latest - random().below(latest / 4 + 1)};
      has_position_ = true;
      resume();
    } else {
      opening_ = open({});
      watch({.key = record().key, .initial = random().one_in(2)});
    }
  }

  void resume() {
    watch({.key = record().key, .from = reached().next()});
  }

  void watch(watch_request request) {
    request.options = options();
    call(request, [this, is_now = !request.from
                                  && !request.initial](const auto& started) {
      if (!started) {
        on_end(started.error());
        return;
      }
      id_ = started->id;
      if (is_now) {
        record().after = started->revision;
        note_position(started->revision);
      }
      after(draw_span(random(), 500ms, 30s), [this, id = id_] { leave(id); });
    });
  }

  /// Where a watch begins is a linearizable read.
  void note_position(revision start) {
    close(opening_, {}).revision = start;
    has_position_ = true;
  }

  void leave(watch_id id) {
    if (id != id_ || run_.is_calm)
      return;
    id_ = {};
    give_up();
    call(cancel_watch_request{id}, [this](const auto&) {
      after(random().between(1us, 1s), [this] { begin(); });
    });
  }

  void on_event(const caf::message& message) override {
    if (const auto* update = event_in<watch_update>(message)) {
      after(random().one_in(10) && !run_.is_calm ? draw_span(random(), 10ms, 3s)
                                                 : 1us,
            acknowledgement());
      if (update->id != id_)
        return;
      run_.trace(process_, "has watched {} up to revision {}", record().key,
                 update->revision.value);
      run_.reached.count(feat::watch_event, update->events.size());
      record().updates.push_back(*update);
      if (update->initial)
        note_position(update->revision);
    } else if (const auto* ended = event_in<watch_ended>(message);
               ended != nullptr && ended->id == id_) {
      // It claims that nothing has happened up to there, which is checked too.
      if (has_position_ && ended->resume_from)
        record().updates.push_back({.revision = ended->resume_from.previous()});
      run_.reached.count(code_of(ended->reason).value_or(errc::node_failed));
      on_end(ended->reason);
    }
  }

  void on_end(const caf::error& reason) {
    run_.trace(process_, "its watch has ended: {}", describe(reason));
    id_ = {};
    has_position_ = has_position_ && code_of(reason) != errc::compacted;
    after(random().between(10ms, 300ms), [this] {
      if (has_position_) {
        run_.reached.count(feat::watch_resumed);
        resume();
      } else {
        begin();
      }
    });
  }

  std::shared_ptr<watch_list> orphans_;
  size_t place_ = 0;
  size_t opening_ = 0;
  watch_id id_;
  /// It knows the revision to resume from.
  bool has_position_ = false;
};

class watch_work : public workload {
public:
  explicit watch_work(stage& run) : run_(run) {
  }

  std::vector<user_ptr> users_for(const std::string& process,
                                  const node*) override {
    if (run_.random().one_in(2))
      return {};
    return {std::make_shared<watch_user>(run_, process, orphans_)};
  }

private:
  stage& run_;
  std::shared_ptr<watch_list> orphans_ = std::make_shared<watch_list>();
};

} // namespace

std::unique_ptr<workload> watch_workload(stage& run) {
  return std::make_unique<watch_work>(run);
}

} // namespace althing::simulator
