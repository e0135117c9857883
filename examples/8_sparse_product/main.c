/* Multiplies by the matrix [[1, 0, 2], [0, 0, 0], [0, 3, 0]], and then by its transpose. */
#include <stdio.h>

#include "sparse.h"

int main(void) {
  const int32_t starts[] = {0, 2, 2, 3};
  int32_t columns[] = {0, 2, 1};
  const float values[] = {1, 2, 3};
  const float x[] = {1, 10, 100};
  float y[3];
  float back[3];

  sparse_context* context = sparse_create(0);
  if (!context || sparse_run(context, starts, columns, values, x, y, back, 4, 3, 3) != 0) {
    fprintf(stderr, "%s\n", sparse_error(context));
    return 1;
  }
  printf("y is %g %g %g, and back %g %g %g\n", y[0], y[1], y[2], back[0], back[1], back[2]);
  const int is_right = y[0] == 201 && y[1] == 0 && y[2] == 30 && back[1] == 90 && back[2] == 402;

  /* A damaged matrix is an error, and never a read outside the arrays. */
  columns[1] = 3;
  const int is_refused = sparse_run(context, starts, columns, values, x, y, back, 4, 3, 3) != 0;
  printf("with a wrong column: %s\n", sparse_error(context));
  sparse_destroy(context);
  return !is_right || !is_refused;
}
