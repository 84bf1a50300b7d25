// gRPC's mapping to HTTP/2, on nghttp2.

#include "serve/grpc/dialogue.hpp"

#include <nghttp2/nghttp2.h>

#include "serve/grpc/call.hpp"

namespace inferry::serve::grpc {
namespace {

/// Clients hold further calls back by themselves, so one connection cannot fill a default queue.
constexpr uint32_t kMostCalls = 100;
constexpr int32_t kCallWindow = 1 << 20;
constexpr int32_t kConnectionWindow = 16 << 20;
constexpr size_t kLargestOutput = size_t{256} << 10;

std::string_view code_of(Status status) {
  switch (status) {
    case Status::ok: return "0";
    case Status::cancelled: return "1";
    case Status::bad_request: return "3";
    case Status::not_found: return "5";
    case Status::forbidden: return "7";
    case Status::too_large: return "8";
    case Status::unimplemented: return "12";
    case Status::unavailable: return "14";
    case Status::unauthenticated: return "16";
    default: return "13";
  }
}

std::string percent_encoded(std::string_view text) {
  // Clients refuse more than 8 KiB of headers.
  constexpr size_t kLongest = 2000;
  std::string encoded;
  for (const char letter : as_utf8(text.substr(0, kLongest))) {
    const bool is_plain = letter >= ' ' && letter <= '~' && letter != '%';
    encoded +=
        is_plain ? std::string(1, letter) : formatted("%{:02X}", static_cast<uint8_t>(letter));
  }
  // A field may not end with a space.
  return encoded.erase(encoded.find_last_not_of(' ') + 1);
}

std::string_view text_of(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

/// The fields that open a reply, those that close it, or both.
class Fields {
 public:
  Fields(bool opens, const Call* finished) {
    if (opens) {
      add(":status", "200");
      add("content-type", "application/grpc");
      add("grpc-accept-encoding", "identity,deflate,gzip");
    }
    if (finished == nullptr) return;
    const auto& refusal = finished->refusal();
    add("grpc-status", code_of(refusal ? refusal->status : Status::ok));
    if (refusal) add("grpc-message", message_ = percent_encoded(refusal->what()));
  }

  std::array<nghttp2_nv, 5> list{};
  size_t size = 0;

 private:
  void add(std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
    };
    list.at(size++) = {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
  }

  std::string message_;
};

class Grpc final : public Dialogue {
 public:
  Grpc(Service& service, Link link)
      : service_(service), link_(std::move(link)), pace_(service.options().limits.timeout) {
    static const Setup setup;
    nghttp2_session* session = nullptr;
    if (nghttp2_session_server_new2(&session, setup.callbacks, this, setup.options) != 0)
      throw std::bad_alloc();
    session_.reset(session);
    const std::array<nghttp2_settings_entry, 2> settings = {
        {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMostCalls},
         {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kCallWindow}}};
    nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, kConnectionWindow);
  }

  void receive(std::string_view bytes) override {
    is_broken_ |=
        nghttp2_session_mem_recv2(session_.get(), reinterpret_cast<const uint8_t*>(bytes.data()),
                                  bytes.size()) < 0;
    unanswered_bytes_ += bytes.size();
  }

  std::string take_output() override {
    std::string output;
    unanswered_bytes_ = 0;
    while (!is_broken_ && output.size() < kLargestOutput) {
      for (const int32_t id : std::exchange(changed_, {})) update(id);
      const uint8_t* bytes = nullptr;
      const nghttp2_ssize size = nghttp2_session_mem_send2(session_.get(), &bytes);
      is_broken_ = size < 0;
      if (size > 0) output += text_of(bytes, size);
      if (size <= 0 && changed_.empty()) break;
    }
    return output;
  }

  // A client that sends without reading would otherwise pile up the frames that answer its own.
  bool wants_input() const override { return unanswered_bytes_ < kLargestOutput; }

  bool is_over() const override {
    return is_broken_ || (nghttp2_session_want_read(session_.get()) == 0 &&
                          nghttp2_session_want_write(session_.get()) == 0);
  }

  void tick(Clock::time_point now) override {
    for (auto& [id, stream] : streams_) {
      if (!stream.call.is_late(now)) continue;
      // No frame can be read until a block of headers has ended.
      is_broken_ |= !stream.has_begun;
      if (!std::exchange(stream.is_reset, true))
        nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, id, NGHTTP2_CANCEL);
    }
    if (streams_.empty() && (has_served_ ? pace_.is_long_idle(now) : pace_.is_late(now))) drain();
  }

  void drain() override {
    if (std::exchange(is_draining_, true)) return;
    nghttp2_submit_goaway(session_.get(), NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(session_.get()), NGHTTP2_NO_ERROR,
                          nullptr, 0);
    for (auto& [id, stream] : streams_) {
      stream.call.drain();
      changed_.push_back(id);
    }
  }

 private:
  struct Stream {
    Stream(Service& service, Call::Deliver deliver) : call(service, std::move(deliver)) {}

    Call call;
    bool has_begun = false;
    bool has_reply = false;
    bool is_reset = false;
  };

  /// Lets a member function be one of nghttp2's callbacks, through which nothing may be thrown.
  template <auto kMember>
  static constexpr auto kCallback = []<class... Args>(void (Grpc::*)(Args...)) {
    return +[](nghttp2_session* /*session*/, Args... args, void* self) noexcept -> int {
      try {
        (static_cast<Grpc*>(self)->*kMember)(args...);
        return 0;
      } catch (const std::exception&) {
        return NGHTTP2_ERR_CALLBACK_FAILURE;
      }
    };
  }(kMember);

  /// Made once and never freed.
  struct Setup {
    Setup() {
      if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
        throw std::bad_alloc();
      nghttp2_option_set_no_auto_window_update(options, 1);
      nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks,
                                                              kCallback<&Grpc::on_begin>);
      nghttp2_session_callbacks_set_on_header_callback(callbacks, kCallback<&Grpc::on_header>);
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks,
                                                                kCallback<&Grpc::on_data>);
      nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, kCallback<&Grpc::on_frame>);
      nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, kCallback<&Grpc::on_sent>);
      nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, kCallback<&Grpc::on_close>);
    }

    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* options = nullptr;
  };

  Stream* find(int32_t id) {
    const auto found = streams_.find(id);
    return found == streams_.end() ? nullptr : &found->second;
  }

  void on_begin(const nghttp2_frame* frame) {
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return;
    const int32_t id = frame->hd.stream_id;
    streams_.try_emplace(id, service_, [this, id, post = link_.post](size_t number, Answer answer) {
      post([this, id, number, answer = std::move(answer)]() mutable {
        if (Stream* stream = find(id)) stream->call.settle(number, std::move(answer));
        changed_.push_back(id);
      });
    });
  }

  void on_header(const nghttp2_frame* frame, const uint8_t* name, size_t name_size,
                 const uint8_t* value, size_t value_size, uint8_t /*flags*/) {
    if (Stream* stream = find(frame->hd.stream_id))
      stream->call.add_header(text_of(name, name_size), text_of(value, value_size));
  }

  void on_data(uint8_t /*flags*/, int32_t id, const uint8_t* bytes, size_t size) {
    nghttp2_session_consume_connection(session_.get(), size);
    if (Stream* stream = find(id)) stream->call.receive(text_of(bytes, size));
  }

  void on_frame(const nghttp2_frame* frame) {
    Stream* stream = find(frame->hd.stream_id);
    if (stream == nullptr || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
      return;
    if (!std::exchange(stream->has_begun, true)) stream->call.begin(link_.is_surplus);
    if ((frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) stream->call.end_input();
    changed_.push_back(frame->hd.stream_id);
  }

  /// After the status, tells a client that is still sending to stop.
  void on_sent(const nghttp2_frame* frame) {
    const int32_t id = frame->hd.stream_id;
    if (frame->hd.type == NGHTTP2_HEADERS && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0 &&
        nghttp2_session_get_stream_remote_close(session_.get(), id) == 0) {
      nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
    }
  }

  void on_close(int32_t id, uint32_t /*error*/) {
    streams_.erase(id);
    has_served_ = true;
    pace_.restart();
  }

  void update(int32_t id) {
    Stream* stream = find(id);
    if (stream == nullptr || !stream->has_begun) return;
    Call& call = stream->call;
    nghttp2_session_consume_stream(session_.get(), id, call.advance());
    if (!call.has_output() && !call.is_finished()) return;
    if (std::exchange(stream->has_reply, true)) {
      nghttp2_session_resume_data(session_.get(), id);
      return;
    }
    // Clients retry only a call whose status comes with its first headers.
    const Fields fields(true, call.is_finished() ? &call : nullptr);
    const nghttp2_data_provider2 provider{.source = {.ptr = &call}, .read_callback = provide};
    nghttp2_submit_response2(session_.get(), id, fields.list.data(), fields.size,
                             call.is_finished() ? nullptr : &provider);
  }

  static nghttp2_ssize provide(nghttp2_session* session, int32_t id, uint8_t* into, size_t room,
                               uint32_t* flags, nghttp2_data_source* source, void* self) noexcept
      try {
    Call& call = *static_cast<Call*>(source->ptr);
    const auto size = static_cast<nghttp2_ssize>(call.take_output({into, room}));
    if (call.is_finished()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const Fields fields(false, &call);
      nghttp2_submit_trailer(session, id, fields.list.data(), fields.size);
      return size;
    }
    if (size == 0) return NGHTTP2_ERR_DEFERRED;
    static_cast<Grpc*>(self)->changed_.push_back(id);
    return size;
  } catch (const std::exception&) {
    return NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  Service& service_;
  Link link_;
  Pace pace_;  // Since the last call ended.
  std::map<int32_t, Stream> streams_;
  std::vector<int32_t> changed_;
  size_t unanswered_bytes_ = 0;
  bool has_served_ = false;
  bool is_draining_ = false;
  bool is_broken_ = false;
  std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)> session_{nullptr,
                                                                            nghttp2_session_del};
};

}  // namespace

std::unique_ptr<Dialogue> open(Service& service, Link link) {
  return std::make_unique<Grpc>(service, std::move(link));
}

}  // namespace inferry::serve::grpc
