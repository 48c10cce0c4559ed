#pragma once

#include <future>

namespace althing::detail::postgres {

/// Takes a thread of `std::async` that is still inside libpq. An exit frees the
/// state of OpenSSL and Kerberos, so it first waits for all such threads, for
/// up to 5 s.
void await_at_exit(std::future<void> thread);

} // namespace althing::detail::postgres
