#include "althing/requests/request_kinds.hpp"

namespace althing::detail {

bool is_write(const pb::Request& request) {
  switch (request.operation_case()) {
    case pb::Request::kPut:
    case pb::Request::kErase:
    case pb::Request::kTxn:
    case pb::Request::kAcquire:
    case pb::Request::kRelease:
    case pb::Request::kWithdraw:
    case pb::Request::kOpenSession:
    case pb::Request::kRenewSession:
    case pb::Request::kCloseSession:
    case pb::Request::kRegisterClient:
    case pb::Request::kJoin:
    case pb::Request::kChangeJob:
    case pb::Request::kDrain:
    case pb::Request::kRebalance:
    case pb::Request::kSchedule:
    case pb::Request::kChangeInstance:
    case pb::Request::kRegisterActor:
    case pb::Request::kUnregisterActor:
    case pb::Request::kSaveCounts:
      return true;
    default:
      return false;
  }
}

bool is_delegated(const pb::Request& request) {
  return request.has_call() || request.has_metrics() || request.has_pull()
         || request.has_health();
}

bool has_high_priority(const pb::Request& request) {
  return request.has_renew_session() || request.has_join()
         || request.has_withdraw() || request.has_close_session()
         || request.change_instance().has_vacate()
         || request.has_register_client();
}

} // namespace althing::detail
