#include "althing/http/transaction.hpp"

namespace althing::detail::http {

namespace {

std::string required_key(parameters& fields) {
  auto key = fields.text("key");
  if (!key)
    refuse("key", "is required");
  return *key;
}

void read_condition(parameters& fields, pb::Txn::Condition& condition) {
  condition.set_key(required_key(fields));
  auto revision = fields.number("revision");
  auto value = fields.value();
  fields.refuse_the_rest();
  if (revision && !value)
    condition.set_revision(*revision);
  if (value && !revision)
    condition.set_value(std::move(*value));
}

void read_operation(parameters& fields, pb::Txn::Operation& operation) {
  auto kind = fields.text("op");
  if (kind == "put") {
    auto& put = *operation.mutable_put();
    put.set_key(required_key(fields));
    put.set_value(fields.value().value_or(""));
    put.set_sequence(fields.flag("sequence").value_or(false));
    if (fields.flag("ephemeral").value_or(false))
      put.set_type(pb::EPHEMERAL);
  } else if (kind == "delete") {
    auto& erase = *operation.mutable_erase();
    erase.set_key(required_key(fields));
    erase.set_recursive(fields.flag("recursive").value_or(false));
  } else if (kind == "get") {
    operation.mutable_get()->set_key(required_key(fields));
  } else {
    refuse("op", "must be put, delete or get");
  }
  fields.refuse_the_rest();
}

} // namespace

void read_fence(parameters& given, pb::Request& request) {
  auto lock = given.text("fence_lock");
  auto token = given.number("fence_token");
  if (lock && !token)
    refuse("fence_token", "is required with fence_lock");
  if (token && !lock)
    refuse("fence_lock", "is required with fence_token");
  if (lock && request.has_fence())
    refuse("fence_lock", "must be given only once");
  if (lock) {
    request.mutable_fence()->set_lock(*lock);
    request.mutable_fence()->set_token(*token);
  }
}

void read_transaction(parameters& given, pb::Request& request) {
  auto& txn = *request.mutable_txn();
  for (auto& fields : given.objects("if"))
    read_condition(fields, *txn.add_conditions());
  for (auto& fields : given.objects("then"))
    read_operation(fields, *txn.add_then());
  for (auto& fields : given.objects("else"))
    read_operation(fields, *txn.add_otherwise());
  read_fence(given, request);
}

} // namespace althing::detail::http
