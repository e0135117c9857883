/* Sharpens a grey image with one bright column. */
#include <stdio.h>
#include <string.h>

#include "sharpen.h"

enum { kHeight = 4, kWidth = 100, kBright = 50 };

int main(void) {
  static uint8_t image[kHeight][kWidth][3];
  static uint8_t sharp[kHeight][kWidth][3];
  memset(image, 100, sizeof image);
  for (int y = 0; y < kHeight; ++y) memset(image[y][kBright], 220, 3);

  sharpen_context* context = sharpen_create(0);
  if (!context || sharpen_run(context, &image[0][0][0], &sharp[0][0][0], kHeight, kWidth) != 0) {
    fprintf(stderr, "%s\n", sharpen_error(context));
    return 1;
  }
  sharpen_destroy(context);

  /* The column saturates, its neighbours darken, and the edges of the image stay as they were. */
  const uint8_t* row = sharp[0][kBright - 2];
  printf("across the column: %d %d %d %d %d\n", row[0], row[3], row[6], row[9], row[12]);
  return row[3] != 70 || row[6] != 255 || sharp[0][0][0] != 100 || sharp[3][kWidth - 1][2] != 100;
}
