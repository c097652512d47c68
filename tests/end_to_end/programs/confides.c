// Hands its first argument to Luge in every way that a program can, and talks to itself on loopback.
// With a second argument it then prints "ready", and waits for a line of input.
#include "../cases/case.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <luge/luge.h>

FN const char* echo(const char* text) {
    sink++;
    return text;
}

int main(int argc, char** argv) {
    const char* word = argv[1];
    const luge_phase_t* phase = luge_phase("work");
    const luge_value_t text = luge_text(word);
    luge_phase_start(phase);
    luge_annotate("subject", &text);
    luge_flow("job", 1, LUGE_FLOW_START);
    REQUIRE(echo(word) == word);
    REQUIRE(open(word, O_RDONLY) < 0);
    REQUIRE(execl(word, word, NULL) < 0);
    if (strchr(word, '/'))
        luge_mark(word);
    else
        luge_custom_event("packet", word, strlen(word));

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr("127.0.0.1")};
    socklen_t size = sizeof address;
    const int own = socket(AF_INET, SOCK_DGRAM, 0);
    REQUIRE(bind(own, (struct sockaddr*)&address, size) == 0);
    REQUIRE(getsockname(own, (struct sockaddr*)&address, &size) == 0);
    REQUIRE(connect(own, (struct sockaddr*)&address, size) == 0 && write(own, "", 1) == 1);
    luge_flow("job", 1, LUGE_FLOW_END);
    luge_phase_stop(phase);
    if (argc > 2) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
}
