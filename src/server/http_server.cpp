#include "server/http_server.h"

#include <fmt/format.h>
#include <httplib.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/random.h>

#include <array>
#include <chrono>
#include <thread>

#include "support/error.h"
#include "support/file.h"

namespace luge::server {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* kLoopback = "127.0.0.1";
constexpr size_t kThreads = 32;
constexpr size_t kMostRequestBytes = 64 << 10;  // a browser sends the cookies of all that runs on localhost
constexpr auto kTimeToAsk = 2s;
constexpr auto kTimeToListen = 30s;

// The library's own stream would take headers without end, and wait anew for each byte.
class BoundedStream final : public httplib::Stream {
public:
    BoundedStream(const File& socket, const File& stop)
        : socket_(socket.descriptor()), stop_(stop.descriptor()) {}

    // Returns false if no request comes in time.
    bool await_request() {
        deadline_ = Clock::now() + kTimeToAsk;
        allowance_ = kMostRequestBytes;
        const bool has_come = is_readable();
        deadline_ = Clock::now() + kTimeToAsk;
        return has_come;
    }

    bool is_readable() const override { return !unread_.empty() || await(POLLIN, deadline_); }
    bool is_writable() const override { return await(POLLOUT, Clock::now() + kTimeToListen); }
    ssize_t read(char* into, size_t size) override {
        if (allowance_ == 0 || !is_readable()) return -1;
        if (unread_.empty()) {
            const ssize_t received = recv(socket_, buffer_.data(), buffer_.size(), MSG_DONTWAIT);
            if (received <= 0) return received;
            unread_ = {buffer_.data(), static_cast<size_t>(received)};
        }
        size = unread_.copy(into, std::min(size, allowance_));
        unread_.remove_prefix(size);
        allowance_ -= size;
        return static_cast<ssize_t>(size);
    }
    ssize_t write(const char* bytes, size_t size) override {
        return is_writable() ? send(socket_, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT) : -1;
    }
    void get_remote_ip_and_port(std::string&, int&) const override {}
    void get_local_ip_and_port(std::string&, int&) const override {}
    socket_t socket() const override { return socket_; }

private:
    bool await(short event, Clock::time_point deadline) const {
        std::array<pollfd, 2> waited{{{socket_, event}, {stop_, POLLIN}}};
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
        return left > 0ms && poll(waited.data(), waited.size(), static_cast<int>(left.count())) > 0 &&
               waited[1].revents == 0;
    }

    const int socket_;
    const int stop_;
    Clock::time_point deadline_;
    size_t allowance_ = 0;
    std::array<char, 4096> buffer_{};
    std::string_view unread_;
};

std::string make_token() {
    std::array<uint8_t, 16> random{};
    if (getentropy(random.data(), random.size()) != 0) throw Error("cannot make a token: {}", errno_text());
    return fmt::format("{:02x}", fmt::join(random, ""));
}

// Compares in constant time, so that timing does not reveal the token.
bool starts_with_secret(std::string_view text, std::string_view secret) {
    unsigned difference = text.size() < secret.size();
    for (size_t at = 0; at < std::min(text.size(), secret.size()); at++) difference |= text[at] ^ secret[at];
    return difference == 0;
}

bool is_loopback(std::string_view host) {
    if (const size_t colon = host.find_last_not_of("0123456789"); colon != host.npos && host[colon] == ':')
        host = host.substr(0, colon);
    return host == kLoopback || host == "localhost" || host == "[::1]";
}

Reply plain_reply(Status status, std::string text) {
    return {status, "text/plain; charset=utf-8", std::move(text)};
}

}  // namespace

class HttpServer::Listener final : public httplib::Server {
public:
    Listener(uint16_t wanted_port, HttpServer::Handler handler) : handler_(std::move(handler)) {
        new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
        // The library's default socket options would let a second server share the port.
        set_socket_options([](socket_t socket) {
            const int yes = 1;
            setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
        });
        set_tcp_nodelay(true);
        set_default_headers(
            {{"Content-Security-Policy",
              "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
              "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
             {"Cross-Origin-Resource-Policy", "same-origin"},
             {"Referrer-Policy", "no-referrer"},
             {"X-Content-Type-Options", "nosniff"},
             {"Cache-Control", "no-store"}});
        set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
            const Reply reply = answer(request);
            response.status = static_cast<int>(reply.status);
            if (reply.status == Status::kMoved) response.set_header("Location", root + "/");
            response.set_content(reply.body, std::string(reply.type));
            return HandlerResponse::Handled;
        });
        const int bound = wanted_port == 0                       ? bind_to_any_port(kLoopback)
                          : bind_to_port(kLoopback, wanted_port) ? wanted_port
                                                                 : -1;
        if (bound < 0)
            throw Error("cannot listen on port {}: {}; choose another with --port", wanted_port,
                        errno_text());
        port = bound;
        // The library's queue of five overflows when a page asks for all its parts at once.
        ::listen(svr_sock_, SOMAXCONN);
        thread_ = std::thread([this] { listen_after_bind(); });
        while (!is_running()) std::this_thread::yield();
    }

    ~Listener() override {
        eventfd_write(stop_.descriptor(), 1);
        stop();
        thread_.join();
    }

    const std::string root = "/" + make_token();
    uint16_t port = 0;

private:
    bool process_and_close_socket(socket_t descriptor) override {
        const File socket(descriptor);
        BoundedStream stream(socket, stop_);
        for (bool is_closed = false, is_welcome = true; is_welcome && !is_closed && stream.await_request();) {
            is_welcome = false;
            const bool is_sound = process_request(stream, false, is_closed, [&](httplib::Request& request) {
                // The library's compression takes far longer than any answer.
                request.headers.erase("Accept-Encoding");
                request.ranges.clear();
                is_welcome = !refusal_of(request);
            });
            is_welcome &= is_sound;
        }
        return true;
    }

    std::optional<Reply> refusal_of(const httplib::Request& request) const {
        if (request.get_header_value_count("Host") != 1 || !is_loopback(request.get_header_value("Host")))
            return plain_reply(Status::kForbidden, "Luge answers only as 127.0.0.1 or localhost.\n");
        if (!starts_with_secret(request.path, root))
            return plain_reply(Status::kForbidden, "Use the whole address that `luge view` printed.\n");
        if (request.method != "GET" && request.method != "HEAD" && request.method != "POST")
            return plain_reply(Status::kWrongMethod, "Only GET and POST are answered.\n");
        const std::string length = request.get_header_value("Content-Length");
        if (request.has_header("Transfer-Encoding") || (!length.empty() && length != "0"))
            return plain_reply(Status::kTooLarge, "No request takes a body.\n");
        return std::nullopt;
    }

    Reply answer(const httplib::Request& request) const {
        if (std::optional<Reply> refusal = refusal_of(request)) return *refusal;
        if (!request.path.starts_with(root + "/")) return plain_reply(Status::kMoved, "");
        return handler_({request.method == "POST",
                         request.path.substr(root.size() + 1),
                         {request.params.begin(), request.params.end()}});
    }

    const HttpServer::Handler handler_;
    const File stop_{eventfd(0, EFD_CLOEXEC)};
    std::thread thread_;
};

HttpServer::HttpServer(uint16_t port, Handler handler)
    : listener_(std::make_unique<Listener>(port, std::move(handler))) {}

HttpServer::~HttpServer() = default;

uint16_t HttpServer::port() const { return listener_->port; }

std::string HttpServer::address() const {
    return fmt::format("http://{}:{}{}/", kLoopback, port(), listener_->root);
}

}  // namespace luge::server
