#include "account.hpp"

#include <althing/run.hpp>

int main(int argc, char** argv) {
  return althing::run(argc, argv, bank::offer_accounts);
}
