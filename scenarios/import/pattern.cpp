#include "scenarios/import/pattern.hpp"

#include <boost/regex.hpp>
#include <cstring>

namespace fabsim::importer {

struct Pattern::Compiled {
  boost::regex regex;
};

Pattern::Pattern(const std::string& expression, const char* needle)
    : compiled_(std::make_shared<Compiled>(Compiled{boost::regex(expression, boost::regex::icase)})),
      needle_(needle) {}

Match Pattern::find(const std::string& text) const {
  if (strcasestr(text.c_str(), needle_) == nullptr) return {};
  boost::smatch found;
  if (!boost::regex_search(text, found, compiled_->regex)) return {};
  return {{found.begin(), found.end()}, found.prefix(), found.suffix()};
}

std::vector<Match> Pattern::findAll(const std::string& text) const {
  std::vector<Match> all;
  for (Match match = find(text); match && !match[0].empty(); match = find(match.after)) all.push_back(match);
  return all;
}

std::string Pattern::replace(const std::string& text, const char* with) const {
  return boost::regex_replace(text, compiled_->regex, with);
}

}  // namespace fabsim::importer
