#include "quota.h"

#include "process.h"
#include "system.h"

enum { TW_PATH_BYTES = 1024 };

/* The number at `position` in a file, from 0. "max" and a missing file give 0. */
static long tw_read_number(const char* folder, const char* name, int position) {
  char path[TW_PATH_BYTES + 32];
  char text[64];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  tw_read_text(path, text, sizeof text);
  char* rest = text;
  long number = 0;
  for (int i = 0; i <= position; ++i) number = strtol(rest, &rest, 10);
  return number;
}

/* Rounded down: threads that spin while they wait use up the quota, and are then all stopped. */
static int tw_within(long quota, long period, int most) {
  if (quota <= 0 || period <= 0 || quota / period >= most) return most;
  return quota < period ? 1 : (int)(quota / period);
}

/* Inside a container the mount may be the group itself, so the walk goes all the way up. */
static int tw_walk_up(const char* mount, const char* controller, const char* group, int most) {
  char folder[TW_PATH_BYTES];
  const int top = snprintf(folder, sizeof folder, "%s%s", mount, controller);
  int end = snprintf(folder, sizeof folder, "%s%s%s", mount, controller, group);
  if (end >= TW_PATH_BYTES) end = TW_PATH_BYTES - 1;
  for (; end >= top; --end) {
    if (folder[end] != '/' && folder[end] != '\0') continue;
    folder[end] = '\0';
    most = controller[0] ? tw_within(tw_read_number(folder, "cpu.cfs_quota_us", 0),
                                     tw_read_number(folder, "cpu.cfs_period_us", 0), most)
                         : tw_within(tw_read_number(folder, "cpu.max", 0),
                                     tw_read_number(folder, "cpu.max", 1), most);
  }
  return most;
}

/* A line is "0::GROUP" in version 2, and "ID:CONTROLLERS:GROUP" in version 1. */
int tw_cores_in_quota(const char* membership, const char* mount, int most) {
  char text[4 * TW_PATH_BYTES];
  tw_read_text(membership, text, sizeof text);
  for (char *line = text, *end = NULL; (end = strstr(line, "\n")); line = end + 1) {
    *end = '\0';
    char* group = strstr(line, ":/");
    if (!group) continue;
    group[0] = '\0';
    char controllers[128];
    const char* list = strstr(line, ":");
    if (!list) continue;
    snprintf(controllers, sizeof controllers, ",%s,", list + 1);
    if (list[1] == '\0') most = tw_walk_up(mount, "", group + 1, most);
    if (strstr(controllers, ",cpu,")) most = tw_walk_up(mount, "/cpu", group + 1, most);
  }
  return most;
}
