#include "althing/sharding/shard_sender.hpp"

namespace althing::detail {

void shard_sender::fail(const pending& item, pb::Error reason) {
  auto response = response_with(std::move(reason));
  item.done(response);
}

void shard_sender::submit(pb::Send send, instant deadline,
                          rpc_client::handler done) {
  auto item = std::make_shared<pending>(
    pending{std::move(send), deadline, std::move(done)});
  if (directory_.find(item->send.type()) != nullptr) {
    enqueue(item);
    return;
  }
  resolver_.resolve(item->send.type(), deadline,
                    [this, item](const rejection& unknown) {
                      if (unknown)
                        fail(*item, *unknown);
                      else
                        enqueue(item);
                    });
}

void shard_sender::enqueue(const pending_ptr& item) {
  const auto& entry = *directory_.find(item->send.type());
  if (entry.is_durable()) {
    fail(*item,
         reject::invalid_argument(
           "type", item->send.type() + " has entities, not sharded actors"));
    return;
  }
  queue_name name{entry.type.id(), entry.shard_of(item->send.id())};
  auto& target = queues_[name];
  target.waiting.emplace_hint(target.waiting.end(), ++last_number_, item);
  pump(name, target);
  if (!target.waiting.empty())
    recheck_at_ = std::min(recheck_at_, node_.now());
}

void shard_sender::pump(queue_name name, queue& of) {
  const auto* entry = directory_.find(name.first);
  const auto* owner = entry ? entry->owner_of(name.second) : nullptr;
  if (owner == nullptr)
    return;
  const auto& assigned = entry->shard(name.second);
  auto is_new_owner = assigned.token() != of.token;
  auto is_shunned = of.shunned_until != instant{};
  // A former owner that lives is about to return what it has.
  auto must_wait
    = is_new_owner
        ? of.under_way > 0 && entry->hosts.contains(of.owner)
        : is_shunned && (of.under_way > 0 || node_.now() < of.shunned_until);
  if (must_wait || rpc_.reach_of(owner->address()) != rpc_client::reach::open)
    return;
  if (is_new_owner)
    of.under_way = 0;
  of.token = assigned.token();
  of.owner = session_id{assigned.owner()};
  of.shunned_until = {};
  for (auto& [number, item] : std::exchange(of.waiting, {})) {
    pb::Letter envelope;
    envelope.set_actor(of.token);
    *envelope.mutable_send() = item->send;
    ++of.under_way;
    rpc_.send(owner->address(), std::move(envelope), item->deadline,
              [this, name, token = of.token, number = number,
               item = item](pb::Receipt& response) {
                auto found = queues_.find(name);
                auto is_current
                  = found != queues_.end() && found->second.token == token;
                if (is_current)
                  --found->second.under_way;
                if (!response.returned()) {
                  item->done(response);
                } else if (is_current) {
                  found->second.waiting[number] = item;
                  found->second.shunned_until = node_.now() + 1s;
                  recheck_at_ = {};
                } else {
                  fail(*item, reject::no_server_available(
                                item->send.type(), "its member has expired"));
                }
              });
  }
}

instant shard_sender::run() {
  auto now = node_.now();
  if (now < recheck_at_)
    return recheck_at_;
  recheck_at_ = never;
  for (auto next = queues_.begin(); next != queues_.end();) {
    auto at = next++;
    auto& waiting = at->second.waiting;
    std::erase_if(waiting, [now](const auto& x) {
      const auto& item = *x.second;
      if (now >= item.deadline)
        fail(item,
             reject::no_server_available(
               item.send.type(), "no member that offers " + item.send.type()
                                   + " could take the message in time"));
      return now >= item.deadline;
    });
    if (!waiting.empty())
      pump(at->first, at->second);
    if (!waiting.empty())
      recheck_at_ = now + 10ms;
    else if (at->second.under_way == 0)
      queues_.erase(at);
  }
  return recheck_at_;
}

void shard_sender::fail_all(const pb::Error& reason) {
  for (auto& [name, each] : std::exchange(queues_, {}))
    for (const auto& [number, item] : each.waiting)
      fail(*item, reason);
}

} // namespace althing::detail
