// Stands for http_server.cpp and page.S in a build without cpp-httplib or esbuild.
#include "server/http_server.h"
#include "support/features.h"

extern "C" const char luge_page_html[] = "";
extern "C" const char luge_page_script[] = "";
extern "C" const char luge_page_style[] = "";
extern "C" const char luge_page_icon[] = "";

namespace luge::server {

class HttpServer::Listener {};

// NOLINTBEGIN(performance-unnecessary-value-param,readability-convert-member-functions-to-static)
HttpServer::HttpServer(uint16_t, Handler) { throw_left_out("view"); }
HttpServer::~HttpServer() = default;
uint16_t HttpServer::port() const { return 0; }
std::string HttpServer::address() const { return {}; }
// NOLINTEND(performance-unnecessary-value-param,readability-convert-member-functions-to-static)

}  // namespace luge::server
