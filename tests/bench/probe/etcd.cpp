// etcd's Put and Range, as gRPC over nghttp2. Both requests have the key as
// field 1, and Put the value as field 2. A Range is linearizable by default.

#include "connection.hpp"

#include <array>
#include <unordered_map>

#include <nghttp2/nghttp2.h>

namespace althing::probe {

namespace {

void append_field(std::string& to, int number, std::string_view bytes) {
  to += static_cast<char>(number << 3 | 2);
  auto length = bytes.size();
  for (; length >= 0x80; length >>= 7)
    to += static_cast<char>(length | 0x80);
  to += static_cast<char>(length);
  to += bytes;
}

/// Both are literals, so nghttp2 need not copy them.
nghttp2_nv header(std::string_view name, std::string_view content) {
  auto raw = [](std::string_view x) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(x.data()));
  };
  return {raw(name), raw(content), name.size(), content.size(),
          NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE};
}

std::string_view text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

class etcd_connection : public connection {
public:
  explicit etcd_connection(uint16_t port) : connection(port) {
    nghttp2_session_callbacks* on = nullptr;
    require(nghttp2_session_callbacks_new(&on) == 0, "nghttp2 has failed");
    nghttp2_session_callbacks_set_on_frame_recv_callback(on, on_frame);
    nghttp2_session_callbacks_set_on_header_callback(on, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(on, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(on, on_close);
    auto failure = nghttp2_session_client_new(&session_, on, this);
    nghttp2_session_callbacks_del(on);
    require(failure == 0, "nghttp2 has failed");
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, nullptr, 0);
    nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0,
                                          1 << 30);
  }

  ~etcd_connection() override {
    nghttp2_session_del(session_);
  }

  void submit(operation kind, int key) override {
    require(kind != operation::sync_read, "etcd has no sync");
    std::string message;
    append_field(message, 1, name_of_key(key));
    if (!is_read(kind))
      append_field(message, 2, the_value());
    std::array headers{header(":method", "POST"),
                       header(":scheme", "http"),
                       header(":path", is_read(kind) ? "/etcdserverpb.KV/Range"
                                                     : "/etcdserverpb.KV/Put"),
                       header(":authority", "127.0.0.1"),
                       header("content-type", "application/grpc"),
                       header("te", "trailers")};
    nghttp2_data_provider body{{}, on_body_wanted};
    auto id = nghttp2_submit_request(session_, nullptr, headers.data(),
                                     headers.size(), &body, nullptr);
    require(id > 0, "nghttp2 has refused a request");
    auto& added = calls_[id];
    added.kind = kind;
    added.began = begin_request();
    // Not compressed.
    added.request += '\0';
    append_big_endian(added.request, message.size());
    added.request += message;
  }

private:
  struct call {
    operation kind{};
    clock::time_point began;
    std::string request;
    std::string response;
    bool is_ok = false;
  };

  void encode() override {
    const uint8_t* data = nullptr;
    ssize_t count = 0;
    while ((count = nghttp2_session_mem_send(session_, &data)) > 0)
      output_ += text(data, static_cast<size_t>(count));
    is_broken_ = count < 0;
  }

  void decode(std::string_view bytes) override {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    if (nghttp2_session_mem_recv(session_, data, bytes.size()) < 0)
      is_broken_ = true;
  }

  static etcd_connection& self(void* user) {
    return *static_cast<etcd_connection*>(user);
  }

  static ssize_t on_body_wanted(nghttp2_session*, int32_t id, uint8_t* buffer,
                                size_t room, uint32_t* flags,
                                nghttp2_data_source*, void* user) {
    auto& request = self(user).calls_.at(id).request;
    auto count = request.copy(reinterpret_cast<char*>(buffer), room);
    if (request.erase(0, count).empty())
      *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(count);
  }

  static int on_frame(nghttp2_session*, const nghttp2_frame* frame,
                      void* user) {
    if (frame->hd.type == NGHTTP2_SETTINGS)
      self(user).is_ready_ = true;
    if (frame->hd.type == NGHTTP2_GOAWAY)
      self(user).is_broken_ = true;
    return 0;
  }

  static int on_header(nghttp2_session*, const nghttp2_frame* frame,
                       const uint8_t* name, size_t name_size,
                       const uint8_t* content, size_t content_size, uint8_t,
                       void* user) {
    if (text(name, name_size) == "grpc-status")
      self(user).calls_.at(frame->hd.stream_id).is_ok
        = text(content, content_size) == "0";
    return 0;
  }

  static int on_data(nghttp2_session*, uint8_t, int32_t id, const uint8_t* data,
                     size_t size, void* user) {
    self(user).calls_.at(id).response += text(data, size);
    return 0;
  }

  static int on_close(nghttp2_session*, int32_t id, uint32_t, void* user) {
    auto ended = self(user).calls_.extract(id);
    const auto& of = ended.mapped();
    self(user).end_request(of.kind, of.began, of.is_ok, of.response);
    return 0;
  }

  nghttp2_session* session_ = nullptr;
  std::unordered_map<int32_t, call> calls_;
};

} // namespace

std::unique_ptr<connection> dial_etcd(uint16_t port) {
  return std::make_unique<etcd_connection>(port);
}

} // namespace althing::probe
