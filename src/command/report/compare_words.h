// The sentences that every form of the comparison's report shares.
#pragma once

#include "command/compare/comparison.h"

namespace wg::report {

// If the outputs differ, this sentence says so too.
std::string speed_sentence(const compare::Comparison& comparison);
// "A faster", "B faster" or "cannot tell".
std::string_view verdict_text(const compare::Gap& gap);
// That, with "outputs differ" if the kernel's do.
std::string kernel_verdict(const compare::Comparison& comparison, const compare::KernelSpeed& kernel);
// "+3.2%".
std::string gap_text(double gap);
// What a reader should know before trusting the verdicts.
std::vector<std::string> caveats(const compare::Comparison& comparison);
std::vector<std::string> conditions_text(const records::Conditions& conditions);

// The shortest digits that tell a value from its neighbours.
std::string number_text(records::Element type, long double value);
std::string element_text(records::Element type, const std::optional<u64>& bits);
// "mandelbrot, parameter 2: element 12 is 7 in A and 8 in B."
std::string element_sentence(const compare::Comparison& comparison, const compare::Explanation& explanation);
std::string element_sentence(const compare::ComparedResult& result);
// What last wrote the element that a row shows, on each side.
std::string writers_text(const compare::Comparison& comparison, const compare::ComparedResult& result);
// "H100 80GB HBM3".
std::string gpu_name(const compare::Run& run);
// The remedy, and what came of trying it.
std::string remedy_sentence(const compare::Explanation& explanation);

}  // namespace wg::report
