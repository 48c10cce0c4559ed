#include "althing/coordination/resuming_watch.hpp"

#include "althing/detail/rejections.hpp"

namespace althing::detail {

pb::Request resuming_watch::listing_of(std::string key,
                                       pb::Watch::Scope scope) {
  pb::Request request;
  request.mutable_watch()->set_key(std::move(key));
  request.mutable_watch()->set_scope(scope);
  request.mutable_watch()->set_initial(true);
  return request;
}

resuming_watch::~resuming_watch() {
  if (watch_ != 0)
    registry_.cancel(watch_);
}

void resuming_watch::begin() {
  // A new watch would bring a batch that the owner has not asked for.
  must_resume_ = owes_acknowledgement_;
  if (must_resume_)
    return;
  assembler_ = {};
  watch_ = registry_.watch(request_, bind(&resuming_watch::on_start),
                           bind(&resuming_watch::on_batch));
}

void resuming_watch::on_start(pb::Reply& reply) {
  if (!reply.has_error() && !request_.watch().initial())
    request_.mutable_watch()->set_from(reply.revision() + 1);
  if (auto started = std::exchange(on_.started, nullptr))
    started(reply);
  else if (reply.has_error())
    on_error(reply.error());
}

void resuming_watch::on_batch(pb::WatchBatch& batch) {
  if (batch.has_error()) {
    on_error(batch.error());
    return;
  }
  auto is_whole = assembler_.complete(batch);
  auto has_news = !batch.events().empty() || batch.synced();
  owes_acknowledgement_ = is_whole && has_news && on_.is_paced;
  if (!owes_acknowledgement_)
    registry_.acknowledge(watch_);
  if (!is_whole)
    return;
  request_.mutable_watch()->set_initial(false);
  request_.mutable_watch()->set_from(batch.revision() + 1);
  if (has_news || !on_.is_paced)
    on_.changed(batch);
}

void resuming_watch::acknowledge() {
  if (!std::exchange(owes_acknowledgement_, false))
    return;
  if (must_resume_)
    begin();
  else if (watch_ != 0)
    registry_.acknowledge(watch_);
}

void resuming_watch::on_error(const pb::Error& error) {
  watch_ = 0;
  auto is_passing = (is_unreachable(error) && on_.outlasts_outages)
                    || code_of(error) == errc::overloaded;
  if (on_.relists && code_of(error) == errc::compacted) {
    request_.mutable_watch()->clear_from();
    request_.mutable_watch()->set_initial(true);
    is_passing = true;
  }
  if (is_passing && !registry_.is_closed())
    after(task_retry_delay, &resuming_watch::begin);
  else if (on_.ended)
    on_.ended(error);
}

} // namespace althing::detail
