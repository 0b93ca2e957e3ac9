#include "runtime_under_test/kernels/products/strips.h"

#include <cstring>

namespace lockstep::runtime {
namespace {

// What a strip of the data and of the result may take of the second-level cache.
constexpr int64_t kStripBytes = 256 << 10;
// A multiple of the height of every tile.
constexpr int64_t kWholeTiles = 24;
// Fewer rows would not repay the fetching of a panel, and more would make their list long.
constexpr int64_t kFewestRows = 2 * kWholeTiles;
constexpr int64_t kMostRows = 32 * kWholeTiles;

int64_t StripHeight(const Geometry& geometry, int64_t size, int parts) {
  const int64_t line_rows = geometry.width.output();
  const int64_t line_bytes =
      size * (geometry.height.stride * geometry.width.padded() * geometry.channels +
              line_rows * geometry.filters);
  const int64_t rows = std::clamp(kStripBytes / line_bytes * line_rows, kFewestRows, kMostRows);
  const int64_t lines = geometry.height.output();
  const int64_t strips = CeilDiv(CeilDiv(lines, CeilDiv(rows, line_rows)), parts) * parts;
  const int64_t height = CeilDiv(lines, strips);
  if (line_rows > 1 || parts > 1) return height;
  return std::min(CeilDiv(height, kWholeTiles) * kWholeTiles, lines);
}

// How many lines of the padded data are needed for this many lines of the result.
int64_t LinesFor(const WindowAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + axis.extent();
}

}  // namespace

Strips::Strips(const Operation& operation, const Geometry& geometry, const Method& method,
               int parts, const InstructionSet& isa)
    : geometry_(geometry),
      stored_size_(BytesOf(operation.dtype())),
      size_(BytesOf(method.data)),
      zero_(static_cast<uint8_t>(method.data_zero)),
      height_(StripHeight(geometry, size_, parts)),
      per_image_(CeilDiv(geometry.height.output(), height_)) {
  if (method.data != operation.dtype()) {
    const bool centres = method.data == DType::kI16;
    const int64_t zero_point = ZeroPointsOf(operation).data;
    convert_ = isa.maps.Find(centres ? "centre_i16" : "xor", operation.dtype());
    convert_by_ = centres ? Numbers(static_cast<double>(zero_point), method.data, isa)
                          : Numbers(0x80, DType::kU8, isa);
  }

  const auto& [images, height, width, channels, filters, groups] = geometry;
  const int64_t pixel = channels * size_;
  const int64_t line = width.padded() * pixel;
  const bool reads_past_the_end =
      method.depthwise || geometry.run_terms() % method.terms_per_step != 0;
  if (convert_ || reads_past_the_end || geometry.is_padded()) {
    scratch_bytes_ = Aligned(LinesFor(height, height_) * line + isa.vector_bytes);
  }

  row_starts_.reserve(height_ * width.output());
  for (int64_t y = 0; y < height_; ++y) {
    for (int64_t x = 0, end = width.output(); x < end; ++x)
      row_starts_.push_back(y * height.stride * line + x * width.stride * pixel);
  }
  for (int64_t tap = 0; tap < geometry.taps(); tap += geometry.taps_per_run()) {
    runs_.push_back(tap / width.kernel * height.dilation * line +
                    tap % width.kernel * width.dilation * pixel);
  }
}

Strips::Strip Strips::Fetch(int64_t index, const std::byte* x, std::byte* scratch) const {
  const auto& [images, height, width, channels, filters, groups] = geometry_;
  const int64_t image = index / per_image_;
  const int64_t top = index % per_image_ * height_;
  const int64_t lines = std::min(height_, height.output() - top);
  const int64_t line_bytes = width.input * channels * stored_size_;
  const int64_t first = PositionOf(height, top, 0);
  x += image * height.input * line_bytes;
  if (scratch_bytes_ > 0) Copy(x, {first, first + LinesFor(height, lines)}, scratch);
  return {scratch_bytes_ > 0 ? scratch : x + first * line_bytes,
          std::span(row_starts_).first(lines * width.output()),
          image * geometry_.pixels() + top * width.output()};
}

void Strips::Copy(const std::byte* image, Range lines, std::byte* to) const {
  const auto& [images, height, width, channels, filters, groups] = geometry_;
  const int64_t count = width.input * channels;
  const int64_t line_bytes = width.padded() * channels * size_;
  const Range inside = Inside(lines.begin, 1, lines.size(), height.input);
  // Lines with no padding between them are copied as one.
  const int64_t together = width.padded() == width.input ? inside.size() : 1;
  std::byte* written = to;
  for (int64_t i = inside.begin; i < inside.end; i += together) {
    std::byte* start = to + i * line_bytes + width.pad_start * channels * size_;
    std::memset(written, zero_, start - written);
    Convert(image + (lines.begin + i) * count * stored_size_, start, together * count);
    written = start + together * count * size_;
  }
  std::memset(written, zero_, to + lines.size() * line_bytes - written);
}

void Strips::Convert(const std::byte* from, std::byte* to, int64_t count) const {
  if (convert_) {
    convert_({{{from}, convert_by_.Repeated()}}, to, count);
  } else {
    std::memcpy(to, from, count * size_);
  }
}

}  // namespace lockstep::runtime
