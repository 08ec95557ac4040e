#pragma once

#include <memory>
#include <ranges>

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// Some of the d features, in order. Hashed features are mostly never seen, and a solver leaves those out.
class Features {
 public:
  Features() = default;
  static Features all(Index total) { return {total, nullptr}; }
  /// `places` must rise.
  static Features of(Index total, Indices places);

  [[nodiscard]] bool is_all() const { return !places_; }
  [[nodiscard]] Index total() const { return total_; }
  [[nodiscard]] Index size() const { return is_all() ? total_ : std::ssize(*places_); }
  /// The place of the j-th among all.
  [[nodiscard]] Index operator[](Index j) const {
    return is_all() ? j : (*places_)[static_cast<std::size_t>(j)];
  }

  /// These and the others, and more until there are `least`. Where few would be left out, all.
  [[nodiscard]] Features joined(const Features& other, Index least = 0) const;

  /// The columns that belong to these features.
  template <class Values>
  [[nodiscard]] Values pick(Values values) const {
    return is_all() ? std::move(values) : Values(values(every, *places_));
  }

  /// Columns for these features, among columns of `fill` for the rest of the wider set.
  template <class Values>
  [[nodiscard]] Values spread(Values values, const Features& wider, double fill = 0) const {
    if (size() == wider.size()) {
      return values;
    }
    const Indices places = places_in(wider);
    Values result(values.rows(), wider.size());
    prefer_huge_pages(result.data(), result.size() * Index{sizeof(double)});
    for (Index i = 0; i < values.rows(); ++i) {
      result.row(i).setConstant(fill);
      for (const auto [j, place] : std::views::enumerate(places)) {
        result(i, place) = values(i, j);
      }
    }
    return result;
  }
  template <class Values>
  [[nodiscard]] Values spread(Values values) const {
    return spread(std::move(values), all(total_));
  }

 private:
  Features(Index total, std::shared_ptr<const Indices> places) : total_(total), places_(std::move(places)) {}
  [[nodiscard]] Indices places_in(const Features& wider) const;

  Index total_ = 0;
  std::shared_ptr<const Indices> places_;
};

}  // namespace streampca::detail
