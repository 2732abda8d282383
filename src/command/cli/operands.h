// The two programs of `compare`, from the words that follow its options.
#pragma once

#include <array>
#include <string>
#include <vector>

namespace wg::cli {

using Words = std::vector<std::string>;

// Splits as a shell does at spaces, quotes and backslashes, and expands nothing. Throws BadInput.
Words split_command(const std::string& line);

// Takes `A B [ARGUMENT...]`, `A... -- B...`, or with `may_be_one` also `A [ARGUMENT...]`. Throws BadInput.
std::array<Words, 2> two_commands(const Words& words, bool may_be_one);

}  // namespace wg::cli
