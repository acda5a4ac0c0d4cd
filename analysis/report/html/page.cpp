#include "analysis/report/html/page.hpp"

#include <fmt/core.h>

#include "scenarios/format/json_text.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/input_error.hpp"

// tests/report/ opens each kind of page in a headless browser. To remake docs/report.png:
//   fabsim run scenarios/examples/victim.yaml --report victim.html
//   echo '<style>section:not(#fabric) { display: none }</style>' >> victim.html
//   chromium --headless --hide-scrollbars --window-size=1180,1270 --screenshot=shot.png victim.html
//   pngquant --force --output docs/report.png 128 shot.png
namespace fabsim::html {
namespace {

// The policy makes the browser refuse any request, so a report can never depend on the network or use it.
constexpr std::string_view kSkeleton = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>fabsim report</title>
<style>
{style}</style>
</head>
<body>
<noscript>This report is drawn by the JavaScript in it.</noscript>
<script type="application/json" id="about">{about}</script>
<script type="application/json" id="result">{result}</script>
<script type="application/json" id="details">{details}</script>
<script>
{library}</script>
<script>
'use strict';
{scripts}
showReport();
</script>
</body>
</html>
)";

// JSON has '<' only within strings. Without it, no text can end the element or open a comment.
std::string withoutMarkup(std::string_view json) { return input::joined(input::split(json, '<'), "\\u003c"); }

}  // namespace

void requireCharts() {
  if (!chartLibrary().empty()) return;
  throw InputError(
      "--report: this fabsim was built without Chart.js; install libjs-chart.js, or give CMake a "
      "chart.min.js as FABSIM_CHART_JS, and build again");
}

std::string page(const Heading& heading, std::string_view result, std::string_view details) {
  requireCharts();
  const Json about{{"command", heading.command},
                   {"inputs", heading.inputs},
                   {"settings", heading.settings},
                   {"version", FABSIM_VERSION},
                   {"licence", chartLicence()}};
  const std::string about_text = about.dump(-1, ' ', false, Json::error_handler_t::replace);
  return fmt::format(kSkeleton, fmt::arg("style", styleSheet()), fmt::arg("about", withoutMarkup(about_text)),
                     fmt::arg("result", withoutMarkup(result)), fmt::arg("details", withoutMarkup(details)),
                     fmt::arg("library", chartLibrary()), fmt::arg("scripts", pageScripts()));
}

}  // namespace fabsim::html
