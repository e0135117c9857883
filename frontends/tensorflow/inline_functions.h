// Replaces calls by the bodies of their functions. Freezing leaves those that are marked for XLA,
// as Keras marks its grouped convolutions.
//
//   y = PartitionedCall(x), of f(a) = Neg(a)     ->     y/f/Neg = Neg(x)
//                                                       y = IdentityN(y/f/Neg)
//
// If and While become the Switch and Merge nodes that freezing makes of them by default.
#pragma once

#include "frontends/tensorflow/graph_file.h"

namespace tilewright::tensorflow {

/// A call of a function that the file lacks stays as it is.
void inline_functions(GraphFile& file);

}  // namespace tilewright::tensorflow
