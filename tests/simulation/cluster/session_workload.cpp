#include "history/violation.hpp"
#include "simulation/cluster/workload.hpp"

namespace althing::simulator {

namespace {

struct lease {
  timespan ttl;
  /// When the last request that started its TTL was sent.
  timespan renewed_at;
  bool may_be_closed = false;
};

using lease_table = std::map<session_id, lease>;

class session_user : public user {
public:
  session_user(stage& run, std::string process, lease_table& leases)
    : user(run, std::move(process)), leases_(leases) {
  }

private:
  void begin() override {
    auto ttl = std::chrono::milliseconds{500 + random().below(2'500)};
    call(open_session_request{ttl, options()},
         [this, sent_at = run_.now()](const auto& opened) {
           if (!opened) {
             start_over();
             return;
           }
           session_ = *opened;
           leases_[session_.id] = {session_.ttl, sent_at};
           run_.trace(process_, "opened session {}", session_.id.value);
           proceed({});
         });
  }

  void start_over() {
    rest([this] { begin(); }, 2);
  }

  void proceed(const caf::error& error) {
    if (code_of(error) == errc::session_expired)
      start_over();
    else
      after(random().between(1us, session_.ttl / 2), [this] { step(); });
  }

  void step() {
    auto choice = random().below(12);
    if (run_.is_calm || choice == 0) {
      start_over();
    } else if (choice == 1) {
      leases_[session_.id].may_be_closed = true;
      call(close_session_request{session_, options()},
           [this](const auto&) { start_over(); });
    } else if (choice < 6) {
      put({.key = any_key("/e"),
           .type = key_type::ephemeral,
           .session = session_},
          [this](const auto& result) { proceed(error_in(result)); });
    } else {
      renew();
    }
  }

  void renew() {
    call(renew_session_request{session_, options()},
         [this, sent_at = run_.now()](const auto& result) {
           if (result) {
             leases_[session_.id].renewed_at = sent_at;
             run_.reached.count(feat::renewal);
           }
           proceed(error_in(result));
         });
  }

  lease_table& leases_;
  session session_;
};

class session_work : public workload {
public:
  explicit session_work(stage& run) : run_(run) {
  }

  std::vector<user_ptr> users_for(const std::string& process,
                                  const node*) override {
    if (run_.random().one_in(2))
      return {};
    return {std::make_shared<session_user>(run_, process, leases_)};
  }

  void check() const override {
    for (const auto& [id, each] : leases_) {
      if (each.may_be_closed)
        continue;
      auto lasted = run_.reference.session_ends().at(id) - each.renewed_at;
      if (lasted * run_.fastest_clock < each.ttl)
        throw checks::violation{"no early expiry",
                                "session {} has a TTL of {} s, and ended {} s "
                                "after its renewal at {}",
                                id.value,
                                checks::to_string(each.ttl),
                                checks::to_string(lasted),
                                checks::to_string(each.renewed_at)};
      run_.reached.count(feat::session_ran_out);
    }
  }

private:
  stage& run_;
  lease_table leases_;
};

} // namespace

std::unique_ptr<workload> session_workload(stage& run) {
  return std::make_unique<session_work>(run);
}

} // namespace althing::simulator
