#include "support/secret_names.h"

#include <vector>

#include "support/ascii.h"

namespace luge {
namespace {

constexpr size_t kLongestName = 200;

// Words for a secret that count at the end of a longer word too, as in PGPASSWORD.
constexpr std::string_view kSecretEndings[] = {
    "password",  "passwd",  "passphrase", "secret",  "token",   "apikey",      "accesskey",
    "secretkey", "authkey", "storepass",  "keypass", "sshpass", "requirepass", "masterauth"};
constexpr std::string_view kSecretWords =
    "authorization bearer cookie credential credentials creds jwt pw psk";
// Last words that only say in what form the secret is: `--secret-string`.
constexpr std::string_view kForms = "b base hash hex string value";
// First words that make the option a switch or a number: `--no-password`.
constexpr std::string_view kSwitches =
    "allow ask disable enable max min no num print prompt show skip use with without";

// The word before a final `key`, `pass` or `token` tells `--api-key` from `--sort-key`.
constexpr std::string_view kSecretKeys =
    "access account admin api app application auth consumer encryption license master private secret session "
    "shared signing subscription";
constexpr std::string_view kPlainKeys = "cache foreign partition primary public sort";
constexpr std::string_view kSecretPasses =
    "admin auth db ftp http key login mysql proxy redis root rpc smtp ssh store user vault";
constexpr std::string_view kPlainTokens =
    "bos cls end eos mask pad per sep start stop unk";  // of parsers and models
// Last words that name a property of a secret, and not the secret: `PASSWORD_FILE`.
constexpr std::string_view kProperties =
    "arn command dir enabled file id len length name path policy required size store ttl type url";

// The name's words, in lower case and without digits: `--dbPassword2` has `db` and `password`.
std::vector<std::string> words_of(std::string_view name) {
    std::vector<std::string> words;
    for (size_t start = 0, end = 0; start < name.size(); start = std::max(end, start + 1)) {
        for (end = start; end < name.size() && is_upper(name[end]);) end++;
        while (end < name.size() && is_lower(name[end])) end++;
        if (end > start) words.push_back(lower_case(name.substr(start, end - start)));
    }
    return words;
}

}  // namespace

bool is_secret_name(std::string_view name) {
    if (name.size() > kLongestName) return false;
    std::vector<std::string> words = words_of(name);
    while (words.size() > 1 && is_among(words.back(), kForms)) words.pop_back();
    if (words.empty() || is_among(words.front(), kSwitches)) return false;
    const std::string_view last = words.back();
    const std::string_view before = words.size() > 1 ? std::string_view(words[words.size() - 2]) : "";
    const bool is_variable = words.size() > 1 && std::ranges::none_of(name, is_lower);

    if (last == "token") return !is_among(before, kPlainTokens);
    if (last == "key") return is_variable ? !is_among(before, kPlainKeys) : is_among(before, kSecretKeys);
    if (last == "pass") return is_variable || before.empty() || is_among(before, kSecretPasses);
    if (last == "pwd") return name != "PWD" && name != "--pwd";
    if (last == "auth") return is_variable || name == "_auth";
    if (is_among(last, kSecretWords) ||
        std::ranges::any_of(kSecretEndings, [&](std::string_view ending) { return last.ends_with(ending); }))
        return true;
    return is_variable && !is_among(last, kProperties) &&
           std::ranges::any_of(words,
                               [](const std::string& word) { return is_among(word, "password secret"); });
}

}  // namespace luge
