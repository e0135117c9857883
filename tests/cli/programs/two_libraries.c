/* Feeds one library's output to another. `twice` takes 2 rows; `thrice` takes any number. */
#include <stdio.h>

#include "thrice.h"
#include "twice.h"

int main(void) {
  const float x[6] = {1, 2, 3, 4, 5, 6};
  float middle[6];
  float y[6];
  twice_context* first = twice_create(0);
  thrice_context* second = thrice_create(2);
  if (!first || !second || twice_run(first, x, middle)) return 1;

  if (thrice_run(second, middle, y, -1)) puts(thrice_error(second));
  if (thrice_run(second, middle, y, 2)) return 1;
  for (int i = 0; i < 6; ++i) printf("%g ", y[i]);
  twice_destroy(first);
  thrice_destroy(second);
  return 0;
}
