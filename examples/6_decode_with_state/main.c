/* Decodes token by token with the library that `run` compiles from echo.te. The context keeps the
   keys and values, so a call takes one token and gives one, however long the text has become. */
#include <stdio.h>

#include "echo.h"

enum { kNewTokens = 7 };

/* Returns 0 if the model goes on as `expected` says. */
static int continue_text(echo_context* context, const int64_t* prompt, int length,
                         const int64_t* expected) {
  int64_t next = 0;
  int wrong = 0;
  echo_reset(context); /* The cache is empty again. */
  for (int i = 0; i < length + kNewTokens; ++i) {
    const int64_t token = i < length ? prompt[i] : next;
    printf("%s%d", i == length ? " | " : " ", (int)token);
    wrong |= i >= length && token != expected[i - length];
    if (echo_run(context, &token, &next) != 0) {
      fprintf(stderr, "%s\n", echo_error(context));
      return 1;
    }
  }
  printf("\n");
  return wrong;
}

int main(void) {
  echo_context* context = echo_create(0);
  if (!context) {
    fprintf(stderr, "%s\n", echo_error(NULL));
    return 1;
  }
  const int64_t first[] = {3, 1, 4, 5, 3};
  const int64_t after_first[] = {1, 4, 5, 3, 1, 4, 5};
  const int64_t second[] = {3, 7, 3};
  const int64_t after_second[] = {7, 3, 7, 3, 7, 3, 7};
  const int wrong = continue_text(context, first, 5, after_first) ||
                    continue_text(context, second, 3, after_second);
  echo_destroy(context);
  return wrong;
}
