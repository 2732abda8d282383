// What may complete a command line, by the commands' own declarations.
#pragma once

#include <string>
#include <vector>

namespace wg::cli {

struct Candidates {
  // What the shell should offer of its own, besides the words.
  enum class Also { kNothing, kFiles, kPrograms };
  struct Word {
    std::string word, description;
  };

  Also also = Also::kNothing;
  std::vector<Word> words;  // Each starts with the word that is being typed.
};

// `line` is the words that follow `warpglass`, up to the one that is being typed, which may be empty.
Candidates candidates_for(const std::vector<std::string>& line);

}  // namespace wg::cli
