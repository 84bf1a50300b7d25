#pragma once

#include <deque>

#include "serve/grpc/methods.hpp"
#include "serve/net/dialogue.hpp"

namespace inferry::serve::grpc {

/// One call's messages: it splits the bytes that come in, and keeps the answers in order.
class Call {
 public:
  /// Any thread may call it, to have `settle` called on the call's own.
  using Deliver = std::function<void(size_t number, Answer)>;

  Call(Service& service, Deliver deliver);
  ~Call() { stop_.request_stop(); }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  void add_header(std::string_view name, std::string_view value);
  void begin(bool is_surplus);
  void receive(std::string_view bytes);
  void end_input() { has_all_input_ = true; }
  /// Starts on the messages that there is room for, and returns how many bytes it is done with.
  size_t advance();
  void settle(size_t number, Answer answer);

  bool has_output() const { return !slots_.empty() && !slots_.front().message.empty(); }
  size_t take_output(std::span<uint8_t> into);
  /// Whether only the status is left to send.
  bool is_finished() const { return is_closed_ && slots_.empty(); }
  const std::optional<Refusal>& refusal() const { return refusal_; }

  /// Whether the client is too slow to send a message, or to take one.
  bool is_late(Clock::time_point now) const;
  void drain();

 private:
  struct Slot {
    Clock::time_point start;
    Charge charge;
    std::string message{};
    size_t sent = 0;
  };

  bool has_room() const;
  void read(std::string_view& bytes);
  void begin_message();
  void close(const Refusal& refusal);

  Service& service_;
  Deliver deliver_;
  std::stop_source stop_;
  std::string path_;
  std::string credential_;
  std::string encoding_;
  const Method* method_ = nullptr;

  std::string prefix_;  // Of the message that is arriving: a flag for compression, and its length.
  size_t missing_ = 0;
  SharedBody message_;
  std::string backlog_;  // What came while there was no room. HTTP/2's window bounds it.
  Charge backlog_charge_;
  size_t consumed_ = 0;
  bool has_all_input_ = false;
  bool is_draining_ = false;
  bool is_closed_ = false;  // It takes no more messages.
  Pace input_pace_;

  std::deque<Slot> slots_;
  size_t first_number_ = 0;
  Pace output_pace_;
  std::optional<Refusal> refusal_;
};

}  // namespace inferry::serve::grpc
