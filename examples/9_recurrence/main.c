/* Compares the simulated springs with their exact motion, a cosine. */
#include <math.h>
#include <stdio.h>

#include "springs.h"

enum { kSteps = 1000, kMasses = 20 };

int main(void) {
  static float place[kSteps][kMasses];
  static float level[kSteps][kMasses];
  float start[kMasses];
  float stiffness[kMasses];
  for (int i = 0; i < kMasses; ++i) {
    start[i] = 1;
    stiffness[i] = (float)(i + 1) / 4;
  }

  springs_context* context = springs_create(0);
  if (!context || springs_run(context, start, stiffness, place[0], level[0], kMasses) != 0) {
    fprintf(stderr, "%s\n", springs_error(context));
    return 1;
  }
  springs_destroy(context);

  double worst = 0;
  for (int i = 0; i < kMasses; ++i) {
    const double exact = cos(sqrt((double)stiffness[i]) * 0.01 * (kSteps - 1));
    worst = fmax(worst, fabs(place[kSteps - 1][i] - exact));
  }
  const double mean = level[kSteps - 1][kMasses - 1];
  printf("after %d steps the error is %.4f, and the last level %.2f\n", kSteps, worst, mean);
  return worst > 0.02 || mean < 0.5 || mean > 0.8;
}
