// Calls a compiled model, and checks its result against plain loops.
//
//   tilewright compile model.onnx -o out/conv_sigmoid
//   cc -I out main.c out/conv_sigmoid.a -fopenmp -lm
#include <math.h>
#include <stdio.h>

#include "conv_sigmoid.h"

enum { kChannels = 3, kSize = 224, kKernel = 3 };

// Both are in the model's own layout, NCHW, whatever the kernels use inside.
static float x[kChannels][kSize][kSize];
static float y[kChannels][kSize][kSize];

static double weight(int filter, int channel, int row, int column) {
  const int i = ((filter * kChannels + channel) * kKernel + row) * kKernel + column;
  return (i * 7 % 11 - 5) / 16.0;
}

static double padded_input(int channel, int row, int column) {
  const int is_inside = row >= 0 && row < kSize && column >= 0 && column < kSize;
  return is_inside ? x[channel][row][column] : 0;
}

static double expected(int filter, int row, int column) {
  double sum = 0.25 * (filter - 1);
  for (int c = 0; c < kChannels; ++c) {
    for (int r = 0; r < kKernel; ++r) {
      for (int s = 0; s < kKernel; ++s) {
        sum += weight(filter, c, r, s) * padded_input(c, row + r - 1, column + s - 1);
      }
    }
  }
  return 1 / (1 + exp(-sum));
}

static void fill_input(void) {
  for (int c = 0; c < kChannels; ++c) {
    for (int h = 0; h < kSize; ++h) {
      for (int w = 0; w < kSize; ++w) x[c][h][w] = (float)sin(c + 0.37 * h + 0.011 * h * w);
    }
  }
}

static int count_wrong(void) {
  int wrong = 0;
  for (int c = 0; c < kChannels; ++c) {
    for (int h = 0; h < kSize; ++h) {
      for (int w = 0; w < kSize; ++w) wrong += !(fabs(y[c][h][w] - expected(c, h, w)) < 1e-5);
    }
  }
  return wrong;
}

int main(void) {
  conv_sigmoid_context* context = conv_sigmoid_create(0);
  fill_input();
  if (context == NULL || conv_sigmoid_run(context, &x[0][0][0], &y[0][0][0]) != 0) {
    fprintf(stderr, "conv_sigmoid: %s\n", conv_sigmoid_error(context));
    return 1;
  }
  conv_sigmoid_destroy(context);

  const int wrong = count_wrong();
  printf("y is 1x%dx%dx%d; %d of its values differ from plain loops\n", kChannels, kSize, kSize,
         wrong);
  return wrong == 0 ? 0 : 1;
}
