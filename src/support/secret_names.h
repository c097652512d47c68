// Tells by the name of an option, a variable, a header or a field whether its value is plainly a secret.
#pragma once

#include <string_view>

namespace luge {

// True for `--db-password`, `GITHUB_TOKEN` and `X-Api-Key`; false for `--tokenizer` and `--password-file`.
bool is_secret_name(std::string_view name);

}  // namespace luge
