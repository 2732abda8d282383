// Appends every form of instruction that runs to a file, once for each process. The opcode census reads it to tell what
// the tests execute.
#pragma once

#include "machine/hooks/instrument.h"

namespace wg::census {

constexpr const char* kFormLogVariable = "WARPGLASS_COVERAGE";

// It throws BadInput when the process starts to use CUDA, if it cannot write the file.
std::unique_ptr<hooks::Instrument> make_form_log(std::string path);

}  // namespace wg::census
