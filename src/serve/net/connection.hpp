#pragma once

// Only network.cpp includes this, since Asio is slow to compile.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <optional>

#include "serve/net/network.hpp"

namespace inferry::serve {

namespace asio = boost::asio;
using Executes = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executes>;
using Failure = boost::system::error_code;

/// Carries one dialogue over a socket, on one thread.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, asio::ssl::context* tls, Clock::duration timeout)
      : socket_(std::move(socket)), pace_(timeout) {
    Failure ignored;
    std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
    if (tls != nullptr) secure_.emplace(socket_, *tls);
  }

  void start(const Network::Opener& open, bool is_surplus, std::function<void()> on_close) {
    on_close_ = std::move(on_close);
    if (is_surplus) last_moment_ = Clock::now() + kLongestLinger;
    const auto post = [weak = weak_from_this(),
                       thread = socket_.get_executor()](std::function<void()> task) {
      asio::post(thread, [weak, task = std::move(task)] {
        if (const auto self = weak.lock(); self && self->dialogue_) self->step(task);
      });
    };
    step([&] {
      dialogue_ = open({.post = post, .is_surplus = is_surplus});
      if (!secure_) return;
      is_reading_ = is_writing_ = true;
      secure_->async_handshake(asio::ssl::stream_base::server,
                               Handler{shared_from_this(), &Connection::on_handshake});
    });
  }

  void tick(Clock::time_point now) {
    const bool has_lingered = !dialogue_ && now > last_input_ + kQuietLinger;
    if ((is_writing_ && pace_.is_late(now)) || has_lingered || now > last_moment_) {
      close();
    } else if (dialogue_) {
      step([&] { dialogue_->tick(now); });
    }
  }

  void drain() {
    if (dialogue_) step([&] { dialogue_->drain(); });
  }

  void close() {
    if (!socket_.is_open()) return;
    Failure ignored;
    std::ignore = socket_.close(ignored);
    dialogue_ = nullptr;
    std::exchange(on_close_, nullptr)();
  }

 private:
  static constexpr auto kQuietLinger = std::chrono::milliseconds(250);
  static constexpr auto kLongestLinger = std::chrono::seconds(5);

  /// One type for every operation, so that Asio's templates are compiled once.
  struct Handler {
    std::shared_ptr<Connection> self;
    void (Connection::*then)(size_t);

    void operator()(const Failure& failure, size_t bytes = 0) const {
      if (failure) self->close();
      if (self->socket_.is_open()) self->step([&] { (*self.*then)(bytes); });
    }
  };

  template <class Event>
  void step(const Event& event) {
    try {
      event();
      pump();
    } catch (const std::exception&) {
      close();
    }
  }

  void pump() {
    if (dialogue_ && !is_writing_) {
      output_ = dialogue_->take_output();
      sent_ = 0;
      if (!output_.empty()) {
        pace_.restart();
        write();
      } else {
        output_.shrink_to_fit();
        if (dialogue_->is_over()) linger();
      }
    }
    // A read is kept open while there is work, to learn at once of a client that has gone.
    if (is_reading_ || (dialogue_ && !dialogue_->wants_input())) return;
    is_reading_ = true;
    Handler then{shared_from_this(), &Connection::on_read};
    secure_ ? secure_->async_read_some(asio::buffer(*input_), std::move(then))
            : socket_.async_read_some(asio::buffer(*input_), std::move(then));
  }

  void write() {
    is_writing_ = true;
    const asio::const_buffer rest(output_.data() + sent_, output_.size() - sent_);
    Handler then{shared_from_this(), &Connection::on_write};
    secure_ ? secure_->async_write_some(rest, std::move(then))
            : socket_.async_write_some(rest, std::move(then));
  }

  /// Closing on a client that is still sending would reset it before it has read why.
  void linger() {
    dialogue_ = nullptr;
    last_input_ = Clock::now();
    last_moment_ = std::min(last_moment_, last_input_ + kLongestLinger);
    Failure ignored;
    std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
  }

  void on_handshake(size_t /*bytes*/) { is_reading_ = is_writing_ = false; }

  void on_read(size_t bytes) {
    is_reading_ = false;
    if (dialogue_) {
      dialogue_->receive({input_->data(), bytes});
    } else {
      last_input_ = Clock::now();
    }
  }

  void on_write(size_t bytes) {
    is_writing_ = false;
    sent_ += bytes;
    if (sent_ == output_.size()) return;
    pace_.advance(bytes);
    write();
  }

  using Block = std::array<char, 1 << 16>;

  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> secure_;
  std::unique_ptr<Dialogue> dialogue_;  // Null once it is over.
  std::function<void()> on_close_;
  std::unique_ptr<Block> input_ = std::make_unique_for_overwrite<Block>();
  std::string output_;
  size_t sent_ = 0;
  bool is_reading_ = false;
  bool is_writing_ = false;
  Pace pace_;  // Of the handshake, and then of each output.
  Clock::time_point last_input_;
  Clock::time_point last_moment_ = Clock::time_point::max();
};

}  // namespace inferry::serve
