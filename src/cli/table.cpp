#include "cli/table.h"

#include <algorithm>

#include "support/name_pattern.h"
#include "support/text.h"
#include "trace/arguments.h"
#include "trace/python_names.h"
#include "trace/wording.h"

namespace luge::cli {
namespace {

constexpr size_t kHeldRows = 2000;
constexpr size_t kGap = 2;
// Columns are dropped until the last one has this much, or all that it needs.
constexpr size_t kComfortableWidth = 40;
constexpr size_t kLeastTextWidth = 12;
constexpr size_t kWidestInnerText = 36;

std::string styled(std::string_view text, Style style, bool colour) {
    constexpr std::string_view kCodes[] = {"", "1", "2", "33", "31"};
    if (!colour || style == Style::kPlain || text.empty()) return std::string(text);
    return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(style)], text);
}

size_t width_of(const Cell& cell) {
    return display_width(cell.indent) + display_width(cell.text) + display_width(cell.remark);
}

void fit(Cell& cell, TableColumn::Content content, size_t width) {
    if (width_of(cell) <= width) return;
    const size_t needed =
        display_width(cell.indent) + std::min(display_width(cell.text), 2 * kLeastTextWidth);
    if (needed + display_width(cell.remark) > width)
        cell.remark = needed + kLeastTextWidth <= width ? elide(cell.remark, width - needed) : "";
    if (display_width(cell.indent) + kLeastTextWidth > width)
        cell.indent = width > kLeastTextWidth ? elide(cell.indent, width - kLeastTextWidth) : "";
    const size_t room = width - display_width(cell.indent) - display_width(cell.remark);
    cell.text = content == TableColumn::kName ? shorten_name(cell.text, room) : elide(cell.text, room);
}

}  // namespace

Table::Table(Output& output, std::vector<TableColumn> columns)
    : output_(output), colour_(output.wants_colour()), columns_(std::move(columns)) {
    std::vector<Cell>& headings = held_.emplace_back();
    for (const TableColumn& column : columns_) headings.push_back({column.heading, Style::kBold});
}

void Table::add(std::vector<Cell> row) {
    for (Cell& cell : row) {
        cell.text = printable(cell.text);
        cell.remark = printable(cell.remark);
    }
    held_.push_back(std::move(row));
    if (!widths_.empty() || held_.size() > kHeldRows) finish();
}

void Table::finish() {
    if (widths_.empty()) lay_out();
    for (const std::vector<Cell>& row : held_) print(row);
    held_.clear();
}

void Table::lay_out() {
    const std::optional<size_t> line = output_.width();
    const size_t last = columns_.size() - 1;
    for (size_t column = 0; column <= last; column++) {
        size_t width = std::max<size_t>(columns_[column].least_width, 1);
        for (const std::vector<Cell>& row : held_) width = std::max(width, width_of(row[column]));
        const bool capped = line && column < last && columns_[column].content != TableColumn::kNumber;
        widths_.push_back(capped ? std::min(width, kWidestInnerText) : width);
    }
    if (!line) return;

    auto used = [&] {
        size_t sum = 0;
        for (size_t column = 0; column < last; column++)
            sum += widths_[column] > 0 ? widths_[column] + kGap : 0;
        return sum;
    };
    const int rounds = std::ranges::max(columns_, {}, &TableColumn::drop_order).drop_order;
    for (int order = 1; order <= rounds && used() + std::min(widths_[last], kComfortableWidth) > *line;
         order++) {
        for (size_t column = 0; column < last; column++) {
            if (columns_[column].drop_order == order) widths_[column] = 0;
        }
    }
    widths_[last] = std::max(*line - std::min(*line, used()), kLeastTextWidth);
    fitted_ = true;
}

void Table::print(const std::vector<Cell>& row) {
    std::string line;
    for (size_t column = 0; column < columns_.size(); column++) {
        if (widths_[column] == 0) continue;
        Cell cell = row[column];
        const bool is_number = columns_[column].content == TableColumn::kNumber;
        if (fitted_ && !is_number) fit(cell, columns_[column].content, widths_[column]);
        const size_t padding = widths_[column] - std::min(widths_[column], width_of(cell));
        if (is_number) line.append(padding, ' ');
        line += styled(cell.indent, Style::kFaint, colour_);
        line += styled(cell.text, cell.style, colour_);
        line += styled(cell.remark, Style::kFaint, colour_);
        line.append(is_number ? kGap : padding + kGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    output_.print("{}\n", line);
}

void print_paragraph(Output& output, std::string_view text, Style style, size_t indent) {
    const size_t width = std::max(output.width().value_or(SIZE_MAX), indent + kLeastTextWidth);
    std::string rest = printable(text);
    while (display_width(rest) > width) {
        size_t end = rest.rfind(' ', width);
        if (end == std::string::npos || end <= indent) end = rest.find(' ', width);
        if (end == std::string::npos) break;
        output.print("{}\n", styled(rest.substr(0, end), style, output.wants_colour()));
        rest.replace(0, end + 1, indent, ' ');
    }
    output.print("{}\n", styled(rest, style, output.wants_colour()));
}

void print_line(Output& output, std::string_view text, Style style) {
    output.print("{}\n", styled(printable(text), style, output.wants_colour()));
}

Cell name_cell(const trace::Name& name) {
    if (!name.folded.empty()) {
        return {.text = name.text,
                .remark = fmt::format(
                    " [folded with {}{}]", bare_name(name.folded[0]),
                    name.folded.size() > 1 ? fmt::format(" and {} more", name.folded.size() - 1) : "")};
    }
    // Luge's own waits say so in their names.
    if (name.kind == trace::Kind::kFunction || name.kind == trace::Kind::kLuge) return {name.text};
    if (const std::string location = trace::python_location(name); !location.empty())
        return {.text = name.text, .remark = fmt::format(" [python {}]", location)};
    return {.text = name.text, .remark = fmt::format(" [{}]", trace::sort_of(name))};
}

std::string arguments_remark(const trace::Name& name, std::string_view note) {
    std::vector<trace::Argument> arguments = trace::read_arguments(note);
    if (name.activity != trace::Activity::kNone && arguments.size() > 1 &&
        arguments[1].key == trace::kObjectNameKey) {
        arguments[1].key = arguments[0].key;
        arguments.erase(arguments.begin());
    }
    return arguments.empty() ? "" : " " + trace::arguments_text(arguments);
}

Indentation::Indentation(const Output& output, size_t deepest) {
    constexpr size_t kUnlimitedWidth = 260;
    constexpr size_t kOtherWidth = 60;  // of the numbers and a short name
    constexpr size_t kRound = 10;
    const size_t room =
        std::max(output.width().value_or(kUnlimitedWidth), kOtherWidth + 2 * kRound) - kOtherWidth;
    const bool roomy = deepest * 2 <= room;
    guide_ = roomy ? "│ " : "│";
    levels_ = deepest > 0 && deepest <= room ? deepest + 1 : room / (roomy ? 2 : 1) / kRound * kRound;
}

std::string Indentation::at(size_t depth) const {
    std::string indent = depth < levels_ ? "" : fmt::format("[{}] ", depth - depth % levels_);
    for (size_t level = 0; level < depth % levels_; level++) indent += guide_;
    return indent;
}

}  // namespace luge::cli
