#include "althing/testing/network.hpp"

namespace althing::testing {

using namespace std::chrono_literals;

void network::attach(endpoint process) {
  owners_[process.address] = process.name;
  auto name = process.name;
  processes_[name] = std::move(process);
  if (powerless_.erase(name) > 0)
    reschedule_all();
}

void network::detach(const std::string& name) {
  processes_.erase(name);
  for (auto& open = open_[name]; !open.empty();)
    close(name, open.begin()->first);
}

void network::power_off(const std::string& name) {
  powerless_.insert(name);
  for (const auto& [id, own] : open_[name]) {
    // Some of what it has sent had not left the machine.
    auto& sent = at(opposite(own)).incoming;
    sent.resize(random_.below(sent.size() + 1));
  }
  detach(name);
  reschedule_all();
}

bool network::is_listening(const std::string& address) const {
  auto owner = owners_.find(address);
  return owner != owners_.end() && processes_.contains(owner->second);
}

void network::connect(const std::string& from, link_id id,
                      const std::string& address) {
  connections_[++last_connection_].sides
    = {side{from, id}, side{owners_[address], link_id{}}};
  open_[from][id] = {last_connection_, 0};
}

void network::send(const std::string& from, link_id id,
                   std::string_view bytes) {
  const auto& open = open_[from];
  auto own = open.find(id);
  if (own == open.end() || bytes.empty())
    return;
  // A stream has no boundaries, so frames must cope with being split anywhere.
  auto split = random_.one_in(8) ? random_.below(bytes.size()) : 0;
  if (split > 0)
    enqueue(opposite(own->second), std::string{bytes.substr(0, split)});
  enqueue(opposite(own->second), std::string{bytes.substr(split)});
}

void network::close(const std::string& from, link_id id) {
  const auto& open = open_[from];
  auto found = open.find(id);
  if (found == open.end())
    return;
  auto own = found->second;
  release(own);
  enqueue(opposite(own), std::nullopt);
  drop_if_unused(own.first);
}

void network::release(side_id own) {
  auto& released = at(own);
  open_[released.process].erase(std::exchange(released.id, link_id{}));
}

void network::drop_if_unused(uint64_t number) {
  const auto& sides = connections_.at(number).sides;
  if (sides[0].id || sides[1].id)
    return;
  for (size_t own = 0; own < 2; ++own)
    schedule_.erase({sides.at(own).scheduled_at, {number, own}});
  connections_.erase(number);
}

void network::enqueue(side_id to, std::optional<std::string> bytes) {
  auto& incoming = at(to).incoming;
  incoming.push_back({now_() + draw_delay(), std::move(bytes)});
  if (incoming.size() == 1)
    reschedule(to);
}

timespan network::draw_delay() {
  constexpr uint64_t scale = 1'000'000;
  auto lost = static_cast<uint64_t>(conditions.loss * scale);
  auto delay = random_.between(conditions.least_delay, conditions.most_delay);
  for (timespan wait = 200ms;
       lost > 0 && wait < 10s && random_.below(scale) < lost; wait *= 2) {
    delay += wait;
    ++lost_packets_;
  }
  return delay;
}

void network::cut(const std::string& from, const std::string& to) {
  cuts_[from].insert(to);
  reschedule_all();
}

void network::mend(const std::string& from, const std::string& to) {
  cuts_[from].erase(to);
  reschedule_all();
}

void network::heal() {
  cuts_.clear();
  reschedule_all();
}

void network::reset(const std::string& left, const std::string& right) {
  for (auto& [number, each] : connections_) {
    if (std::minmax(each.sides[0].process, each.sides[1].process)
        != std::minmax(left, right))
      continue;
    each.is_accepted = true;
    for (size_t own = 0; own < 2; ++own) {
      each.sides.at(own).incoming.clear();
      enqueue({number, own}, std::nullopt);
    }
  }
}

void network::reschedule(side_id to) {
  auto& own = at(to);
  const auto& sender = at(opposite(to)).process;
  auto cuts = cuts_.find(sender);
  auto can_pass
    = !own.incoming.empty() && !powerless_.contains(own.process)
      && (own.incoming.front().bytes || !powerless_.contains(sender))
      && (cuts == cuts_.end() || !cuts->second.contains(own.process));
  auto due = can_pass ? own.incoming.front().due : detail::never;
  if (auto before = std::exchange(own.scheduled_at, due); before != due) {
    schedule_.erase({before, to});
    if (can_pass)
      schedule_.emplace(due, to);
  }
}

void network::reschedule_all() {
  for (const auto& [number, each] : connections_)
    for (size_t to = 0; to < 2; ++to)
      reschedule({number, to});
}

void network::deliver_due() {
  for (auto now = now_(); next_delivery() <= now;) {
    auto to = schedule_.begin()->second;
    deliver(to);
    reschedule(to);
    drop_if_unused(to.first);
  }
}

void network::deliver(side_id to) {
  auto& own = at(to);
  auto bytes = std::move(own.incoming.front().bytes);
  own.incoming.pop_front();
  auto process = processes_.find(own.process);
  if (to.second == 1
      && !std::exchange(connections_.at(to.first).is_accepted, true)) {
    if (process != processes_.end()) {
      own.id = process->second.accept();
      open_[own.process][own.id] = to;
    } else {
      enqueue(opposite(to), std::nullopt);
    }
  }
  auto id = own.id;
  if (!id)
    return;
  if (bytes) {
    process->second.receive(id, std::move(*bytes));
  } else {
    release(to);
    process->second.closed(id);
  }
}

} // namespace althing::testing
