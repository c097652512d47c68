// Builds, indexes and drops trees of strings, as a parser of documents does. Most of its time is allocation.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

struct Node {
    std::string text;
    std::map<std::string, std::string> attributes;
    std::vector<std::unique_ptr<Node>> children;
};

std::minstd_rand chance;

std::string word() { return "a word that is too long for its string " + std::to_string(chance() % 5000); }

std::unique_ptr<Node> parse(int depth) {
    auto node = std::make_unique<Node>();
    node->text = word();
    for (auto count = chance() % 3; count > 0; count--) node->attributes[word()] = word();
    for (auto count = depth > 0 ? 1 + chance() % 3 : 0; count > 0; count--)
        node->children.push_back(parse(depth - 1));
    return node;
}

void index(const Node& node, std::map<std::string, std::vector<const Node*>>& words) {
    words[node.text].push_back(&node);
    for (const std::unique_ptr<Node>& child : node.children) index(*child, words);
}

int main(int /*count*/, char** words) {
    std::vector<std::unique_ptr<Node>> recent(50);
    size_t sum = 0;
    for (int round = 0, rounds = atoi(words[1]); round < rounds; round++) {
        std::map<std::string, std::vector<const Node*>> found;
        index(*(recent[round % recent.size()] = parse(7)), found);
        sum += found.size();
    }
    printf("%zu\n", sum);
}
