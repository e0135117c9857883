// Indices that are clamped, reflected or wrapped. Each is a plain index in the interior of its
// tensor, and another near a border.
//
//   max(x - 1, 0)       x - 1 where that is 0 or more, and else 0
//   (x + 1) % 640       x + 1 up to 639, and else x - 639
#pragma once

#include <functional>
#include <vector>

#include "ir/index.h"

namespace tilewright {

struct Piece {
  /// The piece applies where all of these are >= 0, and no earlier piece does.
  std::vector<Index> facts;
  Index value;
};

/// Takes `index` apart at its innermost clamp or wrap for which `counts` holds. Returns nothing if
/// there is none. The last piece applies wherever the others do not.
std::vector<Piece> split_at_border(const Index& index,
                                   const std::function<bool(const Index&)>& counts);

/// Takes it apart at all of them. Returns nothing if that makes too many pieces.
std::vector<Piece> all_pieces(const Index& index);

/// What `index` is away from the borders.
Index interior_of(const Index& index);

/// `index` as it is in the interior of a tensor, without its clamps and checks.
Index plain_form(const Index& index);

}  // namespace tilewright
