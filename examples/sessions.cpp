// A server that never forgets a session, and leaks when a request is bad. `luge record --heap` finds both.
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

std::map<int, std::vector<char>> sessions;

std::string render(int id) { return std::string(200, ' ') + std::to_string(id); }

bool parse(const std::string& request) {
    char* copy = strdup(request.c_str());
    if (strstr(copy, "777") != nullptr) return false;
    free(copy);
    return true;
}

void log_in(int id) { sessions[id].resize(4000); }

void handle(int id) {
    if (parse(render(id)) && id % 20 == 0) log_in(id);
}

int main(int count, char** words) {
    const int requests = count > 1 ? atoi(words[1]) : 500'000;
    for (int id = 0; id < requests; id++) handle(id);
}
