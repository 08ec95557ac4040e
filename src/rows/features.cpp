#include "rows/features.hpp"

#include <utility>

namespace streampca::detail {

Features Features::of(Index total, Indices places) {
  return std::ssize(places) == total ? all(total)
                                     : Features(total, std::make_shared<const Indices>(std::move(places)));
}

Features Features::joined(const Features& other, Index least) const {
  if (is_all() || other.is_all()) {
    return all(total_);
  }
  Eigen::ArrayX<bool> chosen = Eigen::ArrayX<bool>::Zero(total_);
  chosen(*places_).setConstant(true);
  chosen(*other.places_).setConstant(true);
  Index count = chosen.count();
  for (Index j = 0; j < total_ && count < least; ++j) {
    count += std::exchange(chosen(j), true) ? 0 : 1;
  }
  return 4 * count > 3 * total_ ? all(total_) : of(total_, where(chosen));
}

Indices Features::places_in(const Features& wider) const {
  Indices places;
  for (Index j = 0; std::ssize(places) < size(); ++j) {
    if (wider[j] == (*this)[std::ssize(places)]) {
      places.push_back(j);
    }
  }
  return places;
}

}  // namespace streampca::detail
