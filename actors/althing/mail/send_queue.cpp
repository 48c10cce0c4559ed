#include "althing/mail/send_queue.hpp"

namespace althing::detail {

void lane::add(parcel_ptr item) {
  last_sequence_ = std::max(last_sequence_, item->sequence);
  wake_(*waiting_.emplace_back(std::move(item)));
}

void lane::pump(const target_mirror::target& target, exchange& lines,
                instant now) {
  if (target.actor != actor_) {
    switch_at_ = std::min(switch_at_, now + hand_over_patience);
    if (window_ > 0 && now < switch_at_)
      return;
    switch_at_ = never;
    actor_ = target.actor;
    ++turn_;
    window_ = 0;
  }
  for (; !waiting_.empty() && window_ < window_weight; waiting_.pop_front()) {
    auto& item = waiting_.front();
    window_ += item->weight();
    ++unanswered_;
    pb::Letter letter;
    letter.set_actor(actor_);
    *letter.mutable_payload() = item->payload;
    lines.send(
      target.address, std::move(letter), item->deadline,
      [this, item, actor = actor_, turn = turn_](pb::Receipt& receipt) {
        on_receipt(item, actor, turn, receipt);
      });
  }
}

void lane::on_receipt(const parcel_ptr& item, uint64_t actor, uint64_t turn,
                      pb::Receipt& receipt) {
  --unanswered_;
  if (turn == turn_)
    window_ -= item->weight();
  if (receipt.returned() && turn == turn_) {
    refused_by_ = actor;
    waiting_.insert(std::partition_point(waiting_.begin(), waiting_.end(),
                                         [&item](const parcel_ptr& x) {
                                           return x->sequence < item->sequence;
                                         }),
                    item);
    wake_(*item);
    return;
  }
  if (receipt.returned())
    receipt = receipt_with(reject::no_server_available(
      name_.text,
      "the actor had gone, and later messages have reached its successor"));
  item->done(receipt);
}

} // namespace althing::detail
