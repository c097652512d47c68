// Serves on loopback, to whoever knows its address.
//
// Other users of the machine can connect, so the path must start with a random token. Other web pages can
// make a browser connect under their own name, so the Host must be loopback; its port is free, as a tunnel
// needs.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/request.h"

namespace luge::server {

class HttpServer {
public:
    using Handler = std::function<Reply(const Request&)>;

    // Port 0 is any free one. Throws an Error if it cannot listen. The handler runs on several threads.
    HttpServer(uint16_t port, Handler handler);
    ~HttpServer();

    uint16_t port() const;
    std::string address() const;

private:
    class Listener;
    std::unique_ptr<Listener> listener_;
};

}  // namespace luge::server
