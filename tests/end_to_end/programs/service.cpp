// A server of 200 requests, of which those for /report are slow. Their values lie behind pointers.
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#define FN __attribute__((noipa))

enum class Method { kGet, kPost };
struct Slice {
    size_t len;
    unsigned char* data;
};
struct Connection {
    int port;
    char peer[32];
};
struct Request {
    Method method;
    Slice uri;
    Connection* connection;
    Request* parent;
    int (*handler)(int);
    std::string user;
    unsigned retries : 3;
    int offset : 9;
    long sizes[3];
};

volatile int sink;

FN int render(int pages) {
    usleep(pages * 5000);
    return ++sink;
}
FN int look_up(int) { return ++sink; }
FN void log_line(std::string_view level, const std::string& text, std::unique_ptr<Connection> to) { ++sink; }

FN int handle(Request* r, const char* tag, int tag_length) { return r->handler(4) > 0 ? 200 : 500; }

template <typename F>
FN int repeat(F f, int times) {
    return f(times);
}

int main() {
    Connection connection{8080, "10.0.0.7"};
    for (int number = 0; number < 200; number++) {
        const bool is_slow = number % 25 == 24;
        std::string line = (is_slow ? "/report" : "/item/" + std::to_string(number % 4)) + " HTTP/1.1";
        Request request{is_slow ? Method::kPost : Method::kGet,
                        {line.find(' '), reinterpret_cast<unsigned char*>(line.data())},
                        &connection,
                        number == 0 ? reinterpret_cast<Request*>(8) : nullptr,
                        is_slow ? render : look_up,
                        number % 2 == 0 ? "ann" : "a user with a long name",
                        5,
                        -7,
                        {1, 2, number}};
        handle(&request, "blue-green", 4);
    }
    log_line(std::string_view("warning").substr(0, 4), "disk", std::make_unique<Connection>(connection));
    const long first = 5, second = 2;
    repeat([](int x) { return x + 1; }, 3);
    repeat([first, second](int x) { return int(x + first + second); }, 4);
}
