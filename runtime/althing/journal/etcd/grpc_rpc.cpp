// The only file that knows gRPC.

#include "althing/detail/check.hpp"
#include "althing/journal/etcd/rpc.hpp"
#include "althing/limits.hpp"
#include "althing/tls/credentials.hpp"

#include <map>
#include <mutex>
#include <thread>

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

namespace althing::detail::etcd {

namespace {

/// Above the most that one range asks for.
constexpr int max_response_bytes = 64 * limits::mib;

grpc::SslCredentialsOptions read_pem_files(const tls_options& files) {
  auto read = [](const std::string& path) {
    auto pem = path.empty() ? std::string{} : tls::read_pem_file(path);
    // For an empty CA, gRPC would trust the system's.
    if (pem.empty() && !path.empty())
      throw fatal_error{"cannot use " + path + ": it is empty"};
    return pem;
  };
  return {read(files.ca), read(files.key), read(files.cert)};
}

grpc::ByteBuffer buffer_of(payload bytes) {
  auto* held = new payload{std::move(bytes)};
  grpc::Slice slice{const_cast<char*>((*held)->data()), (*held)->size(),
                    [](void* x) { delete static_cast<payload*>(x); }, held};
  return {&slice, 1};
}

std::string bytes_of(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  std::string bytes;
  bytes.reserve(buffer.Length());
  if (buffer.Dump(&slices).ok())
    for (const auto& slice : slices)
      bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  return bytes;
}

class grpc_rpc : public rpc {
public:
  explicit grpc_rpc(const etcd_options& options)
    : files_(options.tls), pem_(read_pem_files(files_)),
      thread_([this] { serve(); }) {
  }

  ~grpc_rpc() override {
    {
      std::lock_guard lock{mutex_};
      is_closing_ = true;
      cancel_all();
      if (calls_.empty())
        queue_.Shutdown();
    }
    thread_.join();
  }

  void listen(listener tell) override {
    tell_ = std::move(tell);
  }

  void connect(const std::string& address) override {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(max_response_bytes);
    // Or the new channel would share the connection that has just failed.
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    stub_.emplace(
      grpc::CreateCustomChannel("dns:///" + address, credentials(), arguments));
    std::lock_guard lock{mutex_};
    cancel_all();
  }

  void start(call_id id, std::string_view method, payload request,
             const std::string& token) override {
    std::lock_guard lock{mutex_};
    auto& own = calls_[id];
    own.id = id;
    own.request = buffer_of(std::move(request));
    // A member without a leader then refuses, and ends its watches.
    own.context.AddMetadata("hasleader", "true");
    if (!token.empty())
      own.context.AddMetadata("token", token);
    std::string path{method};
    if (method == method::watch) {
      own.stream = stub_->PrepareCall(&own.context, path, &queue_);
      own.awaits = step::start;
      own.stream->StartCall(&own);
    } else {
      own.unary
        = stub_->PrepareUnaryCall(&own.context, path, own.request, &queue_);
      own.unary->StartCall();
      own.unary->Finish(&own.response, &own.status, &own);
    }
  }

  void read(call_id watch) override {
    std::lock_guard lock{mutex_};
    if (auto found = calls_.find(watch); found != calls_.end())
      resume(found->second);
  }

  void cancel(call_id id) override {
    std::lock_guard lock{mutex_};
    if (auto found = calls_.find(id); found != calls_.end())
      abort(found->second);
  }

private:
  enum class step {
    start,
    write,
    read,
    /// Nothing is under way until the owner asks for more.
    owner,
    end,
  };

  struct call {
    call_id id;
    step awaits = step::end;
    bool is_cancelled = false;
    grpc::ClientContext context;
    grpc::ByteBuffer request;
    grpc::ByteBuffer response;
    grpc::Status status;
    std::unique_ptr<grpc::GenericClientAsyncResponseReader> unary;
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
  };

  std::shared_ptr<grpc::ChannelCredentials> credentials() {
    if (!files_)
      return grpc::InsecureChannelCredentials();
    try {
      pem_ = read_pem_files(files_);
    } catch (const fatal_error&) {
      // They are being replaced, and the old ones may still do.
    }
    return grpc::SslCredentials(pem_);
  }

  static void resume(call& own) {
    if (own.awaits == step::owner) {
      own.awaits = step::read;
      own.stream->Read(&own.response, &own);
    }
  }

  static void abort(call& own) {
    own.is_cancelled = true;
    own.context.TryCancel();
    resume(own);
  }

  void cancel_all() {
    for (auto& [id, own] : calls_)
      abort(own);
  }

  void serve() {
    void* tag = nullptr;
    for (auto is_ok = false; queue_.Next(&tag, &is_ok);)
      if (auto event = advance(*static_cast<call*>(tag), is_ok))
        tell_(std::move(*event));
  }

  std::optional<rpc_event> advance(call& own, bool is_ok) {
    std::lock_guard lock{mutex_};
    if (own.awaits == step::end)
      return finish(own);
    if (!is_ok || own.is_cancelled) {
      own.awaits = step::end;
      own.stream->Finish(&own.status, &own);
    } else if (own.awaits == step::start) {
      own.awaits = step::write;
      own.stream->Write(own.request, &own);
    } else if (std::exchange(own.awaits, step::owner) == step::write) {
      resume(own);
    } else {
      return rpc_event{own.id, false, bytes_of(own.response)};
    }
    return std::nullopt;
  }

  std::optional<rpc_event> finish(call& own) {
    std::optional<rpc_event> event;
    if (!own.is_cancelled && own.unary && own.status.ok())
      event = {own.id, false, bytes_of(own.response)};
    else if (!own.is_cancelled)
      event = {own.id, true,
               own.status.ok() ? "the watch has ended"
                               : own.status.error_message()};
    calls_.erase(call_id{own.id});
    if (is_closing_ && calls_.empty())
      queue_.Shutdown();
    return event;
  }

  tls_options files_;
  grpc::SslCredentialsOptions pem_;
  listener tell_;
  grpc::CompletionQueue queue_;
  std::optional<grpc::GenericStub> stub_;
  std::mutex mutex_;
  /// Each stays until gRPC has ended it.
  std::map<call_id, call> calls_;
  bool is_closing_ = false;
  std::thread thread_;
};

} // namespace

} // namespace althing::detail::etcd

void althing_etcd_component(
  const althing::etcd_options& options,
  std::unique_ptr<althing::detail::etcd::rpc>& result) {
  result = std::make_unique<althing::detail::etcd::grpc_rpc>(options);
}
