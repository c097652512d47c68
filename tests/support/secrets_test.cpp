// What is masked in commands and URLs, and what is not.
#include "support/secrets.h"

#include <gmock/gmock.h>

namespace luge {
namespace {

using Words = std::vector<std::string>;

std::string with(std::string text, std::string_view secret) {
    for (size_t at = 0; (at = text.find("SECRET!", at)) != std::string::npos; at += secret.size())
        text.replace(at, std::string_view("SECRET!").size(), secret);
    return text;
}

Words with(Words words, std::string_view secret) {
    for (std::string& word : words) word = with(word, secret);
    return words;
}

TEST(Secrets, ValuesOfSecretOptionsAreMaskedWhole) {
    const Words commands[] = {
        {"app", "--password=SECRET!", "--password", "SECRET!", "file"},
        {"app", "--token", "SECRET!", "--api-key=SECRET!", "-clientSecret", "SECRET!", "--db_pass",
         "SECRET!"},
        {"env", "NAME_SECRET=SECRET!", "PGPASSWORD=SECRET!", "MYSQL_PWD=SECRET!", "SECRET_KEY_BASE=SECRET!",
         "app"},
        {"docker", "run", "--env=GITHUB_TOKEN=SECRET!", "-p", "80"},
        {"java", "-Djavax.net.ssl.keyStorePassword=SECRET!"},
        {"curl", "-H", "Authorization: SECRET!", "--header=X-Api-Key: SECRET!", "-su", "name:SECRET!"},
        {"sudo", "/usr/bin/mysql", "-uroot", "-pSECRET!", "-P3306"},
        {"sshpass", "-p", "SECRET!", "ssh", "-p", "22", "host"},
        {"docker", "login", "-p", "SECRET!"},
        {"app", "--auth=name:SECRET!", "--auth", "name:SECRET!"},
        {"openssl", "rsa", "-passin", "pass:SECRET!"},
    };
    for (const Words& command : commands)
        for (const char* secret : {"hunter2", "two words", "a;b&c=d,e/f@g", "***"})
            EXPECT_EQ(masked_command(with(command, secret)), with(command, "***"));
}

TEST(Secrets, ScriptsKeepAllButTheirSecrets) {
    for (const char* script : {
             "TOKEN=SECRET! make all; app --password SECRET! && app --token=SECRET!|wc -l",
             "app \"name:SECRET!@tcp(host)/db\" --password:SECRET! next",
             "app --password 'SECRET!' --secret=\"SECRET!\" next",
             "export API_KEY=SECRET!\nmysql -pSECRET! shop; mkdir -pv x",
             "curl -H 'Authorization: SECRET!' -d '{\"user\": \"me\", \"password\": \"SECRET!\"}' host",
             R"(ssh host "sh -c \"app --token SECRET! next\"")",
             "app --then='other --token SECRET! next' last",
             "app --password \\\n SECRET! next",
             "psql 'host=db password=SECRET! user=me' postgres://me:SECRET!@db/shop",
             "app 'Server=db;Pwd=SECRET!;Uid=me' -o user=me,password=SECRET!,ro",
         }) {
        for (const char* secret : {"hunter2", "***"}) {
            EXPECT_EQ(masked_command({"sh", "-c", with(script, secret)})[2], with(script, "***"));
            EXPECT_EQ(masked_script(with(script, secret)), with(script, "***"));
        }
    }
    EXPECT_EQ(masked_script(R"(app --password "a b" --token=c\ d'e f' g)"),
              R"(app --password "***" --token=*** g)");
    EXPECT_EQ(masked_command({"git", "-c", "http.extraheader=AUTHORIZATION: basic abc", "fetch"}),
              (Words{"git", "-c", "http.extraheader=AUTHORIZATION: *** ***", "fetch"}));
    EXPECT_EQ(masked_script("app --password='no end"), "app --password=***");
}

TEST(Secrets, CredentialsInUrls) {
    for (const char* url :
         {"postgres://me:SECRET!@db:5432/shop", "redis://:SECRET!@[::1]", "GET https://me:SECRET!@host/a ok"})
        for (const char* secret : {"hunter2", "p@ss", "a/b#c?", "$ecret/1", "***"})
            EXPECT_EQ(masked_urls(with(url, secret)), with(url, "***"));
    for (const char* url :
         {"https://SECRET!@host/repo.git", "git+https://SECRET!@host", "/tmp/https:/me:SECRET!@host",
          "http://host/a?page=2&access_token=SECRET!&b=c", "jdbc:sqlserver://db;user=me;password=SECRET!",
          "https://host/?X-Amz-Signature=SECRET!", "a://x:SECRET!@h,b://y:SECRET!@i"})
        EXPECT_EQ(masked_urls(with(url, "hunter2")), with(url, "***"));
}

TEST(Secrets, OrdinaryArgumentsStay) {
    const Words commands[] = {
        {},
        {"", "-", "=", ":", "'", "\\", ":/", "a://", "--password", "", "--token="},
        {"opt", "--passes=3", "--tokenizer", "bert", "-p", "80", "--key-size", "2048", "--key=2,3",
         "-pthread"},
        {"app", "--password-file", "/etc/x", "--no-password", "shop", "--max-tokens=100", "--password",
         "--verbose"},
        {"ffmpeg", "-pass", "2", "--two-pass", "in.mp4", "--eos-token", "</s>", "--bypass", "cache"},
        {"env", "PWD=/home", "OLDPWD=/", "PATH=/bin:/usr/bin", "PASSWORD_FILE=/run/x",
         "SSH_AUTH_SOCK=/tmp/s"},
        {"mysql", "-p", "shop"},
        {"docker", "run", "--name", "mongo", "-p", "27017:27017"},
        {"find", "/var/lib/mysql", "-print"},
        {"docker", "run", "-u", "1000:1000", "docker://debian:12a@sha256:ab"},
        {"git", "clone", "ssh://git@host/a", "http://host:8080/@me?page=1", "git@host:a/b"},
        {"grep", "password", "token.c", "-e", "unexpected token: x"},
        {"cc", "-c", "lexer/token.c", "-o", "token.o", "-fdump-passes"},
    };
    for (const Words& command : commands) EXPECT_EQ(masked_command(command), command);
}

}  // namespace
}  // namespace luge
