// Althing's native protocol, so that its failover and its start are timed by
// the same loop as the others'. Its load comes from `althing bench`.

#include "althing/transport/frames.hpp"

#include "connection.hpp"

#include <map>

namespace althing::probe {

namespace {

class althing_connection : public connection {
public:
  explicit althing_connection(uint16_t port) : connection(port) {
    pb::Frame frame;
    frame.mutable_hello()->set_protocol_version(detail::protocol_version);
    output_ = detail::connection_magic;
    detail::append_frame(output_, frame);
  }

  void submit(operation kind, int key) override {
    require(!is_read(kind), "use althing bench for reads");
    pb::Frame frame;
    auto& request = *frame.mutable_requests()->add_requests();
    request.set_id(++last_id_);
    request.mutable_put()->set_key(name_of_key(key));
    request.mutable_put()->set_value(the_value());
    detail::append_frame(output_, frame);
    began_[last_id_] = begin_request();
  }

private:
  void decode(std::string_view bytes) override {
    using outcome = detail::frame_reader::outcome;
    reader_.feed(bytes);
    while (!is_broken_) {
      pb::Frame frame;
      auto found = reader_.next(detail::max_frame_bytes, frame);
      if (found == outcome::incomplete)
        return;
      is_broken_
        = found == outcome::malformed || !frame.hello().refusal().empty();
      is_ready_ = true;
      for (const auto& reply : frame.replies().replies())
        if (auto call = began_.extract(reply.id()))
          end_request(operation::write, call.mapped(), !reply.has_error(), {});
    }
  }

  detail::frame_reader reader_;
  std::map<uint64_t, clock::time_point> began_;
  uint64_t last_id_ = 0;
};

} // namespace

std::unique_ptr<connection> dial_althing(uint16_t port) {
  return std::make_unique<althing_connection>(port);
}

} // namespace althing::probe
