// Moves money between the accounts of the bank example, and knows what each
// must hold.
//
//     transfers ACCOUNTS ENDPOINT...
//
// It prints a line for each thousand transfers. At the end of its input it
// waits for all messages, and compares every balance.

#include "althing/althing.hpp"

#include "bank.pb.h"

#include <iostream>
#include <random>
#include <semaphore>
#include <thread>

namespace {

using namespace althing;
using namespace std::chrono_literals;

/// Calls in flight. Opening and auditing have more, as on a busy machine a
/// round trip takes long, and they make one call for each account.
constexpr ptrdiff_t transfer_window = 128;
constexpr ptrdiff_t bulk_window = 2'048;
constexpr int64_t opening_balance = 100;

class teller {
public:
  teller(client connection, size_t accounts)
    : client_(std::move(connection)), expected_(accounts) {
  }

  void open_accounts() {
    bank::Deposit deposit;
    deposit.set_amount(opening_balance);
    open_window(bulk_window);
    for (size_t number = 0; number < expected_.size(); ++number)
      call(number, deposit, [this, number](const auto&) {
        expected_[number] += opening_balance;
      });
    settle();
  }

  void transfer_while(const std::atomic<bool>& goes_on) {
    std::minstd_rand random{1};
    open_window(transfer_window);
    for (uint64_t count = 1; goes_on; ++count) {
      // A few accounts are busy, so that their turns run ahead of commits.
      auto from = random() % (count % 4 == 0 ? 8 : expected_.size());
      auto to = random() % (count % 4 == 1 ? 8 : expected_.size());
      bank::Transfer transfer;
      transfer.set_to(std::to_string(to));
      transfer.set_amount(1 + static_cast<int64_t>(random() % 60));
      call(from, transfer,
           [this, from, to, amount = transfer.amount()](const auto&) {
             expected_[from] -= amount;
             expected_[to] += amount;
           });
      if (count % 1'000 == 0)
        std::cout << count << std::endl;
    }
    settle();
  }

  /// Returns whether all is as it should be.
  bool audit() {
    for (auto waits = 0; waits < 600; ++waits) {
      auto type = client_.call(get_entity_type_request{"account"});
      if (type && type->is_counted && type->unsent == 0)
        break;
      std::this_thread::sleep_for(100ms);
    }
    open_window(bulk_window);
    for (size_t number = 0; number < expected_.size(); ++number)
      call(number, bank::GetBalance{}, [this, number](const bank::Balance& x) {
        if (x.balance() != expected_[number])
          complain(number, "has " + std::to_string(x.balance()) + ", not "
                             + std::to_string(expected_[number]));
      });
    settle();
    return problems_ == 0;
  }

private:
  /// `then` runs on the client's thread, unless the call is refused.
  void call(size_t number, const google::protobuf::MessageLite& message,
            const std::function<void(const bank::Balance&)>& then) {
    slots_.acquire();
    client_.submit(
      detail::typed_call("account", std::to_string(number), message, {2min}),
      [this, number, then](caf::expected<call_entity_result> result) {
        auto balance = detail::typed_reply<bank::Balance>(std::move(result));
        if (balance)
          then(*balance);
        else if (code_of(balance.error()) != errc::refused)
          complain(number, describe(balance.error()));
        slots_.release();
      });
  }

  void complain(size_t number, const std::string& text) {
    if (++problems_ <= 10)
      std::cerr << "account " << number << ": " << text << '\n';
  }

  void open_window(ptrdiff_t size) {
    slots_.release(window_ = size);
  }

  void settle() {
    for (; window_ > 0; --window_)
      slots_.acquire();
  }

  client client_;
  std::vector<int64_t> expected_;
  ptrdiff_t window_ = 0;
  std::counting_semaphore<bulk_window> slots_{0};
  size_t problems_ = 0;
};

} // namespace

int main(int argc, char** argv) try {
  caf::actor_system_config config;
  configure(config);
  caf::actor_system system{config};
  teller bank{client::connect(system, {{argv + 2, argv + argc}}).value(),
              std::stoul(argv[1])};
  bank.open_accounts();
  std::atomic<bool> goes_on = true;
  std::jthread listener{[&goes_on] {
    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
    goes_on = false;
  }};
  bank.transfer_while(goes_on);
  return bank.audit() ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 2;
}
