#include "serve/http/dialogue.hpp"

#include <boost/beast/http/status.hpp>

#include "serve/http/exchange.hpp"
#include "serve/http/parser.hpp"

namespace inferry::serve::http {
namespace {

void append_head(const Response& response, bool is_last, std::string& output) {
  const Status status = response.refusal ? response.refusal->status : Status::ok;
  const auto append = [&](const auto&... parts) { ((output += std::string_view(parts)), ...); };
  append("HTTP/1.1 ", std::to_string(static_cast<int>(status)), " ",
         beast::http::obsolete_reason(static_cast<beast::http::status>(status)),
         "\r\nContent-Type: ", response.content_type,
         "\r\nContent-Length: ", std::to_string(response.body.size()),
         "\r\nX-Content-Type-Options: nosniff\r\nConnection: ",
         is_last ? "close\r\n" : "keep-alive\r\n");
  if (status == Status::unauthenticated) output += "WWW-Authenticate: Bearer\r\n";
  if (status == Status::unavailable) output += "Retry-After: 1\r\n";
  if (status == Status::wrong_method)
    append("Allow: ",
           std::string_view(response.refusal->what()).ends_with("POST") ? "POST" : "GET, HEAD",
           "\r\n");
  output += response.fields;
  output += "\r\n";
}

/// HTTP/1.1, one request at a time.
class Http final : public Dialogue {
 public:
  Http(Service& service, Link link)
      : service_(service),
        link_(std::move(link)),
        charge_(service.budget()),
        pace_(service.options().limits.timeout) {}
  ~Http() override { stop_.request_stop(); }

  void receive(std::string_view bytes) override {
    if (phase_ == Phase::reading && exchange_) pace_.advance(bytes.size());
    if (unread_.empty()) {
      read(bytes);
      unread_ = bytes;
    } else {
      unread_ += bytes;
      read_unread();
    }
  }

  std::string take_output() override {
    if (phase_ == Phase::sending && output_.empty()) {
      charge_.force(0);
      phase_ = is_last_ ? Phase::over : Phase::reading;
      has_served_ = true;
      pace_.restart();
      read_unread();
    }
    return std::exchange(output_, {});
  }

  bool wants_input() const override { return unread_.size() <= kLongestHead; }
  bool is_over() const override { return phase_ == Phase::over; }

  void tick(Clock::time_point now) override {
    if (phase_ != Phase::reading || !pace_.is_late(now)) return;
    if (parser_) {
      give_up({Status::too_slow, "the request came too slowly (--timeout)"});
    } else if (!has_served_ || pace_.is_long_idle(now)) {
      phase_ = Phase::over;
    }
  }

  void drain() override {
    is_last_ = true;
    if (phase_ == Phase::reading && !parser_) phase_ = Phase::over;
  }

 private:
  enum class Phase { reading, working, sending, over };

  void read_unread() {
    std::string_view rest = unread_;
    read(rest);
    unread_.erase(0, unread_.size() - rest.size());
  }

  /// Takes from `bytes` what belongs to the present request.
  void read(std::string_view& bytes) {
    const auto refusal = refusal_of([&] {
      while (phase_ == Phase::reading && !bytes.empty() && parse(bytes)) {
        if (!exchange_ && parser_->is_header_done()) accept_head();
        if (parser_->is_done()) begin_work();
      }
    });
    if (refusal) give_up(*refusal);
  }

  /// False if it needs more bytes.
  bool parse(std::string_view& bytes) {
    if (!parser_) {
      parser_.emplace();
      pace_.restart();
      start_ = Clock::now();
      subject_ = "-";
      is_head_only_ = false;
    }
    beast::error_code failure;
    bytes.remove_prefix(
        parser_->put(boost::asio::const_buffer(bytes.data(), bytes.size()), failure));
    const bool needs_more = failure == beast::http::error::need_more;
    if (failure == beast::http::error::header_limit || (needs_more && bytes.size() > kLongestHead))
      refuse(Status::head_too_large, "the request's head is over {} bytes", kLongestHead);
    if (failure && !needs_more) reject("this is not valid HTTP/1.1: {}", failure.message());
    return !failure;
  }

  void accept_head() {
    Head& head = parser_->head;
    subject_ = head.method + ' ' + head.target.substr(0, head.target.find('?'));
    is_head_only_ = head.method == "HEAD";
    is_last_ |= !parser_->keep_alive();
    service_.check_room(link_.is_surplus);
    if (parser_->has_transfer_encoding && !parser_->chunked())
      reject("Transfer-Encoding must be chunked");
    exchange_ = std::make_shared<Exchange>(service_, std::move(head));
    const auto length = parser_->content_length();
    parser_->body =
        service_.new_body(exchange_->operation(), length ? std::optional(*length) : std::nullopt);
    if (parser_->expects_continue && !parser_->is_done()) output_ = "HTTP/1.1 100 Continue\r\n\r\n";
  }

  void begin_work() {
    phase_ = Phase::working;
    SharedBody body = std::move(parser_->body);
    parser_.reset();
    std::exchange(exchange_, nullptr)
        ->answer(std::move(body), stop_.get_token(), [this, post = link_.post](Response response) {
          post([this, response = std::move(response)] { respond(response); });
        });
  }

  /// The connection can go on only if nothing of the request is left to read.
  void give_up(const Refusal& refusal) {
    is_last_ |=
        !parser_ || !parser_->is_done() || parser_->has_transfer_encoding || link_.is_surplus;
    parser_.reset();
    exchange_ = nullptr;
    respond(Response::of(refusal));
  }

  void respond(const Response& response) {
    phase_ = Phase::sending;
    output_.reserve(response.body.size() + 256);
    append_head(response, is_last_, output_);
    if (!is_head_only_) output_ += response.body;
    charge_.force(std::ssize(output_));
    service_.note("http", subject_, start_, response.refusal);
  }

  Service& service_;
  Link link_;
  Charge charge_;
  Pace pace_;
  std::stop_source stop_;
  Phase phase_ = Phase::reading;
  bool has_served_ = false;
  bool is_last_ = false;
  std::string unread_;
  std::string output_;

  std::optional<Parser> parser_;        // From a request's first byte to its last.
  std::shared_ptr<Exchange> exchange_;  // From the end of its head to its last byte.
  std::string subject_;
  Clock::time_point start_;
  bool is_head_only_ = false;
};

}  // namespace

std::unique_ptr<Dialogue> open(Service& service, Link link) {
  return std::make_unique<Http>(service, std::move(link));
}

}  // namespace inferry::serve::http
