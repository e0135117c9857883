/* Squares a matrix of ones with the library `net`, here and in children, and prints the number of
   threads that the first context has started. */
#include <dirent.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net.h"

enum { SIDE = 256, PATIENCE_SECONDS = 60 };

static int is_right(net_context* context) {
  static float x[SIDE * SIDE];
  static float y[SIDE * SIDE];
  for (int i = 0; i < SIDE * SIDE; ++i) {
    x[i] = 1;
    y[i] = 0;
  }
  int right = context && net_run(context, x, y) == 0;
  for (int i = 0; i < SIDE * SIDE; ++i) right &= y[i] == SIDE;
  return right;
}

/* Each generation uses its parent's context and one of its own. */
static int is_right_in_children(net_context* inherited, int generations) {
  if (generations == 0) return 1;
  if (fork() == 0) {
    alarm(PATIENCE_SECONDS);
    net_context* own = net_create(2);
    const int right = is_right(inherited) && is_right(own) &&
                      is_right_in_children(own, generations - 1) && is_right(own);
    net_destroy(inherited);
    net_destroy(own);
    _exit(!right);
  }
  int status = 1;
  wait(&status);
  return status == 0;
}

static int count_threads(void) {
  DIR* tasks = opendir("/proc/self/task");
  if (!tasks) return 0;
  int count = 0;
  for (struct dirent* task = readdir(tasks); task; task = readdir(tasks)) {
    count += task->d_name[0] != '.';
  }
  closedir(tasks);
  return count;
}

int main(void) {
  net_context* context = net_create(0);
  const int right = is_right(context) && is_right_in_children(context, 2) && is_right(context);
  printf("%d", count_threads());
  net_destroy(context);
  return !right;
}
