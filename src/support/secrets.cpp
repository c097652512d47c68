#include "support/secrets.h"

#include <span>
#include <utility>

#include "support/ascii.h"
#include "support/secret_names.h"

namespace luge {
namespace {

using Text = std::string_view;

constexpr Text kMask = "***";
constexpr Text kQuotes = "\"'";
constexpr int kMostNesting = 8;  // of scripts within scripts
constexpr size_t kLongestPassword = 1024;

// A short option that takes a secret only in some programs.
struct ShortOption {
    Text programs;
    Text options;
    bool takes_next_word = true;
    char after = 0;           // what parts the user's name from the password, if the value has both
    size_t reach = SIZE_MAX;  // in words after the program's name
};

constexpr ShortOption kShortOptions[] = {
    {"mysql mysqladmin mysqlbinlog mysqlcheck mysqldump mysqlimport mysqlpump mysqlsh mysqlshow mysqlslap "
     "mariadb mariadb-admin mariadb-check mariadb-dump mariadb-import 7z 7za 7zz rar unrar",
     "-p", false},
    {"sshpass", "-p", true, 0, 3},  // what follows is another command
    {"login mongo mongosh mongodump mongorestore mongoexport mongoimport", "-p"},
    {"redis-cli redis-benchmark valkey-cli", "-a"},
    {"ldapadd ldapdelete ldapmodify ldappasswd ldapsearch ldapwhoami", "-w"},
    {"zip unzip sqlcmd ipmitool mosquitto_pub mosquitto_sub", "-P"},
    {"openssl", "-k -K"},
    {"curl", "-u -U --user --proxy-user", true, ':'},
    {"http https", "-a --auth", true, ':'},
    {"smbclient rpcclient", "-U --user", true, '%'},
};

Text until(Text text, Text ends) { return text.substr(0, text.find_first_of(ends)); }
Text after(Text text, char sign) { return text.substr(std::min(text.find(sign), text.size() - 1) + 1); }
bool is_in(char letter, Text letters) { return letters.find(letter) != Text::npos; }
Text file_name(Text path) { return path.substr(path.rfind('/') + 1); }

// The name that the text ends with.
Text last_name(Text text) {
    size_t start = text.size();
    while (start > 0 && (is_alphanumeric(text[start - 1]) || is_in(text[start - 1], "_-."))) start--;
    return text.substr(start);
}

// `'`, `"`, or `\"` as within another string.
Text opening_quote(Text text) {
    return text.substr(0, text.starts_with("\\\"") ? 2 : !text.empty() && is_in(text[0], kQuotes) ? 1 : 0);
}

// The size of the quoted string that the text starts with, including its quotes.
size_t quoted_size(Text text) {
    const Text quote = opening_quote(text);
    for (size_t at = quote.size(); at < text.size(); at++) {
        if (text.substr(at).starts_with(quote)) return at + quote.size();
        if (text[at] == '\\' && quote != "'") at++;
    }
    return text.size();
}

Text first_shell_word(Text text) {
    size_t end = 0;
    while (end < text.size() && !is_in(text[end], " \t\r\n;&|()`"))
        end += !opening_quote(text.substr(end)).empty() ? quoted_size(text.substr(end))
               : text[end] == '\\'                      ? 2
                                                        : 1;
    return text.substr(0, end);
}

Text unquoted(Text word) {
    const Text quote = opening_quote(word);
    if (quote.empty() || word.size() < 2 * quote.size() || !word.ends_with(quote)) return word;
    return word.substr(quote.size(), word.size() - 2 * quote.size());
}

// Collects the secret parts of texts, which must outlive it.
class Finder {
public:
    void search_urls(Text text) {
        size_t searched = 0;  // for parameters
        for (size_t at = text.find(":/"); at != Text::npos; at = text.find(":/", at + 1)) {
            const Text scheme = last_name(text.substr(0, at));
            if (scheme.empty()) continue;
            // As a part of a path, a URL loses one of its slashes.
            const bool is_whole = text.substr(at).starts_with("://");
            const size_t start = at + (is_whole ? 3 : 2);
            const bool is_web = is_among(lower_case(scheme), "http https");
            if (!is_whole && !is_web) continue;
            search_authority(until(text.substr(start, kLongestPassword), " \t\r\n\""), is_web);
            if (start < searched) continue;
            const Text rest = until(text.substr(start), " \t\r\n\"'");
            search_parameters(rest);
            searched = start + rest.size();
        }
    }

    void search_command(std::span<const Text> words, int nesting) {
        for (size_t index = 0; index < words.size(); index++) {
            const Text word = words[index];
            const Text previous = index > 0 ? words[index - 1] : Text();
            if (is_value_of(previous, word) || goes_on_with_header(words.first(index))) add(word);
            // A script follows an option that ends in `c`, as in `sh -c` and `bash -lc`.
            const bool is_script =
                previous.starts_with('-') && previous.ends_with('c') && previous.size() <= 5;
            const bool has_words = word.find_first_of(kSpaces) != Text::npos;
            search_urls(word);
            search_user_and_password(previous, word);
            if (!is_script || !has_words) search_fields(word);
            if (has_words || is_script) search_within(word, nesting + 1);
        }
        // The words of `find` are paths and tests, such as `/var/lib/mysql -print`.
        if (words.empty() || file_name(words[0]) == "find") return;
        for (const ShortOption& rule : kShortOptions) search_short_option(rule, words);
    }

    void search_script(Text script, int nesting) {
        if (nesting > kMostNesting) return search_fields(script);
        std::vector<Text> words;
        while (!script.empty()) {
            const Text word = first_shell_word(script);
            if (!word.empty() && word != "\\\n") words.push_back(unquoted(word));
            if (word.empty() && !is_in(script[0], " \t")) search_command(std::exchange(words, {}), nesting);
            script.remove_prefix(std::max<size_t>(word.size(), 1));
        }
        search_command(words, nesting);
    }

    // `text` must be one of the texts that were searched, since the secrets point into them.
    std::string masked(Text text) {
        if (!std::exchange(is_sorted_, true)) std::ranges::sort(secrets_, {}, &Text::data);
        std::string result;
        const char* done = text.data();
        const char* const end = text.data() + text.size();
        for (auto secret = std::ranges::lower_bound(secrets_, done, {}, &Text::data);
             secret != secrets_.end() && secret->data() < end; ++secret) {
            if (secret->data() > done || result.empty()) result.append(done, secret->data()).append(kMask);
            done = std::max(done, secret->data() + secret->size());
        }
        return result.append(done, end);
    }

private:
    void add(Text secret) {
        if (!secret.empty()) secrets_.push_back(secret);
    }

    // `-pass 2` and `USE_TOKEN=1` are settings.
    static bool is_secret(Text name, Text value) {
        return !value.empty() && (value.size() > 1 || !is_digit(value[0])) && is_secret_name(name);
    }

    // Whether the next word is a part of `Authorization: Basic ...`, which a split has taken apart.
    static bool goes_on_with_header(std::span<const Text> before) {
        std::string end;
        for (const Text word : before.last(std::min<size_t>(before.size(), 2)))
            end += word.substr(word.size() - std::min<size_t>(word.size(), 32));
        if (end.find(':') == Text::npos) return false;
        end = lower_case(end);
        const Text scheme = Text(end).substr(end.rfind(':') + 1);
        return Text(end).substr(0, end.rfind(':')).ends_with("authorization") &&
               (scheme.empty() ? before.back().ends_with(':')
                               : is_among(scheme, "basic bearer negotiate token"));
    }

    // A word may be a script, or hold one in quotes.
    void search_within(Text word, int nesting) {
        if (first_shell_word(word).size() < word.size()) return search_script(word, nesting);
        for (size_t at = 0; at < word.size(); at++) {
            if (opening_quote(word.substr(at)).empty()) continue;
            const Text quoted = word.substr(at, quoted_size(word.substr(at)));
            if (unquoted(quoted) != quoted) search_script(unquoted(quoted), nesting);
            at += quoted.size() - 1;
        }
    }

    static bool is_value_of(Text option, Text word) {
        if (option == "Bearer") return true;
        const bool is_option = word.starts_with("--") || (word.starts_with('-') && word.size() == 2);
        return option.starts_with('-') && last_name(option) == option && !is_option &&
               is_secret(option, word);
    }

    // `--auth NAME:PASSWORD`, and `NAME:PASSWORD@tcp(HOST)` as Go's database drivers take it.
    void search_user_and_password(Text option, Text word) {
        const bool is_joined = word.starts_with("--") && word.find('=') != Text::npos;
        const Text value = is_joined ? after(word, '=') : word;
        if (value.find("://") != Text::npos) return;
        if (is_among(is_joined ? until(word, "=") : option, "--auth --basic-auth --proxy-auth --credentials"))
            add(after(value, ':'));
        for (const Text sign : {"@tcp(", "@unix("})
            if (const size_t end = value.rfind(sign); end != Text::npos && value.find(':') < end)
                add(after(value.substr(0, end), ':'));
    }

    // `rest` is what follows a URL's `//`.
    void search_authority(Text rest, bool is_web) {
        Text authority = until(rest, "/?#");
        // If no port follows the colon, a password does, which has a `/`, `?` or `#` in it.
        const Text port = until(after(authority, ':'), ",;");
        if (authority.find_first_of("@[") == Text::npos && !std::ranges::all_of(port, is_digit))
            authority = rest.substr(0, rest.find('@') + 1);
        const size_t sign = authority.rfind('@');
        if (sign == Text::npos || rest.substr(sign).starts_with("@sha256:")) return;
        const Text credentials = authority.substr(0, sign);
        const Text password = after(credentials, ':');
        // Web services take a token instead of the user's name.
        const bool is_token = is_web && (password.empty() || password == "x-oauth-basic");
        add(is_token ? credentials : password);
    }

    void search_parameters(Text url) {
        for (url = url.substr(until(url, "?;#").size()); !url.empty();) {
            const Text parameter = until(url.substr(1), "?&;#");
            const Text name = until(parameter, "=");
            const std::string plain = lower_case(name.substr(name.rfind('-') + 1));
            if (is_secret_name(name) || is_among(plain, "auth key sig signature")) add(after(parameter, '='));
            url.remove_prefix(1 + parameter.size());
        }
    }

    // The program may be any word, as after `sudo`.
    void search_short_option(const ShortOption& rule, std::span<const Text> words) {
        size_t left = 0;
        for (size_t index = 0; index < words.size(); index++) {
            const Text word = words[index];
            const Text previous = index > 0 ? words[index - 1] : Text();
            if (left > 0) {
                left--;
                search_short_value(rule, previous, word);
            }
            if (!word.starts_with('-') && previous != "--name" && !may_have_url(word) &&
                is_among(file_name(word), rule.programs))
                left = rule.reach;
        }
    }

    void search_short_value(const ShortOption& rule, Text previous, Text word) {
        auto add_value = [&](Text value) { add(rule.after != 0 ? after(value, rule.after) : value); };
        // The last letter of `-su` takes the value.
        const bool is_run =
            previous.size() > 2 && previous.size() <= 6 && previous[0] == '-' && previous[1] != '-';
        const std::string option =
            is_run && rule.after != 0 ? std::string{'-', previous.back()} : std::string(previous);
        if (rule.takes_next_word && is_among(option, rule.options))
            add_value(word);
        else if (word.starts_with("--") && is_among(until(word, "="), rule.options))
            add_value(after(word, '='));
        else if (word.size() > 2 && is_among(word.substr(0, 2), rule.options))
            add_value(word.substr(2));
    }

    // `NAME=VALUE`, `Name: value` and `"name": "value"`, anywhere in a word.
    void search_fields(Text word) {
        if (word.starts_with("pass:")) add(after(word, ':'));  // OpenSSL's form
        const size_t first_space = word.find_first_of(kSpaces);
        for (size_t at = word.find_first_of("=:"); at != Text::npos; at = word.find_first_of("=:", at + 1)) {
            Text head = word.substr(0, at);
            const bool is_quoted = !head.empty() && is_in(head.back(), kQuotes);
            if (is_quoted) head.remove_suffix(head.ends_with("\\\"") ? 2 : 1);
            const Text name = last_name(head);
            const Text rest = word.substr(at + 1);
            if (!is_secret(name, rest)) continue;
            const char lead = name.size() < head.size() ? head[head.size() - name.size() - 1] : '=';
            const Text value = word[at] == '=' ? assigned_value(rest, lead, at < first_space)
                               : is_quoted     ? member_value(rest)
                                               : header_value(name, rest);
            add(value);
            if (!value.empty()) at = value.data() + value.size() - word.data() - 1;
        }
    }

    // `lead` is what stands before the name.
    static Text assigned_value(Text rest, char lead, bool is_in_first_word) {
        if (lead == '=' && is_in_first_word) return unquoted(rest);
        if (!opening_quote(rest).empty()) return unquoted(rest.substr(0, quoted_size(rest)));
        if (lead == '?' || lead == '&') return until(rest, "& \"'");
        if (lead == '/') return until(rest, "/");
        return is_in(lead, ",;\"'") ? until(rest, {&lead, 1}) : until(rest, kSpaces);
    }

    static Text member_value(Text rest) {
        rest = without_spaces_around(rest);
        return unquoted(rest.substr(0, opening_quote(rest).empty() ? 0 : quoted_size(rest)));
    }

    static Text header_value(Text name, Text rest) {
        if (name.starts_with("--")) return until(rest, kSpaces);
        const std::string lower = lower_case(name);
        const bool is_header =
            lower.ends_with("authorization") || lower == "cookie" ||
            (name.find('-') != Text::npos && (rest[0] == ' ' || lower.starts_with("x-"))) ||
            (is_upper(name[0]) && rest[0] == ' ');
        if (!is_header) return {};
        // A value's own quotes, as in `Digest response="..."`, do not end it.
        size_t end = 0;
        while (end < rest.size() && !is_in(rest[end], "\r\n\"'\\"))
            end += rest.substr(end).starts_with("=\"") ? 1 + quoted_size(rest.substr(end + 1)) : 1;
        return without_spaces_around(rest.substr(0, end));
    }

    std::vector<Text> secrets_;
    bool is_sorted_ = false;
};

}  // namespace

std::string masked_urls(std::string_view text) {
    Finder finder;
    finder.search_urls(text);
    return finder.masked(text);
}

std::vector<std::string> masked_command(const std::vector<std::string>& words) {
    const std::vector<Text> texts(words.begin(), words.end());
    Finder finder;
    finder.search_command(texts, 0);
    std::vector<std::string> masked;
    masked.reserve(words.size());
    for (const Text word : texts) masked.push_back(finder.masked(word));
    return masked;
}

std::string masked_script(std::string_view script) {
    if (script.find_first_of("-=:") == Text::npos) return std::string(script);
    Finder finder;
    finder.search_urls(script);
    finder.search_script(script, 0);
    return finder.masked(script);
}

}  // namespace luge
