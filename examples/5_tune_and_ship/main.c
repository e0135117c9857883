/* Checks the tuned library on towns along a road, where a hop costs its length squared. */
#include <stdio.h>
#include <stdlib.h>

#include "paths.h"

enum { TOWNS = 200 };

static float cost[TOWNS][TOWNS];
static float best[TOWNS][TOWNS];

int main(void) {
  for (int i = 0; i < TOWNS; ++i) {
    for (int j = 0; j < TOWNS; ++j) cost[i][j] = (float)((i - j) * (i - j));
  }
  paths_context* context = paths_create(0);
  if (!context || paths_run(context, &cost[0][0], &best[0][0]) != 0) {
    fprintf(stderr, "%s\n", paths_error(context));
    return 1;
  }
  paths_destroy(context);

  /* The best stop is halfway. */
  int wrong = 0;
  for (int i = 0; i < TOWNS; ++i) {
    for (int j = 0; j < TOWNS; ++j) {
      const int first = abs(i - j) / 2;
      const int second = abs(i - j) - first;
      wrong += best[i][j] != (float)(first * first + second * second);
    }
  }
  printf("%d of %d paths are wrong\n", wrong, TOWNS * TOWNS);
  return wrong != 0;
}
