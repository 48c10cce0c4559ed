#include "guest.hpp"

#include "althing/http/json.hpp"
#include "althing/registry/replica.hpp"

#include "require.hpp"

namespace althing::detail::fuzz {

guest::guest(service& host, link identity) : host_(host) {
  identity.send = [this](const pb::Frame& frame) { on_frame(frame); };
  link_ = std::make_shared<link>(std::move(identity));
  host_.open(link_);
}

void guest::ask(pb::Requests requests) {
  for (auto& request : *requests.mutable_requests()) {
    if (request.id() == 0)
      request.set_id(++last_id_);
    auto& noted = asked_[request.id()];
    // HTTP never asks for a job that may be missing.
    auto is_shown = ++noted.open == 1 && !request.job().optional();
    noted.request = is_shown ? request : pb::Request{};
  }
  pb::Encoded plain;
  plain.set_bytes(requests.SerializeAsString());
  plain.set_count(static_cast<uint32_t>(count_plain(plain.bytes())));
  if (auto* voter = dynamic_cast<replica*>(&host_); voter && plain.count() > 0)
    voter->receive_plain(link_, plain);
  else
    host_.receive(link_, requests);
}

void guest::hang_up() {
  is_open_ = false;
  host_.close(link_->id);
}

void guest::on_frame(const pb::Frame& sent) {
  pb::Frame frame;
  require(
    sent.has_encoded_replies()
      ? frame.mutable_replies()->ParseFromString(sent.encoded_replies().bytes())
      : frame.ParseFromString(sent.SerializeAsString()),
    "a caller can parse what it is sent");
  for (const auto& reply : frame.replies().replies()) {
    auto found = asked_.find(reply.id());
    require(found != asked_.end(), "no request is answered twice");
    http::to_line(reply.has_error()
                    ? http::to_json(reply.error())
                    : http::to_json(found->second.request, reply));
    if (--found->second.open == 0)
      asked_.erase(found);
  }
  for (const auto& batch : frame.replies().watches())
    http::to_lines(batch);
}

} // namespace althing::detail::fuzz
