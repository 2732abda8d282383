// Says of each instruction of a cubin what its count will mean.
#pragma once

#include "code/binary/elf.h"
#include "records/coverage.h"

namespace wg::coverage {

// It decodes every function, launched or not. Throws BadInput or Stop.
std::vector<records::MappedFunction> map_functions(const binary::Elf& cubin);

}  // namespace wg::coverage
