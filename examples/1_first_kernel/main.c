/* Calls the library that `tilewright compile nearest.te -o nearest` writes. */
#include <stdio.h>
#include <string.h>

#include "nearest.h"

int main(void) {
  const float centres[] = {0, 0, 10, 0, 0, 10};
  const float points[] = {9, 1, 1, 1, -2, 8, 6, 0};
  const int64_t expected[] = {1, 0, 2, 1};
  int64_t labels[4];

  /* The arguments are the inputs, the outputs, and then the symbolic sizes. */
  nearest_context* context = nearest_create(0);
  if (!context || nearest_run(context, points, centres, labels, 4) != 0) {
    fprintf(stderr, "%s\n", nearest_error(context));
    return 1;
  }
  nearest_destroy(context);

  for (int i = 0; i < 4; ++i) printf("point %d is nearest to centre %d\n", i, (int)labels[i]);
  return memcmp(labels, expected, sizeof labels) != 0;
}
