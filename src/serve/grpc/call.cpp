#include "serve/grpc/call.hpp"

#include "serve/compression.hpp"

namespace inferry::serve::grpc {
namespace {

constexpr size_t kPrefixSize = 5;
/// A stream with this many unsent answers is read no further, which holds its client back.
constexpr size_t kMostUnderWay = 16;

Refusal stopping() { return {Status::unavailable, "the server is stopping"}; }

std::string_view take(std::string_view& bytes, size_t most) {
  const std::string_view taken = bytes.substr(0, most);
  bytes.remove_prefix(taken.size());
  return taken;
}

}  // namespace

Call::Call(Service& service, Deliver deliver)
    : service_(service),
      deliver_(std::move(deliver)),
      backlog_charge_(service.budget()),
      input_pace_(service.options().limits.timeout),
      output_pace_(input_pace_) {}

void Call::add_header(std::string_view name, std::string_view value) {
  value = value.substr(0, 1024);
  if (name == ":path") path_ = value;
  if (name == "authorization" || name == "x-api-key") credential_ = value;
  if (name == "grpc-encoding") encoding_ = value;
}

void Call::begin(bool is_surplus) {
  const auto refusal = refusal_of([&] {
    service_.check_room(is_surplus);
    method_ = &find_method(path_);
    service_.check_access(method_->operation, credential_);
    if (!parse_coding(encoding_))
      refuse(Status::unimplemented, "grpc-encoding must be gzip or deflate");
  });
  if (refusal) close(*refusal);
}

void Call::close(const Refusal& refusal) {
  is_closed_ = true;
  message_ = nullptr;
  refusal_ = refusal;
  service_.note("grpc", path_, Clock::now(), refusal);
}

bool Call::has_room() const {
  return !is_closed_ && (slots_.size() < kMostUnderWay || !prefix_.empty());
}

void Call::receive(std::string_view bytes) {
  input_pace_.advance(bytes.size());
  if (backlog_.empty()) read(bytes);
  if (is_closed_ || bytes.empty()) return;
  const auto refusal = refusal_of([&] {
    backlog_charge_.resize(std::ssize(backlog_) + std::ssize(bytes));
    backlog_ += bytes;
  });
  if (refusal) close(*refusal);
}

size_t Call::advance() {
  if (!backlog_.empty() && has_room()) {
    std::string_view rest = backlog_;
    read(rest);
    backlog_ = std::string(rest);
    backlog_charge_.force(std::ssize(backlog_));
  }
  if (!is_closed_ && backlog_.empty()) {
    const bool is_between_messages = method_->is_stream && prefix_.empty();
    if (has_all_input_ && is_between_messages) {
      is_closed_ = true;
    } else if (has_all_input_) {
      close({Status::bad_request, "the request is cut off"});
    } else if (is_draining_ && is_between_messages) {
      close(stopping());
    }
  }
  return std::exchange(consumed_, 0);
}

void Call::read(std::string_view& bytes) {
  const size_t before = bytes.size();
  const auto refusal = refusal_of([&] {
    while (!bytes.empty() && has_room()) {
      if (!message_) {
        // Under a steady flow, `advance` may never come between two messages.
        if (prefix_.empty() && is_draining_ && method_->is_stream) throw stopping();
        if (prefix_.empty()) input_pace_.restart();
        prefix_ += take(bytes, kPrefixSize - prefix_.size());
        if (prefix_.size() < kPrefixSize) return;
        for (const char byte : prefix_.substr(1))
          missing_ = missing_ << 8 | static_cast<uint8_t>(byte);
        message_ = service_.new_body(method_->operation, missing_);
      }
      const std::string_view part = take(bytes, missing_);
      message_->append(part);
      missing_ -= part.size();
      if (missing_ == 0) begin_message();
    }
  });
  if (refusal) close(*refusal);
  consumed_ += before - bytes.size();
}

void Call::begin_message() {
  const bool is_compressed = std::exchange(prefix_, {})[0] != 0;
  const size_t number = first_number_ + slots_.size();
  slots_.push_back({.start = Clock::now(), .charge = Charge(service_.budget())});
  is_closed_ = !method_->is_stream;
  answer(service_, *method_, std::exchange(message_, nullptr), is_compressed, stop_.get_token(),
         [deliver = deliver_, number](Answer given) { deliver(number, std::move(given)); });
}

void Call::settle(size_t number, Answer answer) {
  Slot& slot = slots_.at(number - first_number_);
  service_.note("grpc", path_, slot.start, answer.refusal);
  if (answer.message.empty()) {
    refusal_ = std::move(answer.refusal);
    slots_.clear();
    return;
  }
  if (number == first_number_) output_pace_.restart();
  slot.charge.force(std::ssize(answer.message));
  slot.message = std::move(answer.message);
}

size_t Call::take_output(std::span<uint8_t> into) {
  size_t size = 0;
  while (has_output() && size < into.size()) {
    Slot& slot = slots_.front();
    const size_t count =
        slot.message.copy(reinterpret_cast<char*>(&into[size]), into.size() - size, slot.sent);
    size += count;
    slot.sent += count;
    if (slot.sent < slot.message.size()) break;
    slots_.pop_front();
    ++first_number_;
    output_pace_.restart();
  }
  output_pace_.advance(size);
  return size;
}

bool Call::is_late(Clock::time_point now) const {
  const bool is_owed_input =
      !is_closed_ && (method_ == nullptr || !method_->is_stream || !prefix_.empty());
  return (is_owed_input && input_pace_.is_late(now)) || (has_output() && output_pace_.is_late(now));
}

void Call::drain() { is_draining_ = true; }

}  // namespace inferry::serve::grpc
