#include "sim/plot.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string_view>

#include <fmt/format.h>

#include "base/utf8.h"

namespace sweepq::sim {
namespace {

// In pixels.
constexpr double left_edge = 70;
constexpr double right_edge = 690;
constexpr double top_edge = 20;
constexpr double bottom_edge = 380;
constexpr double legend_top = 450;
constexpr double legend_line = 20;

/// Okabe and Ito's colours, which the colour-blind can tell apart. Then they come again, dashed.
std::string stroke_of(std::size_t curve) {
  constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                               "#e69f00", "#56b4e9", "#000000"};
  constexpr std::array dashes{"none", "8 4", "2 3", "8 3 2 3"};
  return fmt::format(R"(stroke="{0}" fill="{0}" stroke-dasharray="{1}")",
                     colours.at(curve % colours.size()),
                     dashes.at(curve / colours.size() % dashes.size()));
}

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    const bool is_markup = c == '<' || c == '>' || c == '&';
    escaped += is_markup ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return escaped;
}

/// 1, 2 or 5 times a power of ten.
double tick_distance(double most) {
  double step = std::pow(10, std::floor(std::log10(most / 8)));
  for (const double factor : {2.0, 2.5, 2.0}) {
    step *= most / step > 8 ? factor : 1;
  }
  return step;
}

class Axis {
 public:
  Axis(double most, double from_pixel, double to_pixel)
      : from_(from_pixel),
        to_(to_pixel),
        step_(tick_distance(most > 0 ? most : 1)),
        steps_(static_cast<int>(std::ceil((most > 0 ? most : 1) / step_))) {}

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int tick = 0; tick <= steps_; ++tick) {
      values.push_back(tick * step_);
    }
    return values;
  }

  double pixel(double value) const { return from_ + ((to_ - from_) * value / (steps_ * step_)); }

 private:
  double from_;
  double to_;
  double step_;
  int steps_;
};

std::string draw_line(double x1, double y1, double x2, double y2, std::string_view style = {}) {
  return fmt::format(R"(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}" {}/>)", x1, y1, x2,
                     y2, style) +
         '\n';
}

std::string draw_label(double x, double y, std::string_view anchor, std::string_view text,
                       int angle = 0) {
  return fmt::format(
             R"svg(<text transform="translate({:.1f} {:.1f}) rotate({})" text-anchor="{}">{}</text>)svg",
             x, y, angle, anchor, xml_text(text)) +
         '\n';
}

std::string draw_axes(const Plot& plot, const Axis& x, const Axis& y) {
  constexpr std::string_view grid = R"(stroke="#ddd")";
  std::string svg;
  for (const double tick : x.ticks()) {
    svg += draw_line(x.pixel(tick), top_edge, x.pixel(tick), bottom_edge, grid);
    svg += draw_label(x.pixel(tick), bottom_edge + 18, "middle", fmt::format("{:g}", tick));
  }
  for (const double tick : y.ticks()) {
    svg += draw_line(left_edge, y.pixel(tick), right_edge, y.pixel(tick), grid);
    svg += draw_label(left_edge - 8, y.pixel(tick) + 4, "end", fmt::format("{:g}", tick));
  }
  svg += draw_label((left_edge + right_edge) / 2, bottom_edge + 42, "middle", plot.x_label);
  return svg + draw_label(18, (top_edge + bottom_edge) / 2, "middle", plot.y_label, -90);
}

std::string draw_curve(const Curve& curve, std::size_t index, const Axis& x, const Axis& y) {
  std::string svg = fmt::format("<g {} stroke-width=\"2\">\n", stroke_of(index));
  std::string path;
  for (const auto& [at, values] : curve.points) {
    const double mean =
        std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
    const auto [least, most] = std::ranges::minmax(values);
    path += fmt::format("{:.1f},{:.1f} ", x.pixel(at), y.pixel(mean));
    svg +=
        draw_line(x.pixel(at), y.pixel(least), x.pixel(at), y.pixel(most), R"(stroke-width="1")");
    svg +=
        fmt::format(
            R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5" stroke="none"><title>{:g}: {:.4g}</title></circle>)",
            x.pixel(at), y.pixel(mean), at, mean) +
        '\n';
  }
  const double row = legend_top + (legend_line * static_cast<double>(index));
  svg += fmt::format("<polyline points=\"{}\" fill=\"none\"/>\n", path);
  svg += draw_line(left_edge, row - 4, left_edge + 30, row - 4) + "</g>\n";
  return svg + draw_label(left_edge + 38, row, "start", curve.name);
}

}  // namespace

std::string to_svg(const Plot& plot) {
  double most_x = 0;
  double most_y = 0;
  for (const Curve& curve : plot.curves) {
    for (const auto& [at, values] : curve.points) {
      most_x = std::max(most_x, at);
      most_y = std::max(most_y, std::ranges::max(values));
    }
  }
  const Axis x(most_x, left_edge, right_edge);
  const Axis y(most_y, bottom_edge, top_edge);
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(font-family="sans-serif" font-size="13">)"
      "\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n",
      right_edge + 30, legend_top + (legend_line * static_cast<double>(plot.curves.size())));
  svg += draw_axes(plot, x, y);
  for (std::size_t index = 0; index < plot.curves.size(); ++index) {
    svg += draw_curve(plot.curves[index], index, x, y);
  }
  return svg + "</svg>\n";
}

}  // namespace sweepq::sim
