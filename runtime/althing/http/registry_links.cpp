#include "althing/http/registry_links.hpp"

#include <boost/asio/post.hpp>

namespace althing::detail::http {

namespace {

/// The claim of a client that has left may still be being withdrawn.
constexpr timespan unused_lifetime = 2min;

} // namespace

registry_link::registry_link(const node_context& node,
                             boost::asio::io_context& io,
                             background_work& background, channel::owner of)
  : io_(io), background_(background), owner_(std::move(of)),
    registry_(
      *node.env,
      [this](pb::Frame frame) {
        if (channel_)
          channel_->send(std::move(frame));
      },
      [this] { wake(); }),
    refusals_(node, registry_, "refusals over HTTP", true), alarm_(io) {
}

void registry_link::connect(const channel::opener& open) {
  inbox_->target = this;
  channel_ = open(owner_, [box = inbox_](pb::Frame frame) {
    std::lock_guard own{box->mutex};
    if (box->target != nullptr && frame.has_replies())
      box->target->post(std::move(frame));
  });
  backlog_ = channel_->backlog();
}

void registry_link::close() {
  registry_.close();
  registry_.fail_all();
}

void registry_link::disconnect() {
  {
    std::lock_guard lock{inbox_->mutex};
    inbox_->target = nullptr;
  }
  alarm_.reset();
  channel_.reset();
}

void registry_link::wake() {
  if (channel_)
    boost::asio::post(io_, [self = shared_from_this()] { self->run(); });
}

void registry_link::run() {
  auto due = registry_.run();
  if (!alarm_ || due >= alarm_at_)
    return;
  alarm_->expires_at(alarm_at_ = due);
  alarm_->async_wait(
    [self = shared_from_this()](boost::system::error_code was_replaced) {
      if (was_replaced)
        return;
      self->alarm_at_ = never;
      self->run();
    });
}

/// On the registry's thread.
void registry_link::post(pb::Frame frame) {
  auto replies
    = std::make_shared<pb::Replies>(std::move(*frame.mutable_replies()));
  size_t bytes = 0;
  for (const auto& batch : replies->watches())
    bytes += batch.ByteSizeLong();
  auto cost = bytes > 0 ? std::make_shared<charge>(backlog_, bytes) : nullptr;
  boost::asio::post(io_, [self = shared_from_this(), replies, cost] {
    self->receive(replies, cost);
  });
}

void registry_link::receive(const std::shared_ptr<pb::Replies>& replies,
                            const charge_ptr& cost) {
  constexpr int long_page = 100;
  auto self = shared_from_this();
  for (auto& reply : *replies->mutable_replies()) {
    if (reply.entries_size() + reply.children_size() < long_page)
      registry_.receive(reply);
    else
      background_.add(
        [self, replies, &reply] { self->registry_.receive(reply); });
  }
  for (auto& batch : *replies->mutable_watches())
    background_.add(
      [self, replies, cost, &batch] { self->registry_.receive(batch); });
}

registry_links::~registry_links() {
  for (const auto& [key, each] : all_)
    each->disconnect();
}

std::shared_ptr<registry_link>
registry_links::link_of(const channel::owner& wanted) {
  auto proved = wanted.proved.value_or(certificate{});
  auto& found = all_[{wanted.is_admin, proved.name, proved.fingerprint}];
  if (found)
    return found;
  found = std::make_shared<registry_link>(node_, io_, background_, wanted);
  found->connect(open_);
  if (is_closed_)
    found->close();
  return found;
}

void registry_links::log_refusal(std::string_view reason) {
  auto nobodys = link_of({});
  nobodys->unused_since = node_.now();
  if (nobodys->refusals().admits())
    node_.log->warn("refused {}", reason);
}

void registry_links::sweep() {
  auto rights = node_.rights.get();
  for (auto at = all_.begin(); at != all_.end();) {
    auto& each = *at->second;
    if (const auto& proved = each.owner().proved;
        rights && proved && rights->is_revoked(proved->fingerprint))
      while (!each.users.empty())
        each.users.extract(each.users.begin()).value()->abort();
    if (!each.users.empty()
        || node_.now() < each.unused_since + unused_lifetime) {
      ++at;
      continue;
    }
    each.close();
    each.disconnect();
    at = all_.erase(at);
  }
}

void registry_links::close() {
  is_closed_ = true;
  for (const auto& [key, each] : all_)
    each->close();
}

} // namespace althing::detail::http
