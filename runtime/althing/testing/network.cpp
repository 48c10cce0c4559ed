#include "althing/testing/network.hpp"

namespace althing::testing {

using namespace std::chrono_literals;

void network::attach(endpoint process) {
  owners_[process.address] = process.name;
  auto name = process.name;
  processes_[name] = std::move(process);
}

void network::detach(const std::string& name) {
  processes_.erase(name);
  for (auto& [number, each] : connections_)
    for (auto& own : each.sides)
      if (own.process == name && own.id)
        close(name, own.id);
}

bool network::is_listening(const std::string& address) const {
  auto owner = owners_.find(address);
  return owner != owners_.end() && processes_.contains(owner->second);
}

void network::connect(const std::string& from, link_id id,
                      const std::string& address) {
  auto& opened = connections_[++last_connection_];
  opened.sides = {side{from, id, {}}, side{owners_[address], link_id{}, {}}};
}

std::pair<network::side*, network::side*>
network::find(const std::string& process, link_id id) {
  for (auto& [number, each] : connections_)
    for (size_t own = 0; own < 2; ++own)
      if (each.sides[own].id == id && each.sides[own].process == process)
        return {&each.sides[own], &each.sides[1 - own]};
  return {nullptr, nullptr};
}

void network::send(const std::string& from, link_id id,
                   std::string_view bytes) {
  auto [own, other] = find(from, id);
  if (own == nullptr)
    return;
  // A stream has no boundaries, so frames must cope with being split anywhere.
  auto split = random_.one_in(8) ? random_.below(bytes.size()) : 0;
  if (split > 0)
    enqueue(*other, std::string{bytes.substr(0, split)});
  enqueue(*other, std::string{bytes.substr(split)});
}

void network::close(const std::string& from, link_id id) {
  auto [own, other] = find(from, id);
  if (own == nullptr)
    return;
  own->id = link_id{};
  enqueue(*other, std::nullopt);
}

void network::enqueue(side& to, std::optional<std::string> bytes) {
  to.incoming.push_back(
    {now_() + random_.between(50us, 500us), std::move(bytes)});
}

void network::cut(const std::string& from, const std::string& to) {
  cuts_.emplace(from, to);
}

void network::heal() {
  cuts_.clear();
}

void network::reset(const std::string& left, const std::string& right) {
  for (auto& [number, each] : connections_) {
    if (std::minmax(each.sides[0].process, each.sides[1].process)
        != std::minmax(left, right))
      continue;
    each.is_accepted = true;
    for (auto& own : each.sides) {
      own.incoming.clear();
      enqueue(own, std::nullopt);
    }
  }
}

bool network::can_deliver(const connection& on, size_t to) const {
  return !on.sides[to].incoming.empty()
         && !cuts_.contains({on.sides[1 - to].process, on.sides[to].process});
}

network::instant network::next_delivery() const {
  auto next = detail::never;
  for (const auto& [number, each] : connections_)
    for (size_t to = 0; to < 2; ++to)
      if (can_deliver(each, to))
        next = std::min(next, each.sides[to].incoming.front().due);
  return next;
}

void network::deliver_due() {
  for (auto& [number, each] : connections_)
    for (size_t to = 0; to < 2; ++to)
      while (can_deliver(each, to)
             && each.sides[to].incoming.front().due <= now_())
        deliver(each, to);
  std::erase_if(connections_, [](const auto& each) {
    return !each.second.sides[0].id && !each.second.sides[1].id;
  });
}

void network::deliver(connection& on, size_t to) {
  auto& own = on.sides[to];
  auto bytes = std::move(own.incoming.front().bytes);
  own.incoming.pop_front();
  auto process = processes_.find(own.process);
  if (to == 1 && !std::exchange(on.is_accepted, true)) {
    if (process != processes_.end())
      own.id = process->second.accept();
    else
      enqueue(on.sides[0], std::nullopt);
  }
  if (!own.id)
    return;
  if (bytes)
    process->second.receive(own.id, std::move(*bytes));
  else
    process->second.closed(std::exchange(own.id, link_id{}));
}

} // namespace althing::testing
