#include "althing/mail/rpc_client.hpp"

#include "althing/detail/conversions.hpp"
#include "althing/requests/refusal.hpp"

namespace althing::detail {

namespace {

constexpr timespan redial_delay = 50ms;
constexpr timespan opening_time = 250ms;
constexpr timespan idle_limit = 60s;

/// A sweep visits every letter, so they are spaced out.
constexpr timespan letter_sweep_interval = 5ms;

} // namespace

pb::Reply reply_from(pb::Receipt& receipt) {
  pb::Reply reply;
  if (receipt.has_error())
    reply = refusal(std::move(*receipt.mutable_error()));
  else if (receipt.has_collected())
    *reply.mutable_collected() = std::move(*receipt.mutable_collected());
  else if (receipt.has_health())
    *reply.mutable_health() = std::move(*receipt.mutable_health());
  else if (receipt.has_pulled())
    *reply.mutable_pulled() = std::move(*receipt.mutable_pulled());
  else if (receipt.payload().form() == pb::Payload::CAF)
    reply = refusal(reject::with(errc::node_failed,
                                 "the call has run, but its reply is neither a "
                                 "string nor a Protobuf message"));
  else
    reply.set_answer(std::move(*receipt.mutable_payload()->mutable_data()));
  return reply;
}

exchange::line& exchange::line_to(const std::string& address) {
  auto now = node_.now();
  auto [at, is_new] = lines_.try_emplace(address);
  auto& found = at->second;
  found.used_at = now;
  if (!found.id && !is_closed_
      && (is_new || now >= found.dialed_at + redial_delay)) {
    found.id = node_.new_link_id();
    found.dialed_at = now;
    dialer_.open(found.id, address);
    sweep_at_ = std::min(sweep_at_, now + idle_limit);
  }
  return found;
}

exchange::reach exchange::reach_of(const std::string& address) {
  const auto& found = line_to(address);
  if (found.link)
    return reach::open;
  return found.has_failed || found.used_at >= found.dialed_at + opening_time
           ? reach::failing
           : reach::opening;
}

void exchange::send(const std::string& address, pb::Letter&& letter,
                    instant deadline, handler on_receipt) {
  auto& to = line_to(address);
  auto is_taken = to.id && awaited_.size() < max_letters;
  if (!is_taken)
    deadline = to.used_at;
  letter.set_id(++last_id_);
  letter.set_timeout_ms(static_cast<uint32_t>(to_milliseconds(
    std::min<timespan>(deadline - to.used_at, limits::max_timeout))));
  awaited_.emplace_hint(
    awaited_.end(), last_id_,
    awaited{std::move(on_receipt), deadline, to.id, is_taken && to.link});
  sweep_at_ = std::min(sweep_at_, deadline);
  if (is_taken && to.link)
    post(to.link, std::move(letter));
  else if (is_taken)
    to.unsent.push_back(std::move(letter));
}

void exchange::post(const link_ptr& to, pb::Letter&& letter) {
  *make_room(to, letter.payload().data().size()).add_letters()
    = std::move(letter);
}

void exchange::answer(const link_ptr& to, uint64_t id, pb::Receipt&& receipt) {
  receipt.set_id(id);
  *make_room(to, receipt.ByteSizeLong()).add_receipts() = std::move(receipt);
}

pb::Mail& exchange::make_room(const link_ptr& to, size_t bytes) {
  constexpr size_t overhead = 64;
  return *drafts_.with_room(to, bytes + overhead).mutable_mail();
}

void exchange::on_line(link_id id, link_ptr opened) {
  auto found = std::find_if(lines_.begin(), lines_.end(),
                            [id](const auto& x) { return x.second.id == id; });
  if (found == lines_.end())
    return;
  auto& target = found->second;
  target.link = std::move(opened);
  target.has_failed = !target.link;
  for (auto& letter : std::exchange(target.unsent, {})) {
    if (auto waiting = awaited_.find(letter.id());
        waiting != awaited_.end() && target.link) {
      waiting->second.has_left = true;
      post(target.link, std::move(letter));
    }
  }
  if (target.link)
    return;
  target.id = link_id{};
  end_all([id](const awaited& x) { return x.line == id; },
          "the connection to the member was lost; the call may have run");
}

void exchange::on_receipt(pb::Receipt& receipt) {
  auto found = awaited_.find(receipt.id());
  if (found == awaited_.end())
    return;
  auto handle = std::move(found->second.on_receipt);
  awaited_.erase(found);
  handle(receipt);
}

void exchange::end_all(const std::function<bool(const awaited&)>& is_over,
                       std::string_view reason) {
  std::vector<std::pair<uint64_t, bool>> ended;
  for (const auto& [id, each] : awaited_)
    if (is_over(each))
      ended.emplace_back(id, each.has_left);
  for (auto [id, has_left] : ended) {
    auto receipt = has_left ? receipt_with(reject::with(errc::timeout, reason))
                            : pb::Receipt{};
    receipt.set_id(id);
    receipt.set_returned(!has_left);
    on_receipt(receipt);
  }
}

void exchange::tick() {
  auto now = node_.now();
  if (now < sweep_at_)
    return;
  end_all([now](const awaited& x) { return now >= x.deadline; },
          "no answer came in time; the call may have run");
  sweep_at_ = lines_.empty() ? never : now + idle_limit;
  std::set<link_id> busy;
  for (const auto& [id, each] : awaited_) {
    sweep_at_ = std::min(sweep_at_, each.deadline);
    busy.insert(each.line);
  }
  sweep_at_ = std::max(sweep_at_, now + letter_sweep_interval);
  std::erase_if(lines_, [&](const auto& x) {
    auto is_idle
      = now >= x.second.used_at + idle_limit && !busy.contains(x.second.id);
    if (is_idle && x.second.id)
      dialer_.close(x.second.id);
    return is_idle;
  });
}

instant exchange::flush() {
  drafts_.flush();
  return sweep_at_;
}

void exchange::close() {
  is_closed_ = true;
  lines_.clear();
  // A handler may send once more, which is returned.
  while (!awaited_.empty())
    end_all([](const awaited&) { return true; },
            "this node is stopping; the call may have run");
  flush();
}

} // namespace althing::detail
