// A kernel's name as people write it, and patterns that match it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wg::listing {

// 1 for a letter that opens a list of template arguments or parameters, and -1 for one that closes it.
int nesting_change(char letter);

// "void ns::scale<4>(float*)". A symbol that is not C++, or that would grow beyond reason, stays as it is.
std::string signature_of(const std::string& symbol);
// "ns::scale<4>".
std::string name_of(const std::string& symbol);
// Empty if the symbol does not tell.
std::vector<std::string> parameter_types(const std::string& symbol);

// The signature without the namespaces that nvcc, CUB and Thrust name after the build, so that two builds agree.
std::string stable_signature(const std::string& symbol);

// `*` stands for any text and `?` for any letter. Letter case does not count.
bool matches(std::string_view pattern, std::string_view subject);
// Tries the symbol, the signature, and the name with and without its template arguments and namespaces.
bool matches_kernel(std::string_view pattern, const std::string& symbol);
// Tries the path from each of its folders on.
bool matches_path(std::string_view pattern, std::string_view path);

}  // namespace wg::listing
