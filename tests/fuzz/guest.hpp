#pragma once

#include "althing/registry/service.hpp"

namespace althing::detail::fuzz {

/// A caller's connection to a registry. It checks that each request gets one
/// answer, and shows each answer as the HTTP server would.
class guest {
public:
  guest(service& host, link identity);

  guest(const guest&) = delete;
  guest& operator=(const guest&) = delete;

  void ask(pb::Requests requests);

  /// Answers may still come.
  void hang_up();

  bool is_open() const {
    return is_open_;
  }

  bool is_waiting() const {
    return !asked_.empty();
  }

private:
  struct question {
    /// Empty if several have the id.
    pb::Request request;
    size_t open = 0;
  };

  void on_frame(const pb::Frame& sent);

  service& host_;
  link_ptr link_;
  std::map<uint64_t, question> asked_;
  uint64_t last_id_ = 0;
  bool is_open_ = true;
};

} // namespace althing::detail::fuzz
