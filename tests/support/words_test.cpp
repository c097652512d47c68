// Patterns, units and text: what people type, and what they are shown.
#include <gmock/gmock.h>

#include "support/error.h"
#include "support/name_pattern.h"
#include "support/text.h"
#include "support/units.h"

namespace luge {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(NamePattern, BareNames) {
    const std::pair<const char*, const char*> cases[] = {
        {"main", "main"},
        {"f[abi:cxx11]()", "f"},
        {"lex.part.0", "lex"},
        {"libsqlite3.so.0+0xfc0d0", "libsqlite3.so.0+0xfc0d0"},
        {"a phase of work", "a phase of work"},
        {"ns::Box::size() const", "ns::Box::size"},
        {"bool ns::parse<int, char>(char const*, void (*)(int)) [clone .isra.0]", "ns::parse<int, char>"},
        {"(anonymous namespace)::helper(int)", "(anonymous namespace)::helper"},
        {"std::ostream& operator<< <char>(std::ostream&, char)", "operator<< <char>"},
        {"Box::operator()(int)", "Box::operator()"},
        {"operator new(unsigned long)", "operator new"},
        {"f(int) const::{lambda()#1}::operator()() const", "f(int) const::{lambda()#1}::operator()"},
        {"<T as core::fmt::Debug>::fmt", "<T as core::fmt::Debug>::fmt"},
    };
    for (auto [name, bare] : cases) EXPECT_EQ(bare_name(name), bare);
}

TEST(NamePattern, MatchesTheNameItsBareFormOrItsSymbol) {
    for (const char* glob : {"int ns::f<int>(int)", "ns::f<int>", "ns::*", "*(int)", "_ZN2ns*"})
        EXPECT_TRUE(name_matches(glob, "int ns::f<int>(int)", "_ZN2ns1fIiEET_i")) << glob;
    EXPECT_FALSE(name_matches("f", "ns::f(int)"));
    EXPECT_TRUE(name_matches("Box::operator[]", "Box::operator[](int)"));
}

TEST(Units, Parse) {
    EXPECT_EQ(parse_duration("10us"), 10'000);
    EXPECT_EQ(parse_duration("10µs"), 10'000);
    EXPECT_EQ(parse_duration("1.5 ms"), 1'500'000);
    EXPECT_EQ(parse_duration("3601.000000007s"), 3'601'000'000'007);
    EXPECT_THAT([] { parse_duration("10"); }, ThrowsMessage<UsageError>(HasSubstr("needs a unit")));
    for (const char* text : {"", "ms", "-1ms", "1e30s", "nans", "5 days"})
        EXPECT_THROW(parse_duration(text), UsageError) << text;
    EXPECT_EQ(parse_size("64M"), 64 << 20);
    EXPECT_EQ(parse_count("1,000"), 1000);
    EXPECT_THROW(parse_count("-1"), UsageError);
}

TEST(Units, ParseAsPeopleType) {
    for (const char* text : {"1sec", "1S", " 1 Second ", "1,000ms", "1000 msecs", "1\u00a0s"})
        EXPECT_EQ(parse_duration(text), 1'000'000'000) << text;
    for (const char* text : {"10mb", "10m", "10 MiB", "10Mi", "10,240 kB"})
        EXPECT_EQ(parse_size(text), 10 << 20) << text;
    for (const char* text : {"1100", "1.1k", "1.1 K", "1_100", "+1100", "1.1e3"})
        EXPECT_EQ(parse_count(text), 1100) << text;
    EXPECT_EQ(parse_count("18446744073709551615"), UINT64_MAX);
    for (const char* text : {"2.5", "2.5%", "2.5 %"}) EXPECT_EQ(parse_percent(text), 2.5) << text;
    EXPECT_EQ(parse_rate("2 kHz"), 2000);

    for (const char* text : {"64M", "1,5s", "0,500s"}) EXPECT_THROW(parse_duration(text), UsageError) << text;
    for (const char* text : {"", "k", "1.5", "1,5k", "1kb", "1e30"})
        EXPECT_THROW(parse_count(text), UsageError) << text;
    for (const char* text : {"%", "inf", "5%%", "2,5%"})
        EXPECT_THROW(parse_percent(text), UsageError) << text;
}

TEST(Units, Format) {
    EXPECT_EQ(format_duration(999), "999 ns");
    EXPECT_EQ(format_duration(1250), "1.25 µs");
    EXPECT_EQ(format_duration(999'700), "1.00 ms");
    EXPECT_EQ(format_duration(7200e9), "7200 s");
    EXPECT_EQ(format_size(1536), "1.50 KB");
    EXPECT_EQ(format_count(1'000'003, "call"), "1,000,003 calls");
    EXPECT_EQ(format_count(1, "call"), "1 call");
}

TEST(Text, BytesStayText) {
    EXPECT_EQ(printable("µ\x1b[2J\xff\xc2\x9b\xed\xa0\x80\xe2"),
              "µ\\x1b[2J\\xff\\xc2\\x9b\\xed\\xa0\\x80\\xe2");
    EXPECT_EQ(json_string("\"a\"\n\\\xff"), R"("\"a\"\u000a\\\\xff")");
    EXPECT_EQ(csv_string("=A1,\"x\""), R"("'=A1,""x""")");
    EXPECT_EQ(shell_words(std::vector<std::string>{"echo", "it's", ""}), R"(echo 'it'\''s' '')");
}

TEST(Text, OnlyTheShortestFormOfACharacterIsValid) {
    EXPECT_EQ(valid_utf8("\xc0\xaf\xe0\x80\xaf\xf4\x90\x80\x80"), R"(\xc0\xaf\xe0\x80\xaf\xf4\x90\x80\x80)");
    EXPECT_EQ(valid_utf8("\xf4\x8f\xbf\xbf"), "\xf4\x8f\xbf\xbf");
    EXPECT_EQ(valid_utf8(std::string_view("関").substr(0, 2)), R"(\xe9\x96)");
}

TEST(Text, WidthsAreThoseOfATerminal) {
    EXPECT_EQ(display_width("5 µs ≥…"), 7);
    EXPECT_EQ(display_width("関数\u26a1\U0001f680"), 8);
    EXPECT_EQ(display_width("e\u0301"), 1);
    EXPECT_EQ(display_width("\U0001f700"), 1);
}

TEST(Text, NamesLoseWhatSaysLeastFirst) {
    const std::string name =
        "void app::net::Server<std::vector<int, std::allocator<int> > >::handle<int>(Request const&, int)";
    EXPECT_EQ(shorten_name(name, 200), name);
    EXPECT_EQ(shorten_name(name, 70), "app::net::Server<std::vector<…> >::handle<int>(Request const&, int)");
    EXPECT_EQ(shorten_name(name, 40), "app::net::Server<…>::handle<…>(…)");
    EXPECT_EQ(shorten_name(name, 27), "…::Server<…>::handle<…>(…)");
    for (size_t width = 1; width < 100; width++) {
        EXPECT_LE(display_width(shorten_name(name, width)), width);
        EXPECT_LE(display_width(shorten_name("関数の名前がとても長い", width)), width);
    }
}

}  // namespace
}  // namespace luge
