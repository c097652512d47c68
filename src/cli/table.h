// The one table printer. It fits a table to the terminal, and shows any bytes as harmless text.
//
// Rows are held until there are enough to size the columns, and stream from then on. The last column takes
// whatever width is left.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/output.h"
#include "trace/model.h"

namespace luge::cli {

enum class Style : uint8_t { kPlain, kBold, kFaint, kNotable, kAlarming };

struct TableColumn {
    // A name is shortened as C++, and text is cut in the middle.
    enum Content : uint8_t { kNumber, kText, kName };

    std::string heading;
    Content content = kNumber;
    // Columns are dropped from a narrow terminal in this order, from 1 up. 0 is never dropped.
    int drop_order = 0;
    size_t least_width = 0;
};

struct Cell {
    std::string text;
    Style style = Style::kPlain;
    std::string indent;  // drawn faintly before the text
    std::string remark;  // drawn faintly after the text
};

class Table {
public:
    Table(Output& output, std::vector<TableColumn> columns);

    void add(std::vector<Cell> row);
    void finish();

private:
    void lay_out();
    void print(const std::vector<Cell>& row);

    Output& output_;
    const bool colour_;
    std::vector<TableColumn> columns_;
    std::vector<std::vector<Cell>> held_;
    std::vector<size_t> widths_;  // empty until laid out; 0 for a dropped column
    bool fitted_ = false;         // to a terminal
};

// Prints a line of prose, wrapped to the terminal, with later lines indented.
void print_paragraph(Output& output, std::string_view text, Style style = Style::kPlain, size_t indent = 0);

// Prints a line without wrapping, so that it can be copied.
void print_line(Output& output, std::string_view text, Style style);

// A name, marked with its kind unless it is a function.
Cell name_cell(const trace::Name& name);
// A call's arguments, as the remark that follows its name. A lock's name stands in for its address.
std::string arguments_remark(const trace::Name& name, std::string_view note);

// Indents calls by their depth, and leaves room for names: past the levels that fit, it starts again behind
// the depth as a number.
class Indentation {
public:
    // If the greatest depth is known, narrower steps may let all levels fit.
    explicit Indentation(const Output& output, size_t deepest = 0);

    std::string at(size_t depth) const;

private:
    std::string_view guide_;
    size_t levels_;
};

}  // namespace luge::cli
