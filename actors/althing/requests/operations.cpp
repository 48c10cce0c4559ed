// The table of operations.

#include "althing/requests/operations.hpp"

#include "althing/registry/modules/count_rules.hpp"
#include "althing/registry/modules/entity_rules.hpp"
#include "althing/registry/modules/job_reads.hpp"
#include "althing/registry/modules/job_rules.hpp"
#include "althing/registry/modules/key_reads.hpp"
#include "althing/registry/modules/key_rules.hpp"
#include "althing/registry/modules/level_rules.hpp"
#include "althing/registry/modules/lock_rules.hpp"
#include "althing/registry/modules/member_rules.hpp"
#include "althing/registry/modules/name_rules.hpp"
#include "althing/registry/modules/placement_rules.hpp"
#include "althing/registry/modules/rights_rules.hpp"
#include "althing/registry/modules/row_rules.hpp"
#include "althing/registry/modules/session_rules.hpp"
#include "althing/requests/entity_checks.hpp"
#include "althing/requests/job_checks.hpp"
#include "althing/requests/key_checks.hpp"
#include "althing/requests/member_checks.hpp"
#include "althing/requests/rights.hpp"
#include "althing/requests/rights_checks.hpp"

#include <array>
#include <type_traits>

namespace althing::detail {

namespace {

constexpr cluster_level level_0{0};
constexpr cluster_level level_1{1};

constexpr auto on_jobs = pb::Grant::JOBS;
constexpr auto on_entities = pb::Grant::ENTITIES;

/// A rule that cannot refuse may return nothing.
template <class Rule, class Context>
rejection run_rule(const Context& context) {
  if constexpr (std::is_void_v<decltype(Rule{}(context))>) {
    Rule{}(context);
    return std::nullopt;
  } else {
    return Rule{}(context);
  }
}

template <class Rule>
constexpr operation::handling write(Rule) {
  return {request_route::journal, run_rule<Rule, write_context>, nullptr};
}

template <class Rule>
constexpr operation::handling read(Rule) {
  return {request_route::read, nullptr, run_rule<Rule, read_context>};
}

template <request_route To>
constexpr operation::handling by() {
  static_assert(To != request_route::journal && To != request_route::read,
                "these need a rule");
  return {To, nullptr, nullptr};
}

priority normal(const pb::Request&) {
  return priority::normal;
}

priority cleans_up(const pb::Request&) {
  return priority::clean_up;
}

priority cleans_up_if_vacating(const pb::Request& request) {
  return request.change_instance().has_vacate() ? priority::clean_up
                                                : priority::normal;
}

priority keeps_alive(const pb::Request&) {
  return priority::keep_alive;
}

rejection always_valid(pb::Request&, const link&) {
  return std::nullopt;
}

rejection never_valid(pb::Request&, const link&) {
  return reject::invalid_argument("operation", "is unknown to this node");
}

bool has_session(const pb::Request& request) {
  return !request.session().empty();
}

rejection lacks_session() {
  return reject::invalid_argument("session", "is required");
}

bool any_reply(const pb::Request&, const pb::Reply&) {
  return true;
}

// An operation of the schema that has no row here must not compile.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch-enum"

// clang-format off
constexpr operation row_of(pb::Request::OperationCase kind) {
  // Each row: level, rights, priority, validation, route and rule, reply.
  switch (kind) {
    // Keys
    case pb::Request::kPut:
      return {level_0, may_write_keys, normal,
        [](auto& x, auto&) {
          return check_put(*x.mutable_put(), has_session(x));
        },
        write([](auto& x) {
          return put_key(x.state, *x.request.mutable_put(), x.caller, x.reply);
        }),
        any_reply};
    case pb::Request::kErase:
      return {level_0, may_write_keys, normal,
        [](auto& x, auto&) { return check_delete(*x.mutable_erase()); },
        write([](auto& x) {
          return delete_key(x.state, x.request.erase(), x.caller, x.reply);
        }),
        any_reply};
    case pb::Request::kTxn:
      return {level_0, may_write_keys, normal,
        [](auto& x, auto&) {
          return check_txn(*x.mutable_txn(), has_session(x));
        },
        write([](auto& x) {
          return run_txn(x.state, *x.request.mutable_txn(), x.caller, x.reply);
        }),
        any_reply};
    case pb::Request::kGet:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need_key(right::read, x.get().key());
        },
        normal,
        [](auto& x, auto&) {
          return check_single_key(*x.mutable_get()->mutable_key());
        },
        read([](auto& x) {
          return read_key(x.state.keys, x.request.get().key(), x.reply);
        }),
        [](auto&, auto& reply) { return !reply.entries().empty(); }};
    case pb::Request::kExists:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need_key(right::read, x.exists().key());
        },
        normal,
        [](auto& x, auto&) {
          return check_single_key(*x.mutable_exists()->mutable_key());
        },
        read([](auto& x) {
          return read_revision(x.state.keys, x.request.exists().key(), x.reply);
        }),
        any_reply};
    case pb::Request::kChildren:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need_key(right::read, x.children().key());
        },
        normal,
        [](auto& x, auto&) { return check_page(*x.mutable_children()); },
        read([](auto& x) {
          return read_children(x.state.keys, x.request.children(), x.reply);
        }),
        any_reply};
    case pb::Request::kList:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need_key(right::read, x.list().key());
        },
        normal,
        [](auto& x, auto&) { return check_page(*x.mutable_list()); },
        read([](auto& x) {
          return read_tree(x.state.keys, x.request.list(), x.reply);
        }),
        any_reply};
    case pb::Request::kWatch:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need_key(right::read, x.watch().key());
        },
        normal,
        [](auto& x, auto&) { return check_watch(*x.mutable_watch()); },
        by<request_route::stream>(),
        any_reply};

    // Clients and sessions
    case pb::Request::kRegisterClient:
      return {level_0, anyone, keeps_alive,
        always_valid,
        write([](auto& x) {
          return register_client(x.state, x.request.register_client(), x.reply);
        }),
        any_reply};
    case pb::Request::kOpenSession:
      return {level_0, may_have_session, normal,
        [](auto& x, auto&) { return check_new_session(x.open_session()); },
        write([](auto& x) {
          return open_session(x.state, x.request.open_session(), x.reply);
        }),
        any_reply};
    case pb::Request::kRenewSession:
      return {level_0, may_have_session, keeps_alive,
        [](auto& x, auto&) {
          return check_existing_session(x.renew_session(), x.session());
        },
        write([](auto& x) {
          return renew_session(x.state, x.caller, x.reply);
        }),
        any_reply};
    case pb::Request::kCloseSession:
      return {level_0, anyone, cleans_up,
        [](auto& x, auto&) {
          return check_existing_session(x.close_session(), x.session());
        },
        write([](auto& x) {
          return end_session(x.state, x.caller, pb::Event::CLOSED);
        }),
        any_reply};
    case pb::Request::kSessions:
      return {level_0, may_list_sessions, normal,
        [](auto& x, auto&) { return check_session_page(x.sessions()); },
        read([](auto& x) {
          return read_sessions(x.state, x.request.sessions(), x.reply);
        }),
        any_reply};

    // Locks
    case pb::Request::kAcquire:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need_lock(right::write, x.acquire().lock());
        },
        normal,
        [](auto& x, auto&) {
          return check_acquire(*x.mutable_acquire(), has_session(x));
        },
        write([](auto& x) {
          return acquire(x.state, x.request.acquire(), x.caller, x.reply);
        }),
        any_reply};
    case pb::Request::kRelease:
      return {level_0, may_release, normal,
        [](auto& x, auto&) { return check_release(*x.mutable_release()); },
        write([](auto& x) {
          return release(x.state, x.request.release(), x.caller);
        }),
        any_reply};
    case pb::Request::kWithdraw:
      return {level_0, may_withdraw, cleans_up,
        [](auto& x, auto&) {
          return check_own_lock(*x.mutable_withdraw()->mutable_lock());
        },
        write([](auto& x) {
          return withdraw(x.state, x.request.withdraw(), x.caller, x.reply);
        }),
        any_reply};
    case pb::Request::kLock:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need_lock(right::read, x.lock().key());
        },
        normal,
        [](auto& x, auto&) {
          return check_lock("lock", *x.mutable_lock()->mutable_key());
        },
        read([](auto& x) {
          return read_lock(x.state, x.request.lock().key(), x.reply);
        }),
        [](auto&, auto& reply) { return !reply.locks().empty(); }};
    case pb::Request::kLocks:
      return {level_0, filtered, normal,
        [](auto& x, auto&) { return check_page_bounds(x.locks()); },
        read([](auto& x) {
          return read_locks(x.state.locks, x.request.locks(),
            listing_filter{x.request}, x.reply);
        }),
        any_reply};

    // Members and voters
    case pb::Request::kJoin:
      return {level_0, no_client, keeps_alive,
        [](auto& x, auto& from) {
          return check_join(*x.mutable_join(), from);
        },
        write([](auto& x) {
          return join(x.state, x.request.join(), x.caller, x.reply);
        }),
        any_reply};
    case pb::Request::kMembers:
      return {level_0, anyone, normal,
        always_valid,
        read([](auto& x) { x.reply = members_in(x.state.keys).list(); }),
        any_reply};
    case pb::Request::kPick:
      return {level_0, anyone, normal,
        [](auto& x, auto&) {
          return check_labels(x.pick().labels(), "label");
        },
        read([](auto& x) {
          x.reply = members_in(x.state.keys).pick(x.request.pick(), x.env);
        }),
        [](auto&, auto& reply) { return !reply.members().empty(); }};
    case pb::Request::kStatus:
      return {level_0, anyone, normal,
        always_valid,
        by<request_route::local>(),
        any_reply};
    case pb::Request::kHealth:
      return {level_0, anyone, normal,
        always_valid,
        by<request_route::health>(),
        any_reply};
    case pb::Request::kTransfer:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need_admin("transfer the leadership",
            x.transfer().to());
        },
        normal,
        [](auto& x, auto&) { return check_transfer(*x.mutable_transfer()); },
        by<request_route::leader>(),
        any_reply};
    case pb::Request::kChangeVoters:
      return {level_0, may_change_voters, normal,
        [](auto& x, auto& from) {
          return check_voter_change(*x.mutable_change_voters(), from);
        },
        by<request_route::leader>(),
        any_reply};
    case pb::Request::kUpgrade:
      return {level_0,
        [](auto&, auto& caller) {
          return caller.need_admin("raise the level");
        },
        normal,
        always_valid,
        write([](auto& x) {
          return upgrade(x.state, x.request.upgrade(), x.reply);
        }),
        [](auto&, auto& reply) { return reply.has_upgraded(); }};
    case pb::Request::kEvict:
      return {level_1,
        [](auto& x, auto& caller) {
          return caller.need_admin("evict a member", x.evict().member());
        },
        cleans_up,
        [](auto& x, auto&) { return check_member_name(x.evict().member()); },
        write([](auto& x) { return evict_member(x.state, x.request.evict()); }),
        any_reply};
    case pb::Request::kBackup:
      return {level_0,
        [](auto&, auto& caller) {
          return caller.need_admin("take a backup");
        },
        normal,
        always_valid,
        by<request_route::stream>(),
        any_reply};

    // Jobs
    case pb::Request::kChangeJob:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need(right::write, on_jobs, x.change_job().path());
        },
        normal,
        [](auto& x, auto&) {
          return check_job_change(*x.mutable_change_job());
        },
        write([](auto& x) {
          return change_job(x.state, x.request.change_job(), x.reply);
        }),
        [](auto&, auto& reply) { return !reply.jobs().empty(); }};
    case pb::Request::kJob:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need(right::read, on_jobs, x.job().path());
        },
        normal,
        [](auto& x, auto&) {
          return check_job(*x.mutable_job()->mutable_path());
        },
        read([](auto& x) {
          return read_job(x.state, x.request.job(), x.reply);
        }),
        [](auto& x, auto& reply) {
          return !reply.jobs().empty() || x.job().optional();
        }};
    case pb::Request::kJobs:
      return {level_0, filtered, normal,
        [](auto& x, auto&) { return check_job_page(*x.mutable_jobs()); },
        read([](auto& x) {
          return read_jobs(x.state, x.request.jobs(),
            listing_filter{x.request}, x.reply);
        }),
        any_reply};
    case pb::Request::kPurgeJobs:
      return {level_1,
        [](auto& x, auto& caller) {
          return caller.need_admin("purge jobs", x.purge_jobs().key());
        },
        normal,
        [](auto& x, auto&) {
          return check_within(*x.mutable_purge_jobs()->mutable_key());
        },
        write([](auto& x) {
          return purge_jobs(x.state, x.request.purge_jobs().key(), x.reply);
        }),
        any_reply};
    case pb::Request::kDrain:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need_admin("drain a member", x.drain().member());
        },
        normal,
        [](auto& x, auto&) { return check_member_name(x.drain().member()); },
        write([](auto& x) {
          return drain(x.state, x.request.drain(), x.reply);
        }),
        [](auto&, auto& reply) { return !reply.loads().empty(); }};
    case pb::Request::kRebalance:
      return {level_0,
        [](auto&, auto& caller) {
          return caller.need(right::write, on_jobs, {});
        },
        normal,
        always_valid,
        write([](auto& x) { return request_rebalance(edit{x.state}); }),
        any_reply};
    case pb::Request::kLoads:
      return {level_0,
        [](auto&, auto& caller) {
          return caller.need(right::read, on_jobs, {});
        },
        normal,
        [](auto& x, auto&) {
          return x.loads().key().empty() ? std::nullopt
            : check_member_name(x.loads().key());
        },
        read([](auto& x) {
          return read_loads(x.state, x.request.loads().key(), x.reply);
        }),
        [](auto& x, auto& reply) {
          return !reply.loads().empty() || x.loads().key().empty();
        }};
    case pb::Request::kSchedule:
      return {level_0, voters_only, normal,
        always_valid,
        write([](auto& x) {
          return apply_schedule(x.state, x.request.schedule());
        }),
        any_reply};
    case pb::Request::kChangeInstance:
      return {level_0, members_only, cleans_up_if_vacating,
        [](auto& x, auto&) {
          return has_session(x)
            ? check_instance_change(*x.mutable_change_instance())
            : lacks_session();
        },
        write([](auto& x) {
          return change_instance(x.state, x.request.change_instance(), x.caller,
            x.reply);
        }),
        any_reply};
    case pb::Request::kCall:
      return {level_0, may_send, normal,
        [](auto& x, auto&) { return check_call(*x.mutable_call()); },
        by<request_route::router>(),
        any_reply};
    case pb::Request::kSend:
      return {level_1, may_send, normal,
        [](auto& x, auto&) { return check_send(*x.mutable_send()); },
        by<request_route::router>(),
        any_reply};

    // Named actors
    case pb::Request::kRegisterActor:
      return {level_0, members_only, normal,
        [](auto& x, auto&) {
          return has_session(x)
            ? check_actor_name(*x.mutable_register_actor()->mutable_name())
            : lacks_session();
        },
        write([](auto& x) {
          return register_actor(x.state, *x.request.mutable_register_actor(),
            x.caller, x.reply);
        }),
        any_reply};
    case pb::Request::kUnregisterActor:
      return {level_0, members_only, normal,
        [](auto& x, auto&) {
          return has_session(x)
            ? check_actor_name(*x.mutable_unregister_actor()->mutable_name())
            : lacks_session();
        },
        write([](auto& x) {
          return unregister_actor(x.state, x.request.unregister_actor(),
            x.caller);
        }),
        any_reply};
    case pb::Request::kLookup:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need(right::read, on_jobs, x.lookup().key());
        },
        normal,
        [](auto& x, auto&) {
          return check_actor_name(*x.mutable_lookup()->mutable_key());
        },
        read([](auto& x) {
          return read_name(x.state.keys, x.request.lookup().key(), x.reply);
        }),
        [](auto&, auto& reply) { return !reply.names().empty(); }};
    case pb::Request::kPickActor:
      return {level_0,
        [](auto& x, auto& caller) {
          return caller.need(right::read, on_jobs, x.pick_actor().key());
        },
        normal,
        [](auto& x, auto&) {
          return check_actor_name(*x.mutable_pick_actor()->mutable_key());
        },
        read([](auto& x) {
          return pick_actor(x.state.keys, x.request.pick_actor().key(), x.env,
            x.reply);
        }),
        [](auto&, auto& reply) { return !reply.names().empty(); }};
    case pb::Request::kNames:
      return {level_0, filtered, normal,
        [](auto& x, auto&) { return check_page_bounds(x.names()); },
        read([](auto& x) {
          return read_names(x.state.keys, x.request.names(),
            listing_filter{x.request}, x.reply);
        }),
        any_reply};

    // Metrics
    case pb::Request::kMetrics:
      return {level_0, may_read_metrics, normal,
        [](auto& x, auto&) { return check_metrics_query(x.metrics()); },
        by<request_route::metrics>(),
        any_reply};
    case pb::Request::kPull:
      return {level_0, may_read_metrics, normal,
        [](auto& x, auto&) { return check_pull(x.pull()); },
        by<request_route::metrics>(),
        any_reply};
    case pb::Request::kSaveCounts:
      return {level_0, members_only, normal,
        [](auto& x, auto&) {
          return has_session(x) ? check_counts(x.save_counts())
            : lacks_session();
        },
        write([](auto& x) {
          return save_counts(x.state, x.request.save_counts(), x.caller);
        }),
        any_reply};
    case pb::Request::kSavedCounts:
      return {level_0, members_only, normal,
        [](auto& x, auto&) { return check_metrics_query(x.saved_counts()); },
        read([](auto& x) {
          return read_saved_counts(x.state, x.request.saved_counts(), x.reply);
        }),
        any_reply};

    // Entities and sharded actors
    case pb::Request::kEntity:
      return {level_1, may_use_entities, normal,
        [](auto& x, auto&) { return check_entity_request(x.entity()); },
        by<request_route::entities>(),
        [](auto& x, auto& reply) {
          return !x.entity().has_show() || !reply.entity().entities().empty();
        }};
    case pb::Request::kSendToShard:
      return {level_1, may_use_entities, normal,
        [](auto& x, auto&) { return check_send_to_shard(x.send_to_shard()); },
        by<request_route::entities>(),
        any_reply};
    case pb::Request::kEntityTypes:
      return {level_1,
        [](auto& x, auto& caller) {
          return x.entity_types().key().empty() ? filtered(x, caller)
            : caller.need(right::read, on_entities, x.entity_types().key());
        },
        normal,
        [](auto& x, auto&) {
          return x.entity_types().key().empty() ? std::nullopt
            : check_entity_type_name(x.entity_types().key());
        },
        by<request_route::entities>(),
        [](auto& x, auto& reply) {
          return !reply.entity_types().types().empty()
            || x.entity_types().key().empty();
        }};
    case pb::Request::kStoredTypes:
      return {level_1, members_only, normal,
        always_valid,
        read([](auto& x) {
          return read_entity_types(x.state, x.request.stored_types().key(),
            listing_filter{x.request}, x.reply);
        }),
        [](auto& x, auto& reply) {
          return !reply.entity_types().types().empty()
            || x.stored_types().key().empty();
        }};
    case pb::Request::kPauseEntities:
      return {level_1,
        [](auto& x, auto& caller) {
          return caller.need_admin("pause or resume a type",
            x.pause_entities().type());
        },
        normal,
        [](auto& x, auto&) {
          return check_entity_type_name(x.pause_entities().type());
        },
        write([](auto& x) {
          return pause_entities(x.state, x.request.pause_entities());
        }),
        any_reply};
    case pb::Request::kDropEntityType:
      return {level_1,
        [](auto& x, auto& caller) {
          return caller.need_admin("drop a type", x.drop_entity_type().key());
        },
        normal,
        [](auto& x, auto&) {
          return check_entity_type_name(x.drop_entity_type().key());
        },
        write([](auto& x) {
          return drop_entity_type(x.state, x.request.drop_entity_type().key());
        }),
        any_reply};
    case pb::Request::kOfferEntities:
      return {level_1, members_only, cleans_up,
        [](auto& x, auto&) {
          return has_session(x)
            ? check_entity_type(*x.mutable_offer_entities()->mutable_type())
            : lacks_session();
        },
        write([](auto& x) {
          return offer_entities(x.state, x.request.offer_entities(), x.caller);
        }),
        any_reply};
    case pb::Request::kAssignShards:
      return {level_1, voters_only, keeps_alive,
        [](auto& x, auto&) {
          return check_entity_type_name(x.assign_shards().type());
        },
        write([](auto& x) {
          return assign_shards(x.state, x.request.assign_shards());
        }),
        any_reply};
    case pb::Request::kReleaseShards:
      return {level_1, members_only, cleans_up,
        always_valid,
        write([](auto& x) {
          return release_shards(x.state, x.request.release_shards());
        }),
        any_reply};
    case pb::Request::kCommitShards:
      return {level_1, members_only, normal,
        [](auto& x, auto&) { return check_commits(x.commit_shards()); },
        write([](auto& x) {
          return commit_shards(x.state, x.request.commit_shards(), x.reply);
        }),
        [](auto& x, auto& reply) {
          return reply.store().shards_size()
            == x.commit_shards().commits_size();
        }};
    case pb::Request::kReadShards:
      return {level_1, members_only, normal,
        always_valid,
        read([](auto& x) {
          return read_shards(x.state, x.request.read_shards(), x.reply);
        }),
        [](auto& x, auto& reply) {
          return reply.store().shards_size() == x.read_shards().reads_size();
        }};

    // Rights
    case pb::Request::kChangeRights:
      return {level_1, may_change_rights, cleans_up,
        [](auto& x, auto&) {
          return check_rights_change(*x.mutable_change_rights());
        },
        write([](auto& x) {
          return change_rights(x.state, x.request.change_rights());
        }),
        any_reply};
    case pb::Request::kRights:
      return {level_1,
        [](auto& x, auto& caller) {
          return caller.need_admin("read the rights", x.rights().key());
        },
        normal,
        [](auto& x, auto&) { return check_page_bounds(x.rights()); },
        read([](auto& x) {
          return read_rights(x.state.keys, x.request.rights(), x.reply);
        }),
        [](auto& x, auto& reply) {
          return !reply.rights().rights().empty() || x.rights().key().empty();
        }};
    case pb::Request::kRevoked:
      return {level_1,
        [](auto&, auto& caller) {
          return caller.need_admin("list the revoked certificates");
        },
        normal,
        always_valid,
        read([](auto& x) { return read_revoked(x.state.keys, x.reply); }),
        any_reply};
    case pb::Request::kAwaitRights:
      return {level_1,
        [](auto&, auto& caller) {
          return caller.need_admin("wait for a change of rights");
        },
        normal,
        always_valid,
        by<request_route::metrics>(),
        any_reply};

    case pb::Request::OPERATION_NOT_SET:
      break;
  }
  return {level_0, anyone, normal, never_valid, by<request_route::local>(),
    any_reply};
}
// clang-format on

#pragma GCC diagnostic pop

/// By field number. A request is looked up a dozen times on its way.
constexpr auto operation_rows =
  []<size_t... Numbers>(std::index_sequence<Numbers...>) {
  return std::array{
    row_of(static_cast<pb::Request::OperationCase>(Numbers))...};
}
(std::make_index_sequence<128>{});

} // namespace

const operation& operation_of(const pb::Request& request) {
  return operation_rows.at(request.operation_case());
}

} // namespace althing::detail
