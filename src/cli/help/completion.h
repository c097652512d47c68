// `luge --complete WORD...`: what may follow on a command line, for the shells' scripts beside this file.
//
// The words are those after `luge`, up to the cursor. The first line of the answer says what to offer:
//
// - `words`: the lines that follow, each a word, a tab and its description. After `--option=`, a word is only
//   the value.
// - `files` or `folders`: the shell's own completion of paths.
// - `program N`: the words after the first N are the command line of another program.
#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace luge::cli {

std::string completions(std::span<const Command> commands, std::span<const std::string> words);

}  // namespace luge::cli
