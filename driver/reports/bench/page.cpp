#include "driver/reports/bench/page.h"

#include "codegen/llvm/targets.h"
#include "driver/reports/bench/cells.h"
#include "driver/reports/bench/charts.h"
#include "driver/reports/bench/overview.h"
#include "driver/reports/version.h"

extern "C" const char* const tilewright_report_style;
extern "C" const size_t tilewright_report_style_size;

namespace tilewright {
namespace {

using html::Markup;
using namespace phrases;

// The policy is a second guard: were a name ever to become markup, it could run and load nothing.
constexpr const char* kPage = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
{}
<style>
{}</style>
</head>
<body>
{}</body>
</html>
)";

Markup heading(const BenchResult& result, const std::string& name) {
  const Machine& machine = result.machine;
  const Target& target = result.build.target;
  const auto inputs = map_each(
      result.inputs, [](const DeclaredPort& input) { return input.name + ": " + input.type; });
  return Markup(
      "<h1>{}</h1>\n<p>{}<br>{} &middot; {} &middot; {} &middot; Tilewright {} with LLVM {} "
      "&middot; {}</p>\n",
      name, join(inputs), machine.gpu.empty() ? machine.processor : machine.gpu, target.name,
      count_of(target.threads, "thread"), version(), llvm_version(), date_text(result.time));
}

Markup facts(const BenchResult& result) {
  const Timing& timing = result.timing;
  const BuildSummary& build = result.build;
  Markup all;
  const auto add = [&](const std::string& figure, const std::string& meaning) {
    all += Markup("<div><b>{}</b>{}</div>", figure, meaning);
  };
  add(time_text(result.timing.median), "median of " + count_of(result.runs, "run"));
  add(share_text(timing.spread()) + " spread",
      fmt::format("p10 {}, p90 {}, p99 {}", time_text(timing.p10), time_text(timing.p90),
                  time_text(timing.p99)));
  add(rate_text(result.operations(), result.timing.median) + " GFLOP/s",
      share_text(result.roofline_share()) + " of the roofline");
  add(count_of(build.kernels, "kernel"), schedules_text(build));
  add(size_text(build.weight_bytes),
      fmt::format("of weights, and {} of workspace", size_text(build.workspace_bytes)));
  return Markup("<div class=\"facts\">{}</div>\n", all);
}

/// The frame of the tables of kernels, as in driver/reports/phrases.h.
Markup table(const Cells& headings, const Markup& rows) {
  Markup cells;
  for (const std::string& text : headings) cells += Markup("<th>{}</th>", text);
  return Markup(
      R"(<div class="wide"><table><thead><tr><th>kernel</th>{}<th class="words">output</th>)"
      R"(<th class="words">layout</th><th class="nodes">nodes</th></tr></thead>)"
      "\n<tbody>\n{}</tbody></table></div>",
      cells, rows);
}

Markup row(const BenchResult& result, size_t position, const Cells& figures) {
  const KernelSummary& kernel = result.kernels[position];
  Markup cells;
  for (const std::string& text : figures) cells += Markup("<td>{}</td>", text);
  return Markup(R"(<tr><td><a href="#kernel-{0}">{0}</a></td>{1}<td class="words">{2}</td>)"
                R"(<td class="words">{3}</td><td class="nodes">{4}</td></tr>)"
                "\n",
                position, cells, kernel.output_type, kernel.output_layout, nodes_text(kernel));
}

Markup changes(const BenchResult& result, const BenchComparison& comparison) {
  Markup notes("<p>The model takes {}, from {}: {}. {} changed beyond noise; {} new, {} gone.</p>",
               time_text(comparison.model.after), time_text(comparison.model.before),
               comparison.model.describe(), count_of(comparison.kernels.size(), "kernel"),
               comparison.new_kernels, comparison.gone_kernels);
  for (const std::string& warning : comparison.warnings)
    notes += Markup("<p>Note: {}.</p>", warning);
  Markup rows;
  for (const auto& [position, change] : comparison.kernels) {
    rows += row(result, position, change_cells(change));
  }
  return Markup("<section id=\"changes\"><h2>Against the baseline</h2>{}{}</section>\n", notes,
                comparison.kernels.empty() ? Markup() : table(change_headings(), rows));
}

Markup group_cells(const KernelGroup& group, const BenchResult& result) {
  Markup cells("<td>{}</td>", group.count);
  for (const std::string& text : group.cells(result)) cells += Markup("<td>{}</td>", text);
  return cells;
}

Markup overview(const BenchResult& result) {
  Markup headings;
  for (const std::string& text : KernelGroup::headings()) headings += Markup("<th>{}</th>", text);
  Markup slowest;
  for (const KernelGroup& group : slowest_kernels(result)) {
    Markup findings;
    for (const Finding& finding : result.figures[group.first].findings)
      findings += Markup("<br><b>{}</b>", finding_text(finding));
    slowest += Markup(
        R"(<tr><td><a href="#kernel-{0}">{0}</a></td>{1}<td class="nodes">{2}{3}</td></tr>)",
        group.first, group_cells(group, result), nodes_text(result.kernels[group.first]), findings);
  }
  Markup operators;
  for (const KernelGroup& group : kernels_by_operator(result))
    operators += Markup(R"(<tr><td class="words">{}</td>{}</tr>)",
                        result.kernels[group.first].main_op, group_cells(group, result));
  const Markup note = result.made_up_indices.empty()
                          ? Markup()
                          : Markup("<p>{}</p>", made_up_text(result.made_up_indices));
  return Markup(
      R"(<section id="slowest"><h2>The slowest kernels</h2>{3}<div class="wide"><table><thead><tr><th>kernel</th><th>uses</th>{0}<th class="nodes">nodes and findings</th></tr></thead><tbody>{1}</tbody></table></div></section>)"
      "\n"
      R"(<section id="operators"><h2>By operator</h2><div class="wide"><table><thead><tr><th class="words">operator</th><th>kernels</th>{0}</tr></thead><tbody>{2}</tbody></table></div></section>)"
      "\n",
      headings, slowest, operators, note);
}

Markup kernel_list(const BenchResult& result) {
  Markup rows;
  for (size_t i = 0; i < result.figures.size(); ++i)
    rows += row(result, i, figure_cells(result, i));
  return Markup("<section id=\"kernels\"><h2>Kernels</h2>{}</section>\n",
                table(figure_headings(), rows));
}

/// A link to a place inside a closed <details> opens it.
Markup schedule_list(const BenchResult& result) {
  Markup all;
  for (size_t i = 0; i < result.figures.size(); ++i) {
    const KernelFigures& figures = result.figures[i];
    const auto names = map_each(result.kernels[i].nodes, std::mem_fn(&Node::describe));
    const Markup code =
        figures.same_as != i
            ? Markup(R"(<p>It has the code of <a href="#kernel-{0}">kernel {0}</a>.</p>)",
                     figures.same_as)
            : Markup("<pre>{}</pre><pre>{}</pre>",
                     figures.steps.empty() ? "# no steps" : join(figures.steps, "\n"),
                     figures.loops);
    all += Markup(
        "<details><summary>{0}: {1}</summary><p id=\"kernel-{0}\">The {2} schedule, for "
        "{3}</p>{4}</details>\n",
        i, nodes_text(result.kernels[i]), to_string(figures.origin),
        names.empty() ? "a copy" : join(names), code);
  }
  return Markup("<section><h2>Schedules and loop nests</h2>\n{}</section>\n", all);
}

}  // namespace

std::string to_html(const BenchResult& result, const BenchComparison* comparison) {
  const std::string name = result.model.empty() ? "Pipeline" : result.model;
  Markup body = heading(result, name);
  body += facts(result);
  body += overview(result);
  body += Markup("<div class=\"charts\">\n{}{}{}{}{}</div>\n", html::size_chart(result),
                 html::roofline_chart(result), html::time_chart(result), html::gain_chart(result),
                 html::progress_chart(result));
  if (comparison != nullptr) body += changes(result, *comparison);
  body += kernel_list(result);
  body += schedule_list(result);
  return fmt::format(kPage, Markup("<title>{} - Tilewright</title>", name).text(),
                     std::string_view(tilewright_report_style, tilewright_report_style_size),
                     body.text());
}

}  // namespace tilewright
