#include <gmock/gmock.h>

#include "scenarios/format/yaml.hpp"

namespace fabsim::input {
namespace {

// docs/reference/scenario.md allows so many links and flows.
constexpr int kMostListedLinks = 262'144;

std::string repeatedLines(const std::string& start, const std::string& item, int count,
                          const std::string& end) {
  std::string text = start;
  for (int i = 0; i < count; ++i) text += item;
  return text + end;
}

TEST(YamlSize, TheMostLinksFitInEveryStyleAndOneMoreIsFoundWithoutParsing) {
  struct Style {
    std::string start, item, end;
  };
  for (const Style& style :
       {Style{"", "- [a, b]\r\n", ""}, Style{"links:\n", "- between: [a, b]\n  count: 1\n", "# end\n"},
        Style{"{links: [\n", "[a, b], # row 1, [rack 2\n", "]}"}}) {
    EXPECT_FALSE(findExcess(repeatedLines(style.start, style.item, kMostListedLinks, style.end)))
        << style.item;
    const auto excess = findExcess(repeatedLines(style.start, style.item, kMostListedLinks + 1, style.end));
    EXPECT_THAT(excess.value_or(Excess()).cause, ::testing::HasSubstr("262144 items")) << style.item;
  }
}

TEST(YamlSize, TheMostLinksFitWithAllTheirKeys) {
  EXPECT_FALSE(findExcess(repeatedLines(
      "", "      - {between: [gpu-node-16384:mlx5_15, pod64-leaf64], speed: 400G, length: 300m, count: 1}\n",
      kMostListedLinks, "")));
}

}  // namespace
}  // namespace fabsim::input
